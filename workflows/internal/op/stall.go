package op

import (
	"cmp"
	"errors"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
)

// ErrAgain ends a reconcile, and has the next one begin at once with a fresh observation.
var ErrAgain = errors.New("look again")

// Again ends a reconcile after a step, whose result is not needed, with its error or else ErrAgain.
func Again[Out any](_ Out, err error) error { return cmp.Or(err, ErrAgain) }

// failureTimeout is how long a step may fail for transient reasons before it halts.
const failureTimeout = 10 * time.Minute

// stall is a verb's error: the step cannot go on for now.
type stall struct {
	step    string
	verdict core.Verdict
	// deadline is when a wait becomes a halt, and wake when there is more to do. Both may be zero.
	deadline, wake time.Time
	// failures counts the attempts in a row that have failed, if this one did.
	failures int
	// unsure is set if the step failed and may have taken effect all the same.
	unsure bool
	// delayed is set if it waits only for the time, and so need not look often.
	delayed bool
}

func (s *stall) Error() string { return s.verdict.Message }

func stallOf(err error) *stall {
	var stopped *stall
	if !errors.As(err, &stopped) {
		stopped = &stall{step: "run", verdict: VerdictOf(err)}
	}
	return stopped
}

// wakeBy returns when the next reconcile is due, at the latest.
func (s *stall) wakeBy(latest time.Time) time.Time {
	for _, t := range []time.Time{s.deadline, s.wake} {
		if !t.IsZero() && t.Before(latest) {
			latest = t
		}
	}
	return latest
}

// WakeBy has the reconcile after a verb's error begin no later than t, unless that is zero.
func WakeBy(err error, t time.Time) error {
	var stopped *stall
	if errors.As(err, &stopped) {
		stopped.wake = core.Earliest(stopped.wake, t)
	}
	return err
}

// Halts returns the verdict of a verb's error, and whether it halts the operation.
func Halts(err error) (core.Verdict, bool) {
	var stopped *stall
	if !errors.As(err, &stopped) {
		return core.Verdict{}, false
	}
	return stopped.verdict, stopped.verdict.State == core.Blocked
}

// Delayed reports whether a verb's error is a Delay's.
func Delayed(err error) bool {
	var stopped *stall
	return errors.As(err, &stopped) && stopped.delayed
}

// Paused reports whether a verb's error is that a pause holds the operation.
func Paused(err error) bool {
	var stopped *stall
	return errors.As(err, &stopped) && stopped.verdict.Reason == core.Paused
}

// MayHaveActed reports whether a Do or a Destroy took effect, or might have.
func MayHaveActed(err error) bool {
	var stopped *stall
	return err == nil || errors.As(err, &stopped) && stopped.unsure
}

// failures is a run of failed attempts at one step.
type failures struct {
	Since time.Time `json:"since"`
	Last  time.Time `json:"last"`
	Count int       `json:"count"`
}

// failed turns an activity's failure into a verb's error.
func (o *Op) failed(step string, err error) *stall {
	run, now := o.state.Failing[step], o.Now()
	// A step that was not tried again for so long was no longer needed, and this is other trouble.
	if now.Sub(run.Last) > stepTimeout+waitingPollTimeout {
		run = failures{Since: now}
	}
	run.Count, run.Last = run.Count+1, now
	verdict := VerdictOf(err)
	if verdict.Reason == core.Paused {
		run.Since = now
	}
	o.state.Failing = with(o.state.Failing, step, run)

	stopped := &stall{step: step, verdict: verdict, failures: run.Count, unsure: verdict.Unsure()}
	if verdict.State == core.Blocked {
		return stopped
	}
	// A pause lasts for as long as it takes.
	if verdict.Reason == core.Paused {
		stopped.wake = now.Add(Backoff(run.Count))
		return stopped
	}
	// A step that is stale again and again is paced like any other that fails.
	stopped.verdict.State = core.Pending
	stopped.deadline, stopped.wake = run.Since.Add(failureTimeout), now.Add(Backoff(run.Count))
	if !now.Before(stopped.deadline) {
		stopped.verdict = stopped.verdict.Overdue(failureTimeout)
	}
	return stopped
}

func (o *Op) succeeded(step string) { delete(o.state.Failing, step) }
