package clients

import (
	"sync"
	"time"
)

// sampleMaxAge bounds how far the two clocks can drift apart before a worse sample is believed.
const sampleMaxAge = time.Minute

// TemporalClock tells the time by Temporal's clock, by which workflows date their writes. To judge the age of a
// write by the worker's own would take the difference between the two off the consistency window.
//
// It learns from the start times of activities. Those are stale by the time that they arrive, so it errs towards
// the past, and a window can only be too long. Before the first sample it is the worker's clock.
type TemporalClock struct {
	mu sync.Mutex
	// Temporal's clock had passed theirs when the worker's showed ours.
	theirs, ours time.Time
}

// Sample takes in a time from Temporal that has just arrived.
func (c *TemporalClock) Sample(theirs time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	age := now.Sub(c.ours)
	if age > sampleMaxAge || theirs.After(c.theirs.Add(age)) {
		c.theirs, c.ours = theirs, now
	}
}

// at converts a time that the worker took.
func (c *TemporalClock) at(ours time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.theirs.IsZero() {
		return ours.UTC()
	}
	return c.theirs.Add(ours.Sub(c.ours)).UTC()
}
