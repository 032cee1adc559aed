package cloud

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// AddChecks sets ChecksPassed on the instances whose status checks are seen to be ok.
func (r *Region) AddChecks(ctx context.Context, instances []observed.Instance) error {
	var running []string
	for _, instance := range instances {
		if instance.State == "running" {
			running = append(running, instance.ID)
		}
	}
	passed, err := r.checks.Since(ctx, running, time.Now())
	for i := range instances {
		instances[i].ChecksPassed = passed[instances[i].ID]
	}
	return err
}

func (r *Region) readChecks(ctx context.Context, ids []string) (map[string]bool, error) {
	const maxIDs = 100
	ok := func(check *types.InstanceStatusSummary) bool {
		return check != nil && check.Status == types.SummaryStatusOk
	}
	passed := map[string]bool{}
	for chunk := range slices.Chunk(ids, maxIDs) {
		statuses, err := r.statuses(ctx, &ec2.DescribeInstanceStatusInput{InstanceIds: chunk})
		// One instance that EC2 does not know yet must not hide the checks of the others.
		if HasCode(err, instanceNotFound) {
			if known := slices.DeleteFunc(slices.Clone(chunk), func(id string) bool { return hasMessage(err, id) }); len(known) > 0 {
				statuses, err = r.statuses(ctx, &ec2.DescribeInstanceStatusInput{InstanceIds: known})
			}
		}
		if err != nil && !HasCode(err, instanceNotFound) {
			return nil, err
		}
		for _, status := range statuses {
			passed[aws.ToString(status.InstanceId)] = ok(status.InstanceStatus) && ok(status.SystemStatus)
		}
	}
	return passed, nil
}

func (r *Region) statuses(ctx context.Context, input *ec2.DescribeInstanceStatusInput) ([]types.InstanceStatus, error) {
	return all(ctx, ec2.NewDescribeInstanceStatusPaginator(r.ec2, input),
		func(page *ec2.DescribeInstanceStatusOutput) []types.InstanceStatus { return page.InstanceStatuses })
}

// impairments keep their error, so that a failure is not asked for again by every operation at every poll.
type impairments struct {
	byFleet map[string][]drain.Threat
	err     error
}

// Impaired returns, by fleet, the instances that EC2 says fail a status check, and since when.
func (r *Region) Impaired(ctx context.Context, since time.Time) (map[string][]drain.Threat, error) {
	found, _, err := r.impaired.Since(ctx, since)
	if err != nil {
		return nil, err
	}
	return found.byFleet, found.err
}

func (r *Region) listImpaired(ctx context.Context) (impairments, error) {
	failing := map[string]time.Time{}
	for _, check := range []string{"instance-status.status", "system-status.status"} {
		statuses, err := r.statuses(ctx, &ec2.DescribeInstanceStatusInput{Filters: filter(check, string(types.SummaryStatusImpaired)), MaxResults: aws.Int32(longestPage)})
		if err != nil {
			return impairments{err: err}, nil //nolint:nilerr // It is part of the answer.
		}
		for _, status := range statuses {
			if since := core.Earliest(impairedSince(status.InstanceStatus), impairedSince(status.SystemStatus)); !since.IsZero() {
				failing[aws.ToString(status.InstanceId)] = since
			}
		}
	}
	instances, err := r.Instances(ctx, slices.Sorted(maps.Keys(failing)))
	found := impairments{byFleet: map[string][]drain.Threat{}, err: err}
	for id, instance := range instances {
		found.byFleet[instance.FleetID] = append(found.byFleet[instance.FleetID], drain.Threat{InstanceID: id, FleetID: instance.FleetID, Risk: observed.Sick, Since: failing[id]})
	}
	return found, nil
}

func impairedSince(check *types.InstanceStatusSummary) (since time.Time) {
	if check != nil && check.Status == types.SummaryStatusImpaired {
		for _, detail := range check.Details {
			since = core.Earliest(since, aws.ToTime(detail.ImpairedSince))
		}
	}
	return since
}
