package fleet

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// MemberView is a member with what was read of it. Instances, and their status checks, are read only where they matter.
type MemberView struct {
	Member
	Seen      Observed
	Fleet     observed.Fleet
	Instances []observed.Instance
	// Listed is set once Instances are read, and Checked once their status checks are.
	Listed, Checked bool
	// Whole is set if the fleet has, at present, the capacity that is needed of it.
	Whole bool
	// JustResized is set until reads must show every instance that the fleet had when its target was last set.
	JustResized bool
}

// Grown reports whether a pool with a desired capacity needs capacity that has yet to pass the gates.
func (m MemberView) Grown() bool { return m.Seen.Desired.Needed.Exceeds(m.Verified) }

// HasExcess reports whether a member with a desired capacity may have an instance to spare.
func (m MemberView) HasExcess() bool {
	lightest := 1.0
	if len(m.Fleet.Weights) > 0 {
		byUnits := func(a, b observed.Weight) int { return cmp.Compare(a.Units, b.Units) }
		lightest = slices.MinFunc(m.Fleet.Weights, byUnits).Units
	}
	have, needed := m.Fleet.Fulfilled, m.Seen.Desired.Needed
	excess := max(have.Spot-float64(needed.Spot), have.OnDemand-float64(needed.OnDemand))
	return excess+observed.Slack >= lightest
}

// size is what its budget is a share of.
func (m MemberView) size() int { return max(m.PoolSize, len(m.Instances)) }

func (m MemberView) serving() bool  { return m.Seen.Condition == Serving }
func (m MemberView) replaced() bool { return m.Seen.Condition == Retiring && m.HasSuccessor() }

// settled reports whether EC2 has the target that is meant, and so will not undo a removal.
func (m MemberView) settled() bool { return !m.Seen.Resizing && m.Seen.Target == m.Seen.Desired.Asked }

// View is all that one observation has read of an operation's fleets.
type View struct {
	Input ObserveRequest
	Now   time.Time
	// Capacity is wanted now.
	Capacity int
	// Reading is nil if the fleet has no demand source, or that gave nothing credible.
	Reading *observed.DemandReading
	Trend   Trend
	// NextWindow is set while no maintenance window is open.
	NextWindow time.Time
	Members    []*MemberView
	// Wanted is the one of Members that runs the resolved request, or nil.
	Wanted *MemberView
	// Checks is the verdict on the spec's checks, or nil if they were not due.
	Checks *core.Verdict
	// RisksUnknown is set if the notices could not be read. What looks like surplus may then be a successor.
	RisksUnknown bool
}

// Predecessors returns the members whose work the wanted one is taking over.
func (v View) Predecessors() (members []*MemberView) {
	for _, member := range v.Members {
		state := member.State()
		if member != v.Wanted && state != MemberCandidate && state != MemberCancelled {
			members = append(members, member)
		}
	}
	return members
}

// without returns a copy of the view that lacks some instances.
func (v View) without(gone func(observed.Instance) bool) View {
	members, wanted := v.Members, v.Wanted
	v.Members = nil
	for _, member := range members {
		copied := *member
		copied.Instances = slices.DeleteFunc(slices.Clone(member.Instances), gone)
		v.Members = append(v.Members, &copied)
		if member == wanted {
			v.Wanted = &copied
		}
	}
	return v
}

// Rolls reports whether a rolling replacement is under way, or due.
func (v View) Rolls() bool {
	return v.Input.Replace.Rolling() && !v.Input.Record.Destroying && (len(v.Members) > 1 || v.Wanted == nil)
}

// limits are those of a rolling replacement, widened so that its heaviest instance fits through.
func (v View) limits() (surge, unavailable int) {
	heaviest := 1.0
	for _, member := range v.Members {
		for _, instance := range member.Instances {
			heaviest = max(heaviest, instance.Units)
		}
	}
	surge, unavailable = v.Input.Replace.Limits(v.Capacity)
	if surge == 0 {
		return 0, max(unavailable, roundUp(heaviest))
	}
	return max(surge, roundUp(heaviest)), unavailable
}

// outgoing is the capacity that is left in the fleets that have been replaced.
func (v View) outgoing() (units float64) {
	for _, member := range v.Members {
		if member.replaced() {
			units += unitsOf(member.Instances, anyInstance).Total()
		}
	}
	return units
}

// busy reports whether an instance may have work in hand. While demand is not known, every one may.
func (v View) busy(instance observed.Instance) bool {
	return v.Input.Demand != nil && (v.Reading == nil || observed.Busy(*v.Reading, instance.ID, v.Input.Drain.Graceful))
}

// idle reports whether an instance has had no work for long enough to be picked as surplus.
func (v View) idle(instance observed.Instance) bool {
	_, lately := v.Trend.Busy[instance.ID]
	return !lately && !v.busy(instance)
}

// Size is the fleet's row in the table of all groups, but for its drains.
func (v View) Size() core.FleetSize {
	size, ready := core.FleetSize{Sizing: core.SizedByHand, Target: v.Capacity}, 0.0
	if v.Reading != nil {
		size.Sizing, size.Demand = core.SizedByDemand, v.Reading.Work
	} else if v.Input.Demand != nil {
		size.Sizing = core.SizeHeld
	}
	for _, member := range v.Members {
		switch {
		case member.Checked:
			ready += unitsOf(member.Instances, dependable).Total()
		case member.replaced():
			ready += unitsOf(member.Instances, anyInstance).Total()
		case !member.serving():
		case member == v.Wanted && member.Grown():
			ready += min(member.Fleet.Fulfilled.Total(), float64(member.Verified.Total()))
		default:
			ready += member.Fleet.Fulfilled.Total()
		}
	}
	size.Ready = int(ready + observed.Slack)
	return size
}

// Remembered is the trend to keep. Who was busy is left out while nothing could be picked,
// since the capacity that was asked for then holds the size for as long.
func (v View) Remembered() Trend {
	trend := v.Trend
	shrinking := len(trend.Peaks) > 0 && trend.Peaks[len(trend.Peaks)-1].Capacity < v.Capacity
	replacing := len(v.Members) > 1
	hasExcess := slices.ContainsFunc(v.Members, func(m *MemberView) bool { return m.Seen.Desired != nil && m.HasExcess() })
	if !shrinking && !replacing && !hasExcess {
		trend.Busy = nil
	}
	return trend
}
