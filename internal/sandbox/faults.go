package sandbox

import (
	"slices"
	"strings"
	"time"
)

// Mode is a way for a call to go wrong.
type Mode string

const (
	// FailBefore answers 500, with no effect.
	FailBefore Mode = "FailBefore"
	// FailAfter takes effect, and drops the connection.
	FailAfter Mode = "FailAfter"
	// HangAfter takes effect, and never answers. A read that it hits only hangs.
	HangAfter Mode = "HangAfter"
	// Empty answers 200 with nothing in it, and has no effect.
	Empty Mode = "Empty"
	// FailInside reports a failure inside a 200, where the call has a way to.
	FailInside Mode = "FailInside"
	// Stale has a read show the world as it was Fault.Delay ago. On DescribeInstances, it has EC2 lag behind ECS.
	Stale Mode = "Stale"
	// Late drops the connection of a write, which takes effect all the same: just after
	// the next call of its action, or after Fault.Delay if none has come by then.
	Late Mode = "Late"
	// Throttled answers that a quota is used up.
	Throttled Mode = "Throttled"
	// Denied answers that the caller lacks the permission.
	Denied Mode = "Denied"
)

// Fault says which calls go wrong, and how.
type Fault struct {
	// Action is every one if empty.
	Action string
	Mode   Mode
	// Skip lets so many calls through first. Times limits the hits; 0 is no limit.
	Skip, Times int
	// Rate, if set, is the chance that a call is hit.
	Rate float64
	// AfterEachWrite hits only so many calls after each that changed something.
	// That reaches a read in every place where it is made.
	AfterEachWrite int
	// Delay goes with Stale and Late.
	Delay time.Duration
}

// Injected is a fault that is in force.
type Injected struct {
	cloud      *Cloud
	fault      Fault
	seen, hits int
	sinceWrite int
	first      chan struct{}
}

// Inject puts a fault in force.
func (c *Cloud) Inject(fault Fault) *Injected {
	defer c.lock()()
	injected := &Injected{cloud: c, fault: fault, first: make(chan struct{})}
	c.faults = append(c.faults, injected)
	return injected
}

// Remove ends the fault.
func (f *Injected) Remove() {
	defer f.cloud.lock()()
	f.cloud.faults = slices.DeleteFunc(f.cloud.faults, func(other *Injected) bool { return other == f })
}

// Hits is how many calls it has hit.
func (f *Injected) Hits() int {
	defer f.cloud.lock()()
	return f.hits
}

// Hit is closed at the first hit.
func (f *Injected) Hit() <-chan struct{} { return f.first }

// faultFor returns what is to go wrong with a call, if anything.
func (c *Cloud) faultFor(call request) Fault {
	for _, f := range c.faults {
		if f.hitsCall(call.action) {
			if f.hits++; f.hits == 1 {
				close(f.first)
			}
			return f.fault
		}
	}
	if c.options.Throttle && call.service != sqsService && !c.bucket(call.action).AllowN(c.now, 1) {
		return Fault{Mode: Throttled}
	}
	return Fault{}
}

func (f *Injected) hitsCall(action string) bool {
	fault := f.fault
	if !IsRead(action) {
		f.sinceWrite = 0
	}
	if fault.Action != "" && fault.Action != action || fault.Mode == Stale && !IsRead(action) || fault.Mode == Late && IsRead(action) {
		return false
	}
	f.seen++
	spent := fault.AfterEachWrite > 0 && f.sinceWrite >= fault.AfterEachWrite
	if spent || f.seen <= fault.Skip || fault.Times > 0 && f.hits >= fault.Times || fault.Rate > 0 && f.cloud.random.Float64() >= fault.Rate {
		return false
	}
	f.sinceWrite++
	return true
}

// IsRead reports whether an action changes nothing. Receiving a message only hides it for a while.
func IsRead(action string) bool {
	return slices.ContainsFunc([]string{"Describe", "Get", "List", "Receive", "Simulate", dryRun}, func(verb string) bool { return strings.HasPrefix(action, verb) })
}
