package drainv1

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// CauseKind says who wants an instance out of service.
type CauseKind string

// The kinds of cause. A launch hook takes nothing out of service, but is kept
// with the others because it needs the same heartbeats.
const (
	CauseFleet         CauseKind = "Fleet"
	CauseRequest       CauseKind = "Request"
	CauseSpot          CauseKind = "SpotInterruption"
	CauseReservation   CauseKind = "ReservationInterruption"
	CauseStateChange   CauseKind = "StateChange"
	CauseRebalance     CauseKind = "Rebalance"
	CauseMaintenance   CauseKind = "Maintenance"
	CauseTerminateHook CauseKind = "TerminateHook"
	CauseLaunchHook    CauseKind = "LaunchHook"
	// CauseLeftover is a node with our taint, whose drain is not on record.
	CauseLeftover CauseKind = "Leftover"
)

const (
	// Haste is how near its deadline a drain stops taking things in turn.
	Haste = 10 * time.Minute
)

// Cause is one reason for a drain.
type Cause struct {
	Kind CauseKind `json:"kind"`
	// Key tells it from others of its kind. Without one, At does.
	Key    string    `json:"key,omitempty"`
	At     time.Time `json:"at"`
	Detail string    `json:"detail,omitempty"`
	// It counts from From until Until. Deadline is when AWS takes the instance. Each may be zero.
	From     time.Time `json:"from,omitzero"`
	Deadline time.Time `json:"deadline,omitzero"`
	Until    time.Time `json:"until,omitzero"`

	Terminate  bool `json:"terminate,omitempty"`
	CordonOnly bool `json:"cordonOnly,omitempty"`
	// Fleet, and the Revision of its drain policy, belong to CauseFleet.
	Fleet    *FleetRef `json:"fleet,omitempty"`
	Revision string    `json:"revision,omitempty"`
	// Spare is the instance's units, if it goes only because its fleet can do without them.
	Spare float64 `json:"spare,omitempty"`
	// Demand, if a fleet has set it, must not show the instance as busy.
	Demand *json.RawMessage `json:"demand,omitempty"`
	// Policy is what a request overrides of its pool's.
	Policy Policy `json:"policy,omitzero"`
	// Stranded goes with a Deploy's request to replace a host.
	Stranded *json.RawMessage `json:"stranded,omitempty"`
	Hook     Hook             `json:"hook,omitzero"`

	// Admitted is set once the instance is known to be ours to drain for it.
	Admitted bool         `json:"admitted,omitempty"`
	Closed   time.Time    `json:"closed,omitzero"`
	Outcome  DrainOutcome `json:"outcome,omitempty"`
	// Why says how it came to be withdrawn.
	Why string `json:"why,omitempty"`
}

// Hook is an Auto Scaling lifecycle action. Its name is its cause's Key.
type Hook struct {
	Group string `json:"group"`
	// Token is empty for one that the sweeper found.
	Token string `json:"token,omitempty"`
	// WarmPool is set if the instance is bound for one.
	WarmPool bool `json:"warmPool,omitempty"`
	// Over is when the action was seen to be completed, or to have run out.
	Over time.Time `json:"over,omitzero"`
}

// ID names one version of a cause.
func (c Cause) ID() string { return fmt.Sprintf("%s/%s/%d", c.Kind, c.Key, c.At.UnixMilli()) }

// Same reports whether two causes are versions of one.
func (c Cause) Same(other Cause) bool {
	return c.Kind == other.Kind && c.Key == other.Key && (c.Key != "" || c.At.Equal(other.At))
}

// Ordered reports whether an operation asked for it, and so answers for it. Any other is a notice.
func (c Cause) Ordered() bool { return c.Kind == CauseFleet || c.Kind == CauseRequest }

// Forced reports whether AWS takes the instance whatever we do. Maintenance can be put off until its window opens.
func (c Cause) Forced(now time.Time) bool {
	return !c.Deadline.IsZero() && (c.Kind != CauseMaintenance || !now.Before(c.Deadline))
}

// Pressing reports whether its deadline is near.
func (c Cause) Pressing(now time.Time) bool {
	return c.Forced(now) && !now.Before(c.Deadline.Add(-Haste))
}

// Waiting reports whether Auto Scaling waits for our word on it.
func (c Cause) Waiting() bool { return c.Hook.Group != "" && c.Hook.Over.IsZero() }

// Causes are those of one instance.
type Causes []Cause

// Where returns the causes that pass a test.
func (cs Causes) Where(keep func(Cause) bool) (kept Causes) {
	for _, c := range cs {
		if keep(c) {
			kept = append(kept, c)
		}
	}
	return kept
}

// Any reports whether some cause passes a test.
func (cs Causes) Any(test func(Cause) bool) bool { return slices.ContainsFunc(cs, test) }

// Latest returns the last of a kind to arrive.
func (cs Causes) Latest(kind CauseKind) (Cause, bool) {
	for _, c := range slices.Backward(cs) {
		if c.Kind == kind {
			return c, true
		}
	}
	return Cause{}, false
}

// Has reports whether there is one of a kind.
func (cs Causes) Has(kind CauseKind) bool {
	_, found := cs.Latest(kind)
	return found
}

// Due returns those for which the instance should be out of service now.
func (cs Causes) Due(now time.Time) Causes {
	return cs.Where(func(c Cause) bool { return c.Admitted && c.Kind != CauseLaunchHook && !now.Before(c.From) })
}

// Deadline is the earliest of the forced ones, or zero.
func (cs Causes) Deadline(now time.Time) (deadline time.Time) {
	for _, c := range cs {
		if c.Admitted && c.Forced(now) {
			deadline = Earliest(deadline, c.Deadline)
		}
	}
	return deadline
}

// Forced reports whether there is a deadline.
func (cs Causes) Forced(now time.Time) bool { return !cs.Deadline(now).IsZero() }

// Terminate reports whether one wants the instance terminated.
func (cs Causes) Terminate() bool { return cs.Any(func(c Cause) bool { return c.Terminate }) }

// CordonOnly reports whether none wants the work moved.
func (cs Causes) CordonOnly() bool { return !cs.Any(func(c Cause) bool { return !c.CordonOnly }) }

// Demand returns the source that has to be asked whether the instance is busy, or nil.
func (cs Causes) Demand() *json.RawMessage {
	ordered, _ := cs.Latest(CauseFleet)
	return ordered.Demand
}

// Earliest returns the earlier of two times, of which a zero one is never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Ruling is what a stage found out about a cause.
type Ruling struct {
	// Cause is its ID.
	Cause      string `json:"cause"`
	Admit      bool   `json:"admit,omitempty"`
	CordonOnly bool   `json:"cordonOnly,omitempty"`
	// Close, if set, says why it no longer counts.
	Close    string    `json:"close,omitempty"`
	Deadline time.Time `json:"deadline,omitzero"`
	HookOver bool      `json:"hookOver,omitempty"`
}
