package sandbox_test

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

type consumer struct {
	*testing.T
	cloud  *sandbox.Cloud
	client *sqs.Client
	url    *string
}

func newConsumer(t *testing.T, options sandbox.Options) consumer {
	t.Helper()
	cloud, _ := start(t, options)
	return consumer{t, cloud, sqs.NewFromConfig(plain(cloud)), aws.String(cloud.QueueURL())}
}

func (c consumer) receive(ctx context.Context, wait int32) ([]types.Message, error) {
	reply, err := c.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl: c.url, MaxNumberOfMessages: 10, WaitTimeSeconds: wait, VisibilityTimeout: 600,
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameAll},
	})
	if err != nil {
		return nil, err
	}
	return reply.Messages, nil
}

func (c consumer) take(wait int32) []types.Message {
	messages, err := c.receive(c.Context(), wait)
	require.NoError(c, err)
	return messages
}

// poll begins a long poll, and returns once the cloud has it.
func (c consumer) poll(ctx context.Context) <-chan []types.Message {
	polled := make(chan []types.Message, 1)
	go func() {
		messages, _ := c.receive(ctx, 20) // A poll that is cut off has none.
		polled <- messages
	}()
	soon(c.T, func() bool { return c.cloud.Record().Count("ReceiveMessage") == 1 })
	return polled
}

func (c consumer) remove(messages ...types.Message) (*sqs.DeleteMessageBatchOutput, error) {
	in := &sqs.DeleteMessageBatchInput{QueueUrl: c.url}
	for i, message := range messages {
		in.Entries = append(in.Entries, types.DeleteMessageBatchRequestEntry{Id: aws.String(strconv.Itoa(i)), ReceiptHandle: message.ReceiptHandle})
	}
	return c.client.DeleteMessageBatch(c.Context(), in)
}

func TestMessagesComeAndGoTenAtATime(t *testing.T) {
	c := newConsumer(t, sandbox.Options{})
	c.cloud.Enqueue(slices.Repeat([]string{"<é>"}, 10)...)
	require.NoError(t, errOf(c.client.SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: c.url, MessageBody: aws.String("last")})))
	ten := c.take(0)
	require.Len(t, ten, 10)
	assert.NotEmpty(t, ten[0].Attributes["SentTimestamp"])
	queue, err := c.client.GetQueueAttributes(t.Context(), &sqs.GetQueueAttributesInput{
		QueueUrl: c.url, AttributeNames: []types.QueueAttributeName{"ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"},
	})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"ApproximateNumberOfMessages": "1", "ApproximateNumberOfMessagesNotVisible": "10"}, queue.Attributes)

	var tooMany *types.TooManyEntriesInBatchRequest
	require.ErrorAs(t, errOf(c.remove(append(c.take(0), ten...)...)), &tooMany)
	c.cloud.Inject(sandbox.Fault{Mode: sandbox.FailInside, Times: 1})
	reply, err := c.remove(ten...)
	require.NoError(t, err)
	assert.Len(t, reply.Failed, 10)
	assert.Equal(t, 11, c.cloud.QueueDepth())
	require.NoError(t, errOf(c.remove(ten...)))
	assert.Equal(t, 1, c.cloud.QueueDepth())
}

func TestOnlyTheLatestHandleDeletes(t *testing.T) {
	c := newConsumer(t, sandbox.Options{MaxVisibility: 20 * time.Millisecond})
	c.cloud.Enqueue("body")
	first, second := c.take(0)[0], c.take(20)[0]
	assert.Equal(t, "2", second.Attributes["ApproximateReceiveCount"])
	reply, err := c.remove(first)
	require.NoError(t, err)
	assert.Len(t, reply.Successful, 1)
	assert.Equal(t, 1, c.cloud.QueueDepth())
	require.NoError(t, errOf(c.remove(second)))
	assert.Zero(t, c.cloud.QueueDepth())
	assert.Empty(t, c.take(1))
}

func TestALongPollWakesForAMessage(t *testing.T) {
	c := newConsumer(t, sandbox.Options{})
	polled := c.poll(t.Context())
	c.cloud.Enqueue("body")
	assert.Len(t, <-polled, 1)
}

func TestClosingEndsALongPoll(t *testing.T) {
	cloud, err := sandbox.Start(t.Context(), sandbox.Options{})
	require.NoError(t, err)
	began := time.Now()
	polled := consumer{t, cloud, sqs.NewFromConfig(plain(cloud)), aws.String(cloud.QueueURL())}.poll(t.Context())
	cloud.Close()
	assert.Empty(t, <-polled)
	assert.Less(t, time.Since(began), 15*time.Second)
}

func TestABadReceiveIsRefused(t *testing.T) {
	c := newConsumer(t, sandbox.Options{})
	_, err := c.client.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: c.url, MaxNumberOfMessages: 11})
	assert.Equal(t, "InvalidParameterValue", codeOf(t, err))
	_, err = c.client.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: aws.String(*c.url + "-other")})
	var unknown *types.QueueDoesNotExist
	require.ErrorAs(t, err, &unknown)
	assert.Equal(t, "AWS.SimpleQueueService.NonExistentQueue", unknown.ErrorCode())
}

func TestABacklogShowsItsDepth(t *testing.T) {
	c := newConsumer(t, sandbox.Options{})
	in := &sqs.GetQueueAttributesInput{
		QueueUrl: aws.String(c.cloud.SetBacklog("frames", 7, 2)), AttributeNames: []types.QueueAttributeName{"ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"},
	}
	reply, err := c.client.GetQueueAttributes(t.Context(), in)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"ApproximateNumberOfMessages": "7", "ApproximateNumberOfMessagesNotVisible": "2"}, reply.Attributes)

	*in.QueueUrl += "-other"
	assert.Equal(t, "AWS.SimpleQueueService.NonExistentQueue", codeOf(t, errOf(c.client.GetQueueAttributes(t.Context(), in))))
}
