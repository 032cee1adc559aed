package drain

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
)

// fromAWS stands behind a drain that a notice began.
var fromAWS = core.Requester{By: "AWS"}

// operation returns the id of the fleet, roll or deploy that ordered it, or "".
func (c Cause) operation() string {
	if c.Fleet != nil {
		return c.Fleet.OperationID()
	}
	return c.Operation
}

// Operations returns the ids of all the operations that a drain is part of.
func (in Instance) Operations(region string) []string {
	ids := []string{OperationID(region, in.ID)}
	for _, c := range in.Causes {
		if id := c.operation(); id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// Entry returns one of a drain's events as the audit log and the worker's log have it.
func (d *Drain) Entry(region string, event core.Event) core.AuditEntry {
	// A drain that is being put back has no cause left, and its last explains it.
	causes := d.Causes.Where(func(c Cause) bool { return d.isLive(c) || !c.Closed.Before(event.At) })
	if len(causes) == 0 {
		causes = core.LastOf(d.Causes, 1)
	}
	entry := causes.entry(region, d.ID)
	entry.ID = core.Digest([]string{d.ID, event.At.Format(time.RFC3339Nano), event.Message})
	entry.At, entry.Type, entry.Phase, entry.Reason = event.At.UTC(), event.Type, event.Phase, event.Reason
	entry.Message, entry.Evidence = core.OneLine(event.Message), event.Evidence
	if d.Node != "" {
		entry.Resources = append(entry.Resources, d.Node)
	}
	entry.Resources = append(entry.Resources, event.Resources...)
	return entry
}

// entry says for whom an instance is drained, and why.
func (cs Causes) entry(region, instanceID string) core.AuditEntry {
	entry := core.AuditEntry{Operation: OperationID(region, instanceID), Requester: fromAWS, Resources: []string{instanceID}}
	var reasons []string
	for _, c := range cs {
		why := c.String()
		if !c.Deadline.IsZero() {
			why += ", due at " + c.Deadline.Format(time.RFC3339)
		}
		reasons = append(reasons, why)
		if c.Ordered() || c.Kind == CauseLeftover {
			entry.Operation, entry.Requester = cmp.Or(c.operation(), entry.Operation), c.Requester
		}
	}
	entry.Why = strings.Join(slices.Compact(reasons), "; ")
	return entry
}

// Audited reports whether an event of a drain belongs in the audit log.
func Audited(event core.Event) bool {
	return event.Changed || event.Type == core.EventDestroyed || event.Type == core.EventSettled || event.Reason == core.WorkLost
}

// noteEnd logs the end of a drain, unless an operation tells of that or it came to nothing. It also
// makes up for a termination whose reply was lost. The drain's report says the same, so its events do not.
func (d *Drain) noteEnd(now time.Time) {
	if len(d.Causes) == 0 {
		return
	}
	last, ending := d.lastCause(), d.ending()
	event := core.Event{At: now, Type: core.EventSettled, Phase: ending.Phase, Reason: ending.Verdict.Reason, Message: ending.Verdict.Message}
	switch {
	case d.Termination == TerminationSent:
		event.Type, event.Evidence = core.EventDestroyed, d.Evidence
	case last.Ordered() || !last.Admitted || last.Kind == CauseStateChange && !d.Touched():
		return
	}
	d.unlogged = append(d.unlogged, event)
}

// Noticed returns the instances that some notices are about, as if every cause were due.
func Noticed(notices []Notice, now time.Time) (instances []Instance) {
	places := map[string]int{}
	for _, notice := range notices {
		cause := notice.Cause
		if cause.Outcome != "" {
			continue
		}
		i, known := places[notice.InstanceID]
		if !known {
			i, places[notice.InstanceID] = len(instances), len(instances)
			instances = append(instances, Instance{ID: notice.InstanceID, Since: now})
		}
		cause.From = time.Time{}
		if !instances[i].Causes.Any(cause.Same) {
			instances[i].Causes = append(instances[i].Causes, cause)
		}
	}
	return instances
}

// NoticeEntry begins what a dry run records of one of those. A notice that comes again has the same id.
func NoticeEntry(region string, in Instance, now time.Time) core.AuditEntry {
	keys := []string{in.ID}
	for _, c := range in.Causes {
		// The sweeper dates a hook anew each time that it finds it.
		if c.Hook.Group != "" {
			c.At = c.At.Truncate(24 * time.Hour)
		}
		keys = append(keys, c.ID())
	}
	entry := in.Causes.entry(region, in.ID)
	entry.ID, entry.At, entry.Type, entry.Reason, entry.DryRun = core.Digest(keys), now.UTC(), core.EventNoticed, core.DryRun, true
	return entry
}
