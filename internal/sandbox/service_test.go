package sandbox_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

func errOf[T any](_ T, err error) error { return err }

func codeOf(t *testing.T, err error) string {
	t.Helper()
	var failure smithy.APIError
	require.ErrorAs(t, err, &failure)
	return failure.ErrorCode()
}

func TestEachServiceFailsInItsOwnWords(t *testing.T) {
	cloud, client := start(t, sandbox.Options{})
	cloud.AddCluster("default")
	ctx, config := t.Context(), plain(cloud)
	for _, test := range []struct {
		action, denied, throttled, internal string
		call                                func() error
	}{
		{"DescribeInstances", "UnauthorizedOperation", "RequestLimitExceeded", "InternalError", func() error {
			return errOf(client.DescribeInstances(ctx, nil))
		}},
		{"ListCommands", "AccessDeniedException", "ThrottlingException", "InternalError", func() error {
			return errOf(ssm.NewFromConfig(config).ListCommands(ctx, nil))
		}},
		{"GetCallerIdentity", "AccessDenied", "Throttling", "InternalFailure", func() error {
			return errOf(sts.NewFromConfig(config).GetCallerIdentity(ctx, nil))
		}},
		{"ReceiveMessage", "AccessDenied", "RequestThrottled", "InternalError", func() error {
			return errOf(sqs.NewFromConfig(config).ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: aws.String(cloud.QueueURL())}))
		}},
		{"DescribeAutoScalingInstances", "AccessDenied", "Throttling", "InternalFailure", func() error {
			return errOf(autoscaling.NewFromConfig(config).DescribeAutoScalingInstances(ctx, nil))
		}},
		{"ListTasks", "AccessDeniedException", "ThrottlingException", "ServerException", func() error {
			return errOf(ecs.NewFromConfig(config).ListTasks(ctx, nil))
		}},
		{"DescribeTargetGroups", "AccessDenied", "Throttling", "InternalFailure", func() error {
			return errOf(elb.NewFromConfig(config).DescribeTargetGroups(ctx, nil))
		}},
		{"GetMetricData", "AccessDenied", "Throttling", "InternalServiceError", func() error {
			return errOf(cloudwatch.NewFromConfig(config).GetMetricData(ctx, queuedIn("fx", "Sum")))
		}},
	} {
		t.Run(test.action, func(t *testing.T) {
			for mode, code := range map[sandbox.Mode]string{sandbox.Denied: test.denied, sandbox.Throttled: test.throttled, sandbox.FailBefore: test.internal} {
				cloud.Inject(sandbox.Fault{Action: test.action, Mode: mode, Times: 1})
				assert.Equal(t, code, codeOf(t, test.call()))
			}
			cloud.Inject(sandbox.Fault{Action: test.action, Mode: sandbox.Empty, Times: 1})
			require.NoError(t, test.call())
			require.NoError(t, test.call())
			assert.Equal(t, 5, cloud.Record().Count(test.action))
			assert.True(t, sandbox.IsRead(test.action))
		})
	}
}

func TestTheCallerHasAnIdentity(t *testing.T) {
	cloud, _ := start(t, sandbox.Options{})
	reply, err := sts.NewFromConfig(plain(cloud)).GetCallerIdentity(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, "arn:aws:sts::"+aws.ToString(reply.Account)+":assumed-role/sandbox/worker", aws.ToString(reply.Arn))
}
