package drain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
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
	// NoticeOutlasted is how long an instance may outlive its deadline before the notice counts as void.
	NoticeOutlasted = 15 * time.Minute
	// Haste is how near its deadline a drain stops taking things in turn.
	Haste = 10 * time.Minute
	// LongestHook is the most that Auto Scaling waits for any lifecycle hook.
	LongestHook = 48 * time.Hour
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
	// Fleet belongs to CauseFleet. Revision changes with the terms that a fleet or a roll gives.
	Fleet    *observed.FleetRef `json:"fleet,omitempty"`
	Revision string             `json:"revision,omitempty"`
	// Spare is the instance's units, if it goes only because its fleet can do without them.
	Spare float64 `json:"spare,omitempty"`
	// Demand, if a fleet has set it, must not show the instance as busy.
	Demand *config.DemandSource `json:"demand,omitempty"`
	// Policy is what a request overrides of its pool's.
	Policy config.DrainPolicy `json:"policy,omitzero"`
	// Stranded goes with a Deploy's request to replace a host.
	Stranded *Stranded `json:"stranded,omitempty"`
	Hook     Hook      `json:"hook,omitzero"`
	// Requester stands behind the operation that ordered it.
	Requester core.Requester `json:"requester,omitzero"`
	// Operation is the id of the roll or the deploy that made the request, and Exit how a roll has the instance leave its group.
	Operation string `json:"operation,omitempty"`
	Exit      *Exit  `json:"exit,omitempty"`

	// Admitted is set once the instance is known to be ours to drain for it.
	Admitted bool      `json:"admitted,omitempty"`
	Closed   time.Time `json:"closed,omitzero"`
	Outcome  Outcome   `json:"outcome,omitempty"`
	// Why says how it came to be withdrawn.
	Why string `json:"why,omitempty"`
	// Halt is set while the cause waits for a person. It then asks for nothing.
	Halt *Halt `json:"halt,omitempty"`
}

// Halt is why a cause stands still.
type Halt struct {
	Verdict core.Verdict `json:"verdict"`
	Step    Key          `json:"step,omitzero"`
	Since   time.Time    `json:"since"`
	// Begun is set if the instance had been touched by then.
	Begun bool `json:"begun,omitempty"`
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

// HookCause is the cause that a lifecycle action gives.
func HookCause(launching bool, name string, hook Hook, at time.Time) Cause {
	if launching {
		return Cause{Kind: CauseLaunchHook, Key: name, At: at, Hook: hook}
	}
	return Cause{Kind: CauseTerminateHook, Key: name, At: at, Hook: hook, Deadline: at.Add(LongestHook)}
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

// Urgent reports whether its deadline is near.
func (c Cause) Urgent(now time.Time) bool {
	return c.Forced(now) && !now.Before(c.Deadline.Add(-Haste))
}

// HookWaits reports whether Auto Scaling waits for our word on it.
func (c Cause) HookWaits() bool { return c.Hook.Group != "" && c.Hook.Over.IsZero() }

// NeedsHeartbeats reports whether its hook should be kept waiting. A launch that takes too long gets its hook's default.
func (c Cause) NeedsHeartbeats(policy config.DrainPolicy, now time.Time) bool {
	overdue := c.Kind == CauseLaunchHook && !now.Before(c.At.Add(time.Duration(policy.Timeout)))
	return c.Admitted && c.HookWaits() && !overdue
}

// IsWarning reports whether it is AWS's two minutes' notice.
func (c Cause) IsWarning() bool { return c.Kind == CauseSpot || c.Kind == CauseReservation }

func (c Cause) isAdmitted() bool { return c.Admitted }
func (c Cause) isHalted() bool   { return c.Halt != nil }

func (c Cause) String() string {
	switch c.Kind {
	case CauseFleet:
		return "its removal from " + c.Key
	case CauseRequest:
		return cmp.Or(c.Detail, "a Drain operation")
	case CauseSpot:
		return "a spot interruption"
	case CauseReservation:
		return "the end of its capacity reservation"
	case CauseStateChange:
		return "its change to " + c.Detail
	case CauseRebalance:
		return "a rebalance recommendation"
	case CauseMaintenance:
		return "the maintenance " + c.Detail
	case CauseTerminateHook, CauseLaunchHook:
		return "the lifecycle hook " + c.Key + " of " + c.Hook.Group
	default:
		return "a drain that was lost"
	}
}

// Causes are those of one instance.
type Causes []Cause

// Where returns the causes that pass a test. They are for reading only: if all pass, as in a storm, nothing is copied.
func (cs Causes) Where(keep func(Cause) bool) (kept Causes) {
	if len(cs) > 0 && cs.All(keep) {
		return slices.Clip(cs)
	}
	for _, c := range cs {
		if keep(c) {
			kept = append(kept, c)
		}
	}
	return kept
}

// Any reports whether some cause passes a test.
func (cs Causes) Any(test func(Cause) bool) bool { return slices.ContainsFunc(cs, test) }

// All reports whether every cause does.
func (cs Causes) All(test func(Cause) bool) bool {
	return !cs.Any(func(c Cause) bool { return !test(c) })
}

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
	return cs.Where(func(c Cause) bool {
		return c.Admitted && c.Halt == nil && c.Kind != CauseLaunchHook && !now.Before(c.From)
	})
}

// WaitingHooks returns the admitted hooks of one kind for which Auto Scaling waits.
func (cs Causes) WaitingHooks(kind CauseKind) Causes {
	return cs.Where(func(c Cause) bool { return c.Kind == kind && c.Admitted && c.HookWaits() })
}

// Urgent reports whether a deadline is near. That holds before its cause is admitted too.
func (cs Causes) Urgent(now time.Time) bool {
	return cs.Any(func(c Cause) bool { return c.Urgent(now) })
}

// Deadline is the earliest of the forced ones, or zero.
func (cs Causes) Deadline(now time.Time) (deadline time.Time) {
	for _, c := range cs {
		if c.Admitted && c.Forced(now) {
			deadline = core.Earliest(deadline, c.Deadline)
		}
	}
	return deadline
}

// Forced reports whether there is a deadline.
func (cs Causes) Forced(now time.Time) bool { return !cs.Deadline(now).IsZero() }

// Terminate reports whether one wants the instance terminated.
func (cs Causes) Terminate() bool { return cs.Any(func(c Cause) bool { return c.Terminate }) }

// CordonOnly reports whether none wants the work moved.
func (cs Causes) CordonOnly() bool { return cs.All(func(c Cause) bool { return c.CordonOnly }) }

// Demand returns the source that has to be asked whether the instance is busy, or nil.
func (cs Causes) Demand() *config.DemandSource {
	ordered, _ := cs.Latest(CauseFleet)
	return ordered.Demand
}

func (cs Causes) String() string {
	words := make([]string, len(cs))
	for i, c := range cs {
		words[i] = c.String()
	}
	return core.Some(slices.Compact(words))
}

// Updated returns the causes that an admission leaves open, or why it has closed the last of them.
func (cs Causes) Updated(updates []Update) (open Causes, why string) {
	for _, c := range cs {
		i := slices.IndexFunc(updates, func(update Update) bool { return update.Cause == c.ID() })
		switch {
		case i < 0:
		case updates[i].Close != "":
			why = updates[i].Close
			continue
		default:
			c.Admitted, c.CordonOnly = updates[i].Admit, updates[i].CordonOnly
		}
		open = append(open, c)
	}
	if len(open) > 0 {
		return open, ""
	}
	return nil, why
}

// Request is the cause that a Drain spec gives.
func Request(spec config.Drain, token string, now time.Time) Cause {
	return Cause{Kind: CauseRequest, Key: token, At: now, Terminate: spec.Then == config.ThenTerminate, Policy: spec.Drain}
}

// Leftover is the cause that a node's mark gives, if the mark is ours. Whoever
// can annotate a node can write one, so it never asks for a termination.
func Leftover(mark observed.NodeMark, owner string) (cause Cause, ours bool) {
	cause = Cause{Kind: CauseLeftover, Key: "taint", At: mark.Since, Deadline: mark.Deadline}
	if !mark.Deadline.IsZero() {
		cause.Until = mark.Deadline.Add(NoticeOutlasted)
	}
	return cause, mark.Owner == owner && config.IsRegion(mark.Region) && config.IsInstanceID(mark.InstanceID)
}

// Outcome is how a cause ended.
type Outcome string

const (
	// DrainTerminated is an instance that the drain terminated.
	DrainTerminated Outcome = "Terminated"
	// DrainEnded is one that stopped or went by another hand.
	DrainEnded Outcome = "Ended"
	// DrainEmptied is one that had nothing to take out of service.
	DrainEmptied Outcome = "Emptied"
	// DrainWithdrawn is a cause that was taken back, or did not hold.
	DrainWithdrawn Outcome = "Withdrawn"
)
