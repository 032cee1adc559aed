package sandbox

import (
	"crypto/md5"
	"encoding/hex"
	"time"
)

const (
	queueName         = "interlock"
	defaultVisibility = 30 * time.Second
)

func pathOfQueue(name string) string { return "/" + account + "/" + name }

// queue is the one SQS queue that carries messages.
type queue struct {
	// messages holds all that are not deleted, by id.
	messages map[string]*message
	// visible holds ids in the order of delivery. It may name messages that have since been deleted.
	visible  []string
	hidden   schedule
	inFlight int
	tags     Tags
	// arrival, if anyone waits, is closed when a message becomes visible.
	arrival chan struct{}
}

type message struct {
	id, body, md5 string
	sent          time.Time
	receives      int
	// handle is that of the latest receive. No other deletes it.
	handle string
	hidden bool
}

// backlog is somebody else's queue, of which only the depth can be read.
type backlog struct{ waiting, inFlight int }

// SetBacklog sets the depth of such a queue, which it creates if need be.
func (c *Cloud) SetBacklog(name string, waiting, inFlight int) (queueURL string) {
	defer c.lock()()
	c.backlogs[name] = backlog{waiting, inFlight}
	return c.url + pathOfQueue(name)
}

// QueueURL is the address of the queue that carries messages.
func (c *Cloud) QueueURL() string { return c.url + pathOfQueue(queueName) }

// TagQueue sets its tags.
func (c *Cloud) TagQueue(tags Tags) {
	defer c.lock()()
	c.queue.tags = tags
}

// Enqueue sends messages to the queue.
func (c *Cloud) Enqueue(bodies ...string) {
	defer c.lock()()
	for _, body := range bodies {
		c.enqueue(body)
	}
}

// QueueDepth is how many messages are visible or in flight.
func (c *Cloud) QueueDepth() int {
	defer c.lock()()
	return len(c.queue.messages)
}

func (c *Cloud) enqueue(body string) *message {
	sum := md5.Sum([]byte(body))
	m := &message{id: c.uuid(), body: body, md5: hex.EncodeToString(sum[:]), sent: c.now}
	c.queue.messages[m.id] = m
	c.queue.show(m)
	return m
}

func (q *queue) show(m *message) {
	q.visible = append(q.visible, m.id)
	if q.arrival != nil {
		close(q.arrival)
		q.arrival = nil
	}
}

func (q *queue) nextArrival() <-chan struct{} {
	if q.arrival == nil {
		q.arrival = make(chan struct{})
	}
	return q.arrival
}

// take hides some visible messages for a time, and returns them.
func (c *Cloud) take(most int, visibility time.Duration) (taken []*message) {
	q := &c.queue
	if c.options.MaxVisibility > 0 {
		visibility = min(visibility, c.options.MaxVisibility)
	}
	for ; len(taken) < most && len(q.visible) > 0; q.visible = q.visible[1:] {
		if m := q.messages[q.visible[0]]; m != nil {
			m.receives, m.handle, m.hidden = m.receives+1, m.id+handleSeparator+c.longID(), true
			q.inFlight++
			q.hidden.add(c.now.Add(visibility), m.id)
			taken = append(taken, m)
		}
	}
	return taken
}

func (q *queue) remove(m *message) {
	delete(q.messages, m.id)
	if m.hidden {
		q.inFlight--
	}
}

func (c *Cloud) advanceQueue() {
	q := &c.queue
	for _, id := range q.hidden.due(c.now) {
		if m := q.messages[id]; m != nil {
			m.hidden = false
			q.inFlight--
			q.show(m)
		}
	}
}
