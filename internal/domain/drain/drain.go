package drain

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
)

// These bound a shard's memory.
const (
	mostLost   = 50
	MostEvents = 40
)

// Drain is one instance's way out of service, and perhaps back. Its shard is the only owner of this state.
type Drain struct {
	Instance
	Phase Phase   `json:"phase,omitempty"`
	Steps []*Step `json:"steps,omitempty"`

	// Permitted and Verified are set while the steps of those names stand as passed.
	Permitted bool     `json:"permitted,omitempty"`
	Verified  bool     `json:"verified,omitempty"`
	Recovery  Recovery `json:"recovery,omitzero"`
	// Restarts counts the times that steps had to be repeated.
	Restarts int `json:"restarts,omitempty"`

	FleetNotified bool `json:"fleetNotified,omitempty"`
	// Shown is the last reason for which the drain was given an operation.
	Shown core.Reason `json:"shown,omitempty"`

	// Evidence has the latest of each proof.
	Evidence []core.Evidence `json:"evidence,omitempty"`
	// Events are its audit trail. No two have the same time.
	Events []core.Event `json:"events,omitempty"`
	Ended  time.Time    `json:"ended,omitzero"`

	// unlogged are the events that its shard has yet to log.
	unlogged []core.Event
}

// Termination is how far the call that terminates an instance has got.
type Termination string

// A call that was sent may have worked, although it got no answer.
const (
	TerminationSent     Termination = "Sent"
	TerminationAccepted Termination = "Accepted"
)

// Committed reports whether a terminate may have been sent. There is no way back from that.
func (in Instance) Committed() bool { return in.Termination != "" }

// Touched reports whether anything may have been done to the instance, and not undone.
func (in Instance) Touched() bool {
	return in.Committed() || slices.ContainsFunc(Sources(), func(source Source) bool { return in.Sources[source.Name].Touched })
}

// SurelyTouched is Touched without the calls that have had no answer, as in an outage, and so may have done nothing.
func (in Instance) SurelyTouched() bool {
	return in.Committed() || slices.ContainsFunc(Sources(), func(source Source) bool {
		progress := in.Sources[source.Name]
		return progress.Touched && !progress.Unsure
	})
}

// isLive reports whether a cause still counts. One that may have had its instance terminated cannot be withdrawn.
func (d *Drain) isLive(c Cause) bool {
	return c.Outcome == "" || c.Terminate && d.Committed() && c.Outcome == DrainWithdrawn
}

// Live returns the causes that still count.
func (d *Drain) Live() Causes { return d.Causes.Where(d.isLive) }

// Asking returns the live causes that are not halted.
func (d *Drain) Asking() Causes {
	return d.Causes.Where(func(c Cause) bool { return d.isLive(c) && c.Halt == nil })
}

// record adds to the audit trail.
func (d *Drain) record(event core.Event, now time.Time) {
	event.At = now
	if n := len(d.Events); n > 0 && !now.After(d.Events[n-1].At) {
		event.At = d.Events[n-1].At.Add(time.Nanosecond)
	}
	d.Events = core.LastOf(append(d.Events, event), MostEvents)
	d.unlogged = append(d.unlogged, event)
}

// TakeUnlogged returns the events since it was last called.
func (d *Drain) TakeUnlogged() []core.Event {
	events := d.unlogged
	d.unlogged = nil
	return events
}

// keepEvidence replaces what was known of the same proofs.
func (d *Drain) keepEvidence(evidence ...core.Evidence) {
	d.Evidence = slices.DeleteFunc(d.Evidence, func(old core.Evidence) bool {
		return slices.ContainsFunc(evidence, func(e core.Evidence) bool { return e.Proof == old.Proof })
	})
	d.Evidence = append(d.Evidence, evidence...)
}

// prove keeps evidence, and records what is new.
func (d *Drain) prove(now time.Time, evidence ...core.Evidence) {
	for _, e := range evidence {
		if slices.Contains(d.Evidence, e) {
			continue
		}
		d.keepEvidence(e)
		event := core.Event{Type: core.EventDone, Message: string(e.Proof) + ": " + e.Detail, Changed: e.Proof == core.ProofRestored}
		if e.NotChecked {
			event.Type = core.EventNoticed
		}
		d.record(event, now)
	}
}

// lose lists work that was cut short.
func (d *Drain) lose(now time.Time, losses ...string) {
	for _, loss := range d.newLosses(losses) {
		if len(d.Lost) == mostLost {
			return
		}
		if len(d.Lost) == mostLost-1 {
			loss = "and more"
		}
		d.Lost = append(d.Lost, loss)
		d.record(core.Event{Type: core.EventNoticed, Reason: core.WorkLost, Message: loss}, now)
	}
}

// newLosses returns the losses that a drain has yet to hear of, and has room for.
func (in Instance) newLosses(losses []string) []string {
	if len(in.Lost) >= mostLost {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(losses), func(loss string) bool { return slices.Contains(in.Lost, loss) })
}
