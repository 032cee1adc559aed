package cloud

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	logtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/interlock-ops/interlock/internal/domain/migration"
)

// The options of the awslogs driver.
const (
	logGroup  = "awslogs-group"
	logRegion = "awslogs-region"
	logPrefix = "awslogs-stream-prefix"
)

// awslogsOf returns nil for a container that logs in any other way.
func awslogsOf(container types.ContainerDefinition) map[string]string {
	logs := container.LogConfiguration
	if logs == nil || logs.LogDriver != types.LogDriverAwslogs {
		return nil
	}
	return logs.Options
}

// LogStreamOf returns where a task's container writes. The group is empty unless it uses the awslogs driver.
func (r *Region) LogStreamOf(ctx context.Context, claim migration.TaskClaim, task migration.Task) (migration.LogStream, error) {
	stored, err := r.inUse(ctx, claim.Definition)
	if err != nil {
		return migration.LogStream{}, err
	}
	i, err := stored.essentialContainer(claim.Container)
	if err != nil {
		return migration.LogStream{}, err
	}
	options := awslogsOf(stored.ContainerDefinitions[i])
	if options[logGroup] == "" {
		return migration.LogStream{}, nil
	}
	// Without a prefix, which only EC2 allows, Docker names the stream after the container's id.
	stream := migration.LogStream{Region: cmp.Or(options[logRegion], r.ecs.Options().Region), Group: options[logGroup], Name: task.RuntimeID}
	if prefix := options[logPrefix]; prefix != "" {
		stream.Name = prefix + "/" + claim.Container + "/" + path.Base(task.ARN)
	}
	return stream, nil
}

// LastLines returns the end of a log stream, oldest line first.
func (r *Region) LastLines(ctx context.Context, stream migration.LogStream) (lines []string, err error) {
	const wanted, maxPages = 20, 5
	input := &cloudwatchlogs.GetLogEventsInput{
		LogGroupName: &stream.Group, LogStreamName: &stream.Name, StartFromHead: aws.Bool(false), Limit: aws.Int32(wanted),
	}
	// A page may be short or empty anywhere. Only a token that repeats marks the stream's beginning.
	for range maxPages {
		page, err := r.logs.GetLogEvents(ctx, input)
		if err != nil {
			return nil, err
		}
		if page.NextBackwardToken == nil {
			return nil, unanswered("CloudWatch Logs GetLogEvents")
		}
		earlier := convert(page.Events, func(event logtypes.OutputLogEvent) string { return aws.ToString(event.Message) })
		lines = slices.Concat(earlier, lines)
		if len(lines) >= wanted || *page.NextBackwardToken == aws.ToString(input.NextToken) {
			break
		}
		input.NextToken = page.NextBackwardToken
	}
	return lines, nil
}
