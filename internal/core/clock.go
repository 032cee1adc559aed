package core

import "time"

// Clock is the time of a read, and how far reads may lag writes.
type Clock struct {
	Now time.Time
	Lag time.Duration
}

// Shows reports whether a read would by now show what happened at t.
func (c Clock) Shows(t time.Time) bool { return c.Now.Sub(t) >= c.Lag }
