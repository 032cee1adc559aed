package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/model"
)

// Pool is a member with what was read of it. Instances, and their status checks, are read only where they matter.
type Pool struct {
	Member    model.Member
	Seen      model.Sighting
	Fleet     model.Fleet
	Instances []model.Instance
	// Listed is set once Instances are read, and Checked once their status checks are.
	Listed, Checked bool
	// Whole is set if the fleet has, at present, the capacity that is needed of it.
	Whole bool
}

// Grown reports whether a pool with an aim needs capacity that has yet to pass the gates.
func (p Pool) Grown() bool { return p.Seen.Aim.Needed.Exceeds(p.Member.Verified) }

// HasExcess reports whether a pool with an aim may have an instance to spare.
func (p Pool) HasExcess() bool {
	least, needed := 1.0, p.Seen.Aim.Needed
	if len(p.Fleet.Weights) > 0 {
		least = slices.MinFunc(p.Fleet.Weights, func(a, b model.Weight) int { return cmp.Compare(a.Units, b.Units) }).Units
	}
	return p.Fleet.Fulfilled.Spot-float64(needed.Spot)+slack >= least || p.Fleet.Fulfilled.OnDemand-float64(needed.OnDemand)+slack >= least
}

// size is what its budget is a share of.
func (p Pool) size() int { return max(p.Member.PoolSize, len(p.Instances)) }

func (p Pool) serving() bool  { return p.Seen.Standing == model.Serving }
func (p Pool) replaced() bool { return p.Seen.Standing == model.Retiring && p.Member.Replaced }

// settled reports whether EC2 has the target that is meant, and so will not undo a removal.
func (p Pool) settled() bool { return !p.Seen.Resizing && p.Seen.Target == p.Seen.Aim.Asked }

// Outlook is all that one survey has read of an operation's fleets.
type Outlook struct {
	Question model.FleetQuestion
	Now      time.Time
	// Capacity is wanted now.
	Capacity int
	// Reading is nil if the fleet has no demand source, or that gave nothing credible.
	Reading *model.DemandReading
	Trend   model.Trend
	// NextWindow is set while no maintenance window is open.
	NextWindow time.Time
	// Pools match the record's members. Wanted is the index of the one that runs the pinned request, or -1.
	Pools  []Pool
	Wanted int
	// FatesUnknown is set if the notices could not be read. What looks like surplus may then be a successor.
	FatesUnknown bool
}

// Rolls reports whether a rolling replacement is under way, or due.
func (o Outlook) Rolls() bool {
	return o.Question.Replace.Rolling() && !o.Question.Record.Destroying && (len(o.Pools) > 1 || o.Wanted < 0)
}

// limits are those of a rolling replacement, widened so that its heaviest instance fits through.
func (o Outlook) limits() (surge, unavailable int) {
	heaviest := 1.0
	for _, pool := range o.Pools {
		for _, instance := range pool.Instances {
			heaviest = max(heaviest, instance.Units)
		}
	}
	if surge, unavailable = o.Question.Replace.Limits(o.Capacity); surge == 0 {
		return 0, max(unavailable, roundUp(heaviest))
	}
	return max(surge, roundUp(heaviest)), unavailable
}

// outgoing is the capacity that is left in the fleets that have been replaced.
func (o Outlook) outgoing() (units float64) {
	for _, pool := range o.Pools {
		if pool.replaced() {
			units += unitsOf(pool.Instances, anyInstance).Total()
		}
	}
	return units
}

// busy reports whether an instance may have work in hand. While demand is not known, every one may.
func (o Outlook) busy(instance model.Instance) bool {
	return o.Question.Demand != nil && (o.Reading == nil || busy(*o.Reading, instance.ID, o.Question.Drain.Graceful))
}

// idle reports whether an instance has had no work for long enough to be picked as surplus.
func (o Outlook) idle(instance model.Instance) bool {
	_, lately := o.Trend.Busy[instance.ID]
	return !lately && !o.busy(instance)
}

// Size is the fleet's row in the table of all groups, but for its drains.
func (o Outlook) Size() model.FleetSize {
	size, ready := model.FleetSize{Sizing: model.SizedByHand, Target: o.Capacity}, 0.0
	if o.Reading != nil {
		size.Sizing, size.Demand = model.SizedByDemand, o.Reading.Work
	} else if o.Question.Demand != nil {
		size.Sizing = model.SizeHeld
	}
	for i, pool := range o.Pools {
		switch {
		case pool.Checked:
			ready += unitsOf(pool.Instances, dependable).Total()
		case pool.replaced():
			ready += unitsOf(pool.Instances, anyInstance).Total()
		case !pool.serving():
		case i == o.Wanted && pool.Grown():
			ready += min(pool.Fleet.Fulfilled.Total(), float64(pool.Member.Verified.Total()))
		default:
			ready += pool.Fleet.Fulfilled.Total()
		}
	}
	size.Ready = int(ready + slack)
	return size
}

// Remembered is the trend to keep. Who was busy is left out while nothing could be picked,
// since the capacity that was asked for then holds the size for as long.
func (o Outlook) Remembered() model.Trend {
	trend := o.Trend
	oversized := len(trend.Peaks) > 0 && trend.Peaks[len(trend.Peaks)-1].Capacity < o.Capacity || len(o.Pools) > 1 ||
		slices.ContainsFunc(o.Pools, func(p Pool) bool { return p.Seen.Aim != nil && p.HasExcess() })
	if !oversized {
		trend.Busy = nil
	}
	return trend
}
