package sandbox

import (
	"context"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxMessages = 10
	// handleSeparator follows the message's id in a receipt handle.
	handleSeparator = "#"
)

// queueInput is what every SQS request has.
type queueInput struct {
	QueueURL       string `json:"QueueUrl"`
	AttributeNames []string
}

func (in queueInput) check() error {
	if !strings.HasSuffix(in.QueueURL, pathOfQueue(queueName)) {
		return refuse("QueueDoesNotExist", "The specified queue does not exist.")
	}
	return nil
}

// asked leaves out the attributes that the request did not name.
func (in queueInput) asked(attributes map[string]string) map[string]string {
	if !slices.Contains(in.AttributeNames, "All") {
		maps.DeleteFunc(attributes, func(name, _ string) bool { return !slices.Contains(in.AttributeNames, name) })
	}
	return attributes
}

type sendInput struct {
	queueInput
	MessageBody string
}

func (c *Cloud) sendMessage(_ request, in sendInput) (any, error) {
	if err := in.check(); err != nil {
		return nil, err
	}
	if in.MessageBody == "" {
		return nil, refuse("MissingParameter", "The request must contain the parameter MessageBody.")
	}
	m := c.enqueue(in.MessageBody)
	return struct {
		ID               string `json:"MessageId"`
		MD5OfMessageBody string
	}{m.id, m.md5}, nil
}

type receiveInput struct {
	queueInput
	MessageSystemAttributeNames            []string
	MaxNumberOfMessages, VisibilityTimeout *int
	WaitTimeSeconds                        int
}

type messageJSON struct {
	ID                             string `json:"MessageId"`
	ReceiptHandle, Body, MD5OfBody string
	Attributes                     map[string]string `json:",omitempty"`
}

type received struct {
	Messages []messageJSON `json:",omitempty"`
}

// longPoll is a receive that is yet to be answered. It waits without the lock.
type longPoll struct {
	queueInput
	most             int
	visibility, wait time.Duration
}

func (c *Cloud) receiveMessage(_ request, in receiveInput) (any, error) {
	const maxWait, maxVisibility = 20 * time.Second, 12 * time.Hour
	if err := in.check(); err != nil {
		return nil, err
	}
	in.AttributeNames = append(in.AttributeNames, in.MessageSystemAttributeNames...)
	poll := longPoll{in.queueInput, 1, defaultVisibility, time.Duration(in.WaitTimeSeconds) * time.Second}
	if in.MaxNumberOfMessages != nil {
		poll.most = *in.MaxNumberOfMessages
	}
	if in.VisibilityTimeout != nil {
		poll.visibility = time.Duration(*in.VisibilityTimeout) * time.Second
	}
	switch {
	case poll.most < 1 || poll.most > maxMessages:
		return nil, refuse("InvalidParameterValue", "Value %d for parameter MaxNumberOfMessages is invalid. Reason: Must be between 1 and 10, if provided.", poll.most)
	case poll.wait < 0 || poll.wait > maxWait:
		return nil, refuse("InvalidParameterValue", "Value %d for parameter WaitTimeSeconds is invalid. Reason: Must be >= 0 and <= 20, if provided.", in.WaitTimeSeconds)
	case poll.visibility < 0 || poll.visibility > maxVisibility:
		return nil, refuse("InvalidParameterValue", "Value %d for parameter VisibilityTimeout is invalid. Reason: Must be >= 0 and <= 43200, if provided.", *in.VisibilityTimeout)
	}
	return poll, nil
}

// await answers a receive as soon as there is a message, or else when its time is up.
func (c *Cloud) await(ctx context.Context, poll longPoll) received {
	timeUp := time.After(poll.wait)
	for ctx.Err() == nil {
		reply, arrival := c.receive(poll)
		if len(reply.Messages) > 0 {
			return reply
		}
		select {
		case <-arrival:
		case <-ctx.Done():
		case <-timeUp:
			return received{}
		case <-c.closed:
			return received{}
		}
	}
	return received{}
}

// receive gets the signal for the next message under the same lock, so that none slips between.
func (c *Cloud) receive(poll longPoll) (reply received, arrival <-chan struct{}) {
	defer c.lock()()
	for _, m := range c.take(poll.most, poll.visibility) {
		reply.Messages = append(reply.Messages, messageJSON{m.id, m.handle, m.body, m.md5, poll.asked(map[string]string{
			"SentTimestamp": strconv.FormatInt(m.sent.UnixMilli(), 10), "ApproximateReceiveCount": strconv.Itoa(m.receives),
		})})
	}
	return reply, c.queue.nextArrival()
}

type batchEntry struct {
	ID string `json:"Id"`
}

type deleteInput struct {
	queueInput
	Entries []struct {
		batchEntry
		ReceiptHandle string
	}
}

func (in deleteInput) checkBatch() error {
	ids := map[string]bool{}
	for _, entry := range in.Entries {
		ids[entry.ID] = true
	}
	switch n := len(in.Entries); {
	case n == 0:
		return refuse("EmptyBatchRequest", "There should be at least one DeleteMessageBatchRequestEntry in the request.")
	case n > maxMessages:
		return refuse("TooManyEntriesInBatchRequest", "Maximum number of entries per request are %d. You have sent %d.", maxMessages, n)
	case n > len(ids):
		return refuse("BatchEntryIdsNotDistinct", "Two or more batch entries in the request have the same Id.")
	}
	return in.check()
}

func (c *Cloud) deleteMessages(call request, in deleteInput) (any, error) {
	if err := in.checkBatch(); err != nil {
		return nil, err
	}
	type failure struct {
		batchEntry
		Code, Message string
		SenderFault   bool
	}
	done, failed := []batchEntry{}, []failure{}
	for _, entry := range in.Entries {
		switch id, _, wellFormed := strings.Cut(entry.ReceiptHandle, handleSeparator); {
		case call.failInside:
			failed = append(failed, failure{entry.batchEntry, "InternalError", "An internal error has occurred", false})
		case !wellFormed:
			failed = append(failed, failure{entry.batchEntry, "ReceiptHandleIsInvalid", "The input receipt handle is invalid.", true})
		default:
			if m := c.queue.messages[id]; m != nil && m.handle == entry.ReceiptHandle {
				c.queue.remove(m)
				c.note(Change{Deleted: &m.body})
			}
			done = append(done, entry.batchEntry)
		}
	}
	return struct {
		Successful []batchEntry
		Failed     []failure
	}{done, failed}, nil
}

func (c *Cloud) getQueueAttributes(_ request, in queueInput) (any, error) {
	name := path.Base(in.QueueURL)
	depth, isBacklog := c.backlogs[name]
	if !isBacklog || !strings.HasSuffix(in.QueueURL, pathOfQueue(name)) {
		if err := in.check(); err != nil {
			return nil, err
		}
		depth = backlog{len(c.queue.messages) - c.queue.inFlight, c.queue.inFlight}
	}
	return struct {
		Attributes map[string]string `json:",omitempty"`
	}{in.asked(map[string]string{
		"QueueArn":                              arnOf("sqs", Region, name),
		"VisibilityTimeout":                     strconv.Itoa(int(defaultVisibility.Seconds())),
		"ApproximateNumberOfMessages":           strconv.Itoa(depth.waiting),
		"ApproximateNumberOfMessagesNotVisible": strconv.Itoa(depth.inFlight),
		"ApproximateNumberOfMessagesDelayed":    "0",
	})}, nil
}

func (c *Cloud) listQueueTags(_ request, in queueInput) (any, error) {
	if err := in.check(); err != nil {
		return nil, err
	}
	return struct {
		Tags Tags `json:",omitempty"`
	}{c.queue.tags}, nil
}
