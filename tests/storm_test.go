package tests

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

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func TestAStormWithTheWorkerKilledTwice(t *testing.T) {
	const instances = 300
	r := newIdleRig(t)
	r.cloud.Tune(func(o *sandbox.Options) { o.PageSize, o.MaxVisibility = 1000, 2*time.Second })
	cluster := r.withOwnCluster()
	defer cluster.witness.check()
	ids := make([]string, instances)
	for i := range ids {
		if ids[i] = r.managed(sandbox.Instance{}); i%2 == 0 {
			r.host(ids[i])
		} else {
			cluster.AddNode(t, ids[i])
			cluster.pod(ids[i], "web")
		}
	}
	r.warn(10*time.Minute, ids...)

	// The first death leaves messages received and not stored, and the second a write unanswered.
	kills := []sandbox.Fault{{Action: "ReceiveMessage", Mode: sandbox.HangAfter, Skip: 12}, {Action: "UpdateContainerInstancesState", Mode: sandbox.HangAfter}}
	hung := []*sandbox.Injected{r.cloud.Inject(kills[0]), r.cloud.Inject(kills[1])}
	d := r.useDev(append(r.cloud.Env(), "INTERLOCK_INTERRUPTIONS_QUEUE="+r.cloud.QueueURL(), "INTERLOCK_ECS_CLUSTERS="+ecsCluster, "KUBECONFIG="+cluster.Worker.Kubeconfig)...)
	for _, call := range hung {
		before := call.Hits()
		r.eventually("the call", func() bool { return call.Hits() > before || call == hung[0] && before > 0 })
		d.Kill()
		call.Remove()
		d.start(r)
	}

	for i, id := range ids {
		if i%2 == 0 {
			r.eventually(id+" to be empty", func() bool { return r.cloud.Tasks(id)[0].Last == "STOPPED" })
		} else {
			r.eventually(id+" to be empty", func() bool { return cluster.closed(id) && len(cluster.Pods(t, "node-"+id)) == 0 })
		}
	}
	r.awaitEmptyQueue()
	r.awaitDrain(ids[instances-1], model.Steady, model.Drained)
}

func TestNothingIsReceivedOrDeletedWhileTemporalIsDown(t *testing.T) {
	r := newIdleRig(t)
	r.cloud.Tune(func(o *sandbox.Options) { o.MaxVisibility = 100 * time.Millisecond })
	id := r.managed(sandbox.Instance{})
	r.host(id)
	// This dev has no queue, and another task queue: it is only the Temporal of a worker that outlives it.
	d := r.useDev(append(r.cloud.Env(), "INTERLOCK_TEMPORAL_TASK_QUEUE=unused")...)
	testbed.Start(t, testbed.Env(t, slices.Concat(r.cloud.Env(), quick, []string{
		"INTERLOCK_INTERRUPTIONS_QUEUE=" + r.cloud.QueueURL(), "INTERLOCK_ECS_CLUSTERS=" + ecsCluster,
	})...), "", "interlock", "worker", "--address", "127.0.0.1:"+d.port)
	r.eventually("the worker", func() bool { return r.try("", "doctor").exit == 0 })

	d.Kill()
	r.warn(10*time.Minute, id)
	// The polls that were open may each bring the message. Then no more are made.
	r.eventually("the receives to stop", func() bool {
		before := r.cloud.Record().Count("ReceiveMessage")
		time.Sleep(3 * time.Second)
		return r.cloud.Record().Count("ReceiveMessage") == before
	})
	assert.Equal(t, 1, r.cloud.QueueDepth())
	assert.Zero(t, r.cloud.Record().Count("DeleteMessageBatch"))

	d.start(r)
	r.awaitDrain(id, model.Steady, model.Drained)
	r.awaitEmptyQueue()
}

func TestAWarningThroughMotosQueue(t *testing.T) {
	r, ctx := newIdleRig(t), t.Context()
	account := r.cloud.Config()
	account.BaseEndpoint, r.region = aws.String(testbed.Moto(t)), account.Region
	queues, cluster := sqs.NewFromConfig(account), r.withOwnCluster()
	defer cluster.witness.check()
	queue, err := queues.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: aws.String("events")})
	require.NoError(t, err)
	launched, err := ec2.NewFromConfig(account).RunInstances(ctx, &ec2.RunInstancesInput{
		ImageId: aws.String("ami-12c6146b"), MinCount: aws.Int32(1), MaxCount: aws.Int32(1),
		TagSpecifications: []types.TagSpecification{{ResourceType: "instance", Tags: []types.Tag{{Key: aws.String("aws-node-termination-handler/managed"), Value: aws.String("true")}}}},
	})
	require.NoError(t, err)
	id := *launched.Instances[0].InstanceId
	r.terms.Named = []string{id} // The sandbox has no record of it.
	cluster.AddNode(t, id)
	cluster.pod(id, "web")
	r.useDev("AWS_ENDPOINT_URL="+*account.BaseEndpoint, "AWS_REGION="+r.region, "INTERLOCK_INTERRUPTIONS_QUEUE="+*queue.QueueUrl, "KUBECONFIG="+cluster.Worker.Kubeconfig)

	for _, body := range []string{"not JSON", sandbox.SpotWarning(r.region, id, time.Now())} {
		_, err = queues.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: queue.QueueUrl, MessageBody: &body})
		require.NoError(t, err)
	}
	r.awaitDrain(id, model.Steady, model.Drained)
	assert.True(t, cluster.closed(id))
	assert.Empty(t, cluster.staying(id))
	r.eventually("both messages to be deleted", func() bool {
		reply, err := queues.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: queue.QueueUrl, AttributeNames: []sqstypes.QueueAttributeName{"All"}})
		require.NoError(t, err)
		return reply.Attributes["ApproximateNumberOfMessages"] == "0" && reply.Attributes["ApproximateNumberOfMessagesNotVisible"] == "0"
	})
}
