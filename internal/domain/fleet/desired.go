package fleet

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/observed"
)

// SetDesired says what size the wanted fleet should have, and those that it is to replace.
// If the wanted fleet does not exist yet, it returns the size at which to launch it.
func (v View) SetDesired() (newFleet *DesiredCapacity) {
	if v.Input.Record.Destroying {
		return nil
	}
	// A replacement that was overtaken leaves several old fleets. Each keeps only what those before it leave to do.
	covered := int(v.outgoing() + observed.Slack)
	first := true
	for _, member := range v.Members {
		if member == v.Wanted || !member.serving() || member.State() == MemberCandidate {
			continue
		}
		desired := v.desiredOfOld(member, first, covered)
		member.Seen.Desired = &desired
		covered += desired.Needed.Total()
		first = false
	}
	if v.hasSuccessor() {
		v.Wanted.Seen.Desired = new(v.desiredOfWanted())
		return nil
	}
	target := v.Input.Request.Split(v.room(v.Wanted))
	return new(DesiredAt(target))
}

func (v View) hasSuccessor() bool { return v.Wanted != nil && v.Wanted.serving() }

// beside is how much capacity the other pools take up.
func (v View) beside(one *MemberView) int {
	var units float64
	for _, member := range v.Members {
		listed := unitsOf(member.Instances, anyInstance).Total()
		switch {
		case member == one:
		case member.serving():
			units += max(listed, member.Fleet.Fulfilled.Total(), float64(member.Fleet.Target.Total()))
		case member.Seen.Condition == Unconfirmed:
			units += float64(max(2*v.Capacity, member.Desired.Asked.Total())) // Not to know leaves no room.
		case len(member.Instances) == 0:
			units += member.Fleet.Fulfilled.Total() // Even those that have gone are listed for a while.
		default:
			units += listed
		}
	}
	return roundUp(units)
}

// room is how much of the capacity one pool may have.
func (v View) room(one *MemberView) int {
	if !v.Rolls() {
		return v.Capacity
	}
	surge, _ := v.limits()
	return min(max(v.Capacity+surge-v.beside(one), 0), v.Capacity)
}

// grownShare never gives back what it once had room for, since a lagging read may show less.
func (v View) grownShare(one *MemberView) int {
	return min(max(one.Desired.Share.Total(), v.room(one)), v.Capacity)
}

func (v View) desiredOfWanted() DesiredCapacity {
	wanted, split := v.Wanted, v.Input.Request.Split
	desired := DesiredAt(split(v.grownShare(wanted)))
	if wanted.State() == MemberCandidate {
		// It is judged by its first part. Neither room that comes slowly, nor a burst that EC2 cannot fill, is its fault.
		first := min(desired.Share.Total(), cmp.Or(wanted.Desired.Needed.Total(), v.Capacity))
		if v.Input.Demand != nil {
			first = min(first, max(v.beside(wanted), 1))
		}
		desired.Needed = split(first)
	}
	return v.withSpotTrouble(wanted, desired, true)
}

// desiredOfOld leaves a fleet that is to be replaced at its size, unless that cannot wait for the replacement.
// Only the first of them may grow. Covered is the capacity that others see to.
func (v View) desiredOfOld(old *MemberView, first bool, covered int) DesiredCapacity {
	followsCapacity := v.Input.Demand != nil || !v.NextWindow.IsZero() || v.Capacity == 0
	makesRoom := v.Rolls() && v.hasSuccessor()
	share := old.Desired.Share
	switch {
	case followsCapacity && first && !v.hasSuccessor():
		share = resized(old.Fleet, share, v.grownShare(old))
	case followsCapacity || makesRoom:
		share = resized(old.Fleet, share, min(share.Total(), v.Capacity))
	}
	desired := DesiredAt(share)
	if makesRoom {
		kept := max(v.Capacity-covered-v.roomToMake(), 0)
		desired.Needed = resized(old.Fleet, share, min(share.Total(), kept))
		desired.Asked = desired.Needed
	}
	mayFallBack := !v.hasSuccessor() && old.Fleet.Templated
	return v.withSpotTrouble(old, desired, mayFallBack)
}

// roomToMake is how far below the capacity the old fleets go in a rolling replacement.
func (v View) roomToMake() int {
	surge, unavailable := v.limits()
	switch {
	case surge > 0:
		return 0
	case v.NextWindow.IsZero():
		return unavailable
	}
	// The window has closed, so the new fleet keeps the room that it has, and gets no more.
	return v.Wanted.Desired.Share.Total()
}

// resized keeps to a fleet's own markets, which the present request may part otherwise.
func resized(fleet observed.Fleet, share observed.Target, total int) observed.Target {
	if fleet.OnDemandByDefault {
		return observed.Target{Spot: min(share.Spot, total), OnDemand: total - min(share.Spot, total)}
	}
	return observed.Target{Spot: total - min(share.OnDemand, total), OnDemand: min(share.OnDemand, total)}
}

// withSpotTrouble adds to a desired capacity what makes up for spot capacity that is missing, or about to be.
func (v View) withSpotTrouble(member *MemberView, desired DesiredCapacity, mayFallBack bool) DesiredCapacity {
	spot := desired.Asked.Spot
	have, leaving := member.spotThatStays()
	// The target comes down again once the successors are there, so that EC2 does not replace the warned once more.
	if have.Spot+observed.Slack < float64(spot) {
		desired.Asked.Spot += roundUp(leaving)
	}

	last := member.Desired
	if reaches(have, last.ShortOf) {
		last.ShortSince = time.Time{} // What it lacks now, it has only just been asked for.
	}
	// EC2 is still asked for all the spot, and so the fallback shrinks by itself as that comes.
	if policy := v.Input.Fallback; policy != nil {
		missing := max(roundUp(float64(spot)-have.Spot), 0)
		most := min(missing, policy.Max)
		desired.Fallback = min(last.Fallback, most)
		overdue := !last.ShortSince.IsZero() && v.Now.Sub(last.ShortSince) >= time.Duration(policy.After)
		if mayFallBack && overdue && most > desired.Fallback && member.Fleet.Target.Spot >= spot {
			desired.Fallback = most
			last.ShortSince = time.Time{}
		}
	}
	moved := min(desired.Fallback, desired.Needed.Spot)
	desired.Needed.Spot -= moved
	desired.Needed.OnDemand += moved
	desired.Asked.OnDemand += desired.Fallback

	switch {
	case reaches(have, desired.Needed):
	case last.ShortSince.IsZero():
		desired.ShortSince, desired.ShortOf = v.Now, desired.Needed
	default:
		desired.ShortSince, desired.ShortOf = last.ShortSince, last.ShortOf.Within(desired.Needed)
	}
	return desired
}

// spotThatStays returns a member's capacity without the spot instances that need a successor, and their units.
func (m MemberView) spotThatStays() (have observed.Capacity[float64], leaving float64) {
	// A fleet that rebalances launches the successor to an instance at risk by itself.
	leaves := func(i observed.Instance) bool {
		return i.Risk == observed.Warned || i.Risk == observed.AtRisk && !m.Fleet.Rebalances
	}
	have = m.Fleet.Fulfilled
	if !slices.ContainsFunc(m.Instances, leaves) {
		return have, 0
	}
	have.Spot = unitsOf(m.Instances, func(i observed.Instance) bool { return !leaves(i) }).Spot
	return have, unitsOf(m.Instances, leaves).Spot
}

// DesiredCapacity is the size that one of an operation's fleets should have just now.
type DesiredCapacity struct {
	// Share is its part of the capacity: all of it, except in a replacement.
	Share observed.Target `json:"share"`
	// Needed has to be there and working. Asked is the target for EC2, which also
	// has the spot that on-demand stands in for, and the successors of warned instances.
	Needed observed.Target `json:"needed"`
	Asked  observed.Target `json:"asked"`
	// Fallback is how much on-demand capacity stands in for spot.
	Fallback int `json:"fallback,omitempty"`
	// ShortSince is since when it has lacked some of ShortOf, which is what was needed then.
	ShortSince time.Time       `json:"shortSince,omitzero"`
	ShortOf    observed.Target `json:"shortOf,omitzero"`
}

// DesiredAt is the desired capacity of a fleet that has no trouble.
func DesiredAt(target observed.Target) DesiredCapacity {
	return DesiredCapacity{Share: target, Needed: target, Asked: target}
}
