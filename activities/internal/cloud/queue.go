package cloud

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

const (
	messagesPerCall = 10
	longPoll        = 20 // seconds
	// visibility is how many seconds a message is hidden, and so how long a crash can delay it.
	visibility = 20
)

// Receive waits for some messages, and may return none.
func (r *Region) Receive(ctx context.Context, queueURL string) ([]core.Message, error) {
	reply, err := r.sqs.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl: &queueURL, MaxNumberOfMessages: messagesPerCall, WaitTimeSeconds: longPoll, VisibilityTimeout: visibility,
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameSentTimestamp},
	})
	if err != nil {
		return nil, err
	}
	return convert(reply.Messages, func(received types.Message) core.Message {
		message := core.Message{ID: aws.ToString(received.MessageId), Receipt: aws.ToString(received.ReceiptHandle), Body: aws.ToString(received.Body), Sent: time.Now().UTC()}
		if millis, err := strconv.ParseInt(received.Attributes[string(types.MessageSystemAttributeNameSentTimestamp)], 10, 64); err == nil {
			message.Sent = time.UnixMilli(millis).UTC()
		}
		return message
	}), nil
}

// Delete removes messages from the queue, and returns how many it did. The rest will come again.
func (r *Region) Delete(ctx context.Context, queueURL string, messages []core.Message) (deleted int, err error) {
	for chunk := range slices.Chunk(messages, messagesPerCall) {
		entries := make([]types.DeleteMessageBatchRequestEntry, len(chunk))
		for i, message := range chunk {
			entries[i] = types.DeleteMessageBatchRequestEntry{Id: aws.String(strconv.Itoa(i)), ReceiptHandle: &message.Receipt}
		}
		reply, err := r.sqs.DeleteMessageBatch(ctx, &sqs.DeleteMessageBatchInput{QueueUrl: &queueURL, Entries: entries})
		if err != nil {
			return deleted, err
		}
		deleted += len(reply.Successful)
	}
	if deleted < len(messages) {
		return deleted, fmt.Errorf("SQS deleted %d of %d messages", deleted, len(messages))
	}
	return deleted, nil
}

// QueueDepth returns about how many messages are waiting, in SQS's words.
func (r *Region) QueueDepth(ctx context.Context, queueURL string) (string, error) {
	const depth = types.QueueAttributeNameApproximateNumberOfMessages
	reply, err := r.sqs.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: &queueURL, AttributeNames: []types.QueueAttributeName{depth}})
	if err != nil {
		return "", err
	}
	return reply.Attributes[string(depth)], nil
}

// QueueTags returns a queue's tags.
func (r *Region) QueueTags(ctx context.Context, queueURL string) (map[string]string, error) {
	reply, err := r.sqs.ListQueueTags(ctx, &sqs.ListQueueTagsInput{QueueUrl: &queueURL})
	if err != nil {
		return nil, err
	}
	return reply.Tags, nil
}

// Backlog reads a queue as a demand source.
func (r *Region) Backlog(ctx context.Context, queueURL string) (observed.DemandReading, error) {
	names := []types.QueueAttributeName{types.QueueAttributeNameApproximateNumberOfMessages, types.QueueAttributeNameApproximateNumberOfMessagesNotVisible}
	reply, err := r.sqs.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: &queueURL, AttributeNames: names})
	if err != nil {
		return observed.DemandReading{}, err
	}
	waiting, waitingErr := strconv.Atoi(reply.Attributes[string(names[0])])
	inFlight, inFlightErr := strconv.Atoi(reply.Attributes[string(names[1])])
	if waitingErr != nil || inFlightErr != nil {
		return observed.DemandReading{}, unanswered("SQS GetQueueAttributes")
	}
	return observed.DemandReading{Work: float64(waiting + inFlight), UnderWay: waiting+inFlight > 0, At: time.Now()}, nil
}
