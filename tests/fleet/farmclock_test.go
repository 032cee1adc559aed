package fleet

import (
	"time"
)

// A farm's times and lengths of time are simulated minutes, counted from the beginning of a Monday.
type minutes int

const (
	hour minutes = 60
	day          = 24 * hour
)

// The beginnings of the days.
const (
	monday = iota * day
	tuesday
	wednesday
	thursday
	friday
	saturday
	sunday
)

// period includes from, and not until.
type period struct{ from, until minutes }

// farmClock maps simulated time to real time.
type farmClock struct {
	minute time.Duration
	// started is when it showed first.
	started time.Time
	first   minutes
}

func (c farmClock) now() minutes { return c.first + minutes(time.Since(c.started)/c.minute) }

func (c farmClock) timeOf(m minutes) time.Time {
	return c.started.Add(time.Duration(m-c.first) * c.minute)
}

func (c farmClock) sleepUntil(m minutes) { time.Sleep(time.Until(c.timeOf(m))) }

// compress returns how long something takes that in real life takes d.
func (c farmClock) compress(d time.Duration) time.Duration {
	return time.Duration(d.Minutes() * float64(c.minute))
}

// hours is how many simulated hours pass in some real time.
func (c farmClock) hours(d time.Duration) float64 { return float64(d) / float64(c.compress(time.Hour)) }
