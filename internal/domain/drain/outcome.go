package drain

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// This file has what an operation makes of a Report. Running operations replay it.

// Cause returns the shard's version of a cause, if it has one.
func (r Report) Cause(submitted Cause) (Cause, bool) {
	if i := slices.IndexFunc(r.Causes, submitted.Same); i >= 0 {
		return r.Causes[i], true
	}
	return Cause{}, false
}

// AccountsFor reports whether the shard knows of what a sweep has found.
func (r Report) AccountsFor(found Cause) bool {
	if found.Kind != CauseLeftover {
		return r.Causes.Any(found.Same)
	}
	// The sweep may have seen the mark just before the drain removed it.
	return r.Begun || r.Recovering || r.DrainPhase == PhaseRecover
}

// Message is how the causes ended, or else how the drain stands.
func (r Report) Message() string {
	if r.Ending != nil {
		return r.Ending.Verdict.Message
	}
	return r.Verdict.Message
}

// ForRequest is the report as it concerns one request. A request ends with its
// instance, and does not wait for recovery. It is halted only if it is its own cause that is.
func (r Report) ForRequest(submitted Cause) Report {
	request, _ := r.Cause(submitted)
	switch {
	case r.Recovering && r.Ending != nil:
		r.Phase, r.Verdict = r.Ending.Phase, r.Ending.Verdict
	case r.Phase == core.Halted && request.Halt == nil && !r.Committed:
		r.Phase, r.Verdict.State = core.Waiting, core.Pending
	}
	return r
}

// Outcome says how a Drain operation stands, given its request if it made one.
func (r Report) Outcome(spec config.Drain, submitted *Cause) (core.Phase, core.Verdict) {
	if r.InstanceID == "" {
		return core.Failed, outcome(core.DrainUnknown, "no drain of %s is on record", spec.InstanceID)
	}
	if submitted == nil {
		return r.Phase, r.Verdict
	}
	request, _ := r.Cause(*submitted)
	switch {
	case request.Outcome == DrainWithdrawn:
		return core.Failed, outcome(core.InService, "the drain of %s was taken back: %s", spec.InstanceID, request.Why)
	case request.Outcome == DrainEmptied:
		return core.Succeeded, outcome(core.Drained, nothingOnIt, spec.InstanceID)
	case r.Phase == core.Steady && r.Verdict.Reason == core.WorkLost:
		return core.Failed, r.Verdict
	case r.Phase == core.Steady:
		const kept = "%s is empty, and stays out of service until it goes or you type `interlock abort %s`"
		return core.Succeeded, outcome(core.Drained, kept, spec.InstanceID, spec.ID())
	}
	return r.Phase, r.Verdict
}

// TakenBack judges whether an abort has done all that it can, and says what is left.
func (r Report) TakenBack(instanceID string, now time.Time) core.Verdict {
	open := r.Causes.Where(func(c Cause) bool { return c.Outcome == "" })
	due := open.Due(now)
	switch {
	case r.InstanceID == "":
		return core.Metf("no drain of %s is on record", instanceID)
	case r.Phase.Closed():
		return core.Metf("%s", r.Verdict.Message)
	case len(due) > 0:
		return core.Metf("the drain of %s goes on, for %s", instanceID, due)
	case r.Begun:
		return r.Verdict
	case r.Recovering:
		return core.Metf("%s", r.Verdict.Message)
	case r.DrainPhase == PhaseRecover:
		return r.Verdict // Its budgets have yet to hear that it is over.
	case len(open) > 0:
		return core.Metf("%s is in service until %s is due", instanceID, open)
	}
	return core.Metf("%s", r.Message())
}

// Status is that of a drain which has no operation to give one.
func (r Report) Status(region string) core.Status {
	status := core.NewStatus(r.Summary(region), "")
	status.Step = r.Step
	status.Resources = append(status.Resources, r.Resources...)
	switch r.Phase {
	case core.Waiting:
		status.Next = cmp.Or(r.Verdict.Awaits, "Goes on by itself.")
	case core.Halted:
		status.Next = strings.TrimSpace(r.Verdict.Remedy + "\nTo answer it, type `interlock retry " + status.ID + "`, or `override`, or `abort`.")
		status.Halt = &core.HaltRef{Proofs: append([]core.Proof{}, r.Verdict.Waivable...)}
	default:
	}
	return status
}

// EventsAfter returns the part of the drain's audit trail that is later than some time.
func (r Report) EventsAfter(t time.Time) []core.Event {
	return slices.DeleteFunc(slices.Clone(r.Events), func(event core.Event) bool { return !event.At.After(t) })
}

// Trail adds such a drain to the audit trail, if any, of an earlier operation.
func (r Report) Trail(earlier []core.Event) []core.Event {
	var told time.Time
	if len(earlier) > 0 {
		told = earlier[len(earlier)-1].At
	}
	events := slices.Concat(earlier, r.EventsAfter(told))

	last := core.Event{At: r.Since, Type: core.EventSettled, Reason: r.Verdict.Reason, Message: r.Verdict.Message, Evidence: r.Evidence}
	if n := len(events); n > 0 && events[n-1].At.After(last.At) {
		last.At = events[n-1].At
	}
	switch r.Phase {
	case core.Waiting:
		last.Type = core.EventWaiting
	case core.Halted:
		last.Type = core.EventHalted
	default:
		last.Phase = r.Phase
	}
	events = append(events, last)
	for i := len(earlier); i < len(events); i++ {
		events[i].Seq = i + 1
	}
	return events
}

// NeedsPage reports whether a drain goes on that a notice began. One that a person has
// kept has the page of its own operation, whose history a new workflow would hide.
func (r Report) NeedsPage() bool {
	return r.Causes.Any(func(c Cause) bool { return c.Outcome == "" && c.Admitted && c.Kind != CauseLaunchHook && !c.Ordered() })
}

// BackInService judges, after an abort, whether the instance is free of its drain.
func (r Report) BackInService(now time.Time) bool {
	gone := func(c Cause) bool { return c.Outcome == DrainTerminated || c.Outcome == DrainEnded }
	open := r.Causes.Where(func(c Cause) bool { return c.Outcome == "" })
	return !r.Committed && !r.Begun && !r.Causes.Any(gone) && len(open.Due(now)) == 0
}
