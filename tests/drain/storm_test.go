package drain

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func TestAStormWithTheWorkerKilledTwice(t *testing.T) {
	const instances = 300
	r := rig.NewIdle(t)
	r.Cloud.Tune(func(o *sandbox.Options) { o.PageSize, o.MaxVisibility = 1000, 2*time.Second })
	cluster := withOwnCluster(r)
	defer cluster.Witness.Check()
	ids := make([]string, instances)
	for i := range ids {
		if ids[i] = r.Managed(sandbox.Instance{}); i%2 == 0 {
			r.Host(ids[i])
		} else {
			cluster.AddNode(t, ids[i])
			cluster.NewPod(ids[i], "web")
		}
	}
	r.Warn(10*time.Minute, ids...)

	// The first death leaves messages received and not stored, and the second a write unanswered.
	kills := []sandbox.Fault{{Action: "ReceiveMessage", Mode: sandbox.HangAfter, Skip: 12}, {Action: "UpdateContainerInstancesState", Mode: sandbox.HangAfter}}
	hung := []*sandbox.Injected{r.Cloud.Inject(kills[0]), r.Cloud.Inject(kills[1])}
	d := r.UseDev(append(r.Cloud.Env(), "INTERLOCK_INTERRUPTIONS_QUEUE="+r.Cloud.QueueURL(), "INTERLOCK_ECS_CLUSTERS="+rig.ECSCluster, "KUBECONFIG="+cluster.Worker.Kubeconfig)...)
	for _, call := range hung {
		before := call.Hits()
		r.Eventually("the call", func() bool { return call.Hits() > before || call == hung[0] && before > 0 })
		d.Kill()
		call.Remove()
		d.Start(r)
	}

	for i, id := range ids {
		if i%2 == 0 {
			r.Eventually(id+" to be empty", func() bool { return r.Cloud.Tasks(id)[0].Last == "STOPPED" })
		} else {
			r.Eventually(id+" to be empty", func() bool { return cluster.Cordoned(id) && len(cluster.Pods(t, "node-"+id)) == 0 })
		}
	}
	r.AwaitEmptyQueue()
	r.AwaitDrain(ids[instances-1], core.Steady, core.Drained)
}

func TestNothingIsReceivedOrDeletedWhileTemporalIsDown(t *testing.T) {
	r := rig.NewIdle(t)
	r.Cloud.Tune(func(o *sandbox.Options) { o.MaxVisibility = 100 * time.Millisecond })
	id := r.Managed(sandbox.Instance{})
	r.Host(id)
	// This dev has no queue, and another task queue: it is only the Temporal of a worker that outlives it.
	d := r.UseDev(append(r.Cloud.Env(), "INTERLOCK_TEMPORAL_TASK_QUEUE=unused")...)
	testbed.Start(t, testbed.Env(t, slices.Concat(r.Cloud.Env(), rig.Quick, []string{
		"INTERLOCK_INTERRUPTIONS_QUEUE=" + r.Cloud.QueueURL(), "INTERLOCK_ECS_CLUSTERS=" + rig.ECSCluster,
	})...), "", "interlock", "worker", "--address", "127.0.0.1:"+d.Port)
	r.Eventually("the worker", func() bool { return r.Try("", "doctor").Exit == 0 })

	d.Kill()
	r.Warn(10*time.Minute, id)
	// The polls that were open may each bring the message. Then no more are made.
	r.Eventually("the receives to stop", func() bool {
		before := r.Cloud.Record().Count("ReceiveMessage")
		time.Sleep(3 * time.Second)
		return r.Cloud.Record().Count("ReceiveMessage") == before
	})
	assert.Equal(t, 1, r.Cloud.QueueDepth())
	assert.Zero(t, r.Cloud.Record().Count("DeleteMessageBatch"))

	d.Start(r)
	r.AwaitDrain(id, core.Steady, core.Drained)
	r.AwaitEmptyQueue()
}

func TestAWarningThroughMotosQueue(t *testing.T) {
	r, ctx := rig.NewIdle(t), t.Context()
	account := r.Cloud.Config()
	account.BaseEndpoint, r.Region = aws.String(testbed.Moto(t)), account.Region
	queues, cluster := sqs.NewFromConfig(account), withOwnCluster(r)
	defer cluster.Witness.Check()
	queue, err := queues.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: aws.String("events")})
	require.NoError(t, err)
	launched, err := ec2.NewFromConfig(account).RunInstances(ctx, &ec2.RunInstancesInput{
		ImageId: aws.String("ami-12c6146b"), MinCount: aws.Int32(1), MaxCount: aws.Int32(1),
		TagSpecifications: []types.TagSpecification{{ResourceType: "instance", Tags: []types.Tag{{Key: aws.String("aws-node-termination-handler/managed"), Value: aws.String("true")}}}},
	})
	require.NoError(t, err)
	id := *launched.Instances[0].InstanceId
	r.Terms.Named = []string{id} // The sandbox has no record of it.
	cluster.AddNode(t, id)
	cluster.NewPod(id, "web")
	r.UseDev("AWS_ENDPOINT_URL="+*account.BaseEndpoint, "AWS_REGION="+r.Region, "INTERLOCK_INTERRUPTIONS_QUEUE="+*queue.QueueUrl, "KUBECONFIG="+cluster.Worker.Kubeconfig)

	for _, body := range []string{"not JSON", sandbox.SpotWarning(r.Region, id, time.Now())} {
		_, err = queues.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: queue.QueueUrl, MessageBody: &body})
		require.NoError(t, err)
	}
	r.AwaitDrain(id, core.Steady, core.Drained)
	assert.True(t, cluster.Cordoned(id))
	assert.Empty(t, cluster.Staying(id))
	r.Eventually("both messages to be deleted", func() bool {
		reply, err := queues.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: queue.QueueUrl, AttributeNames: []sqstypes.QueueAttributeName{"All"}})
		require.NoError(t, err)
		return reply.Attributes["ApproximateNumberOfMessages"] == "0" && reply.Attributes["ApproximateNumberOfMessagesNotVisible"] == "0"
	})
}
