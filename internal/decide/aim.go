package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/model"
)

// TakeAim says what size the wanted fleet should have, and those that it is to replace.
// It returns the aim with which to launch the first, or nil if that is not due.
func (o Outlook) TakeAim() (newcomer *model.Aim) {
	if o.Question.Record.Destroying {
		return nil
	}
	// A replacement that was overtaken leaves several. Each keeps only what those before it leave it to do.
	done, first := int(o.outgoing()+slack), true
	for i, pool := range o.Pools {
		if i != o.Wanted && pool.serving() && !pool.Member.Trial {
			aim := o.aimOfElder(i, first, done)
			o.Pools[i].Seen.Aim, done, first = &aim, done+aim.Needed.Total(), false
		}
	}
	if o.hasSuccessor() {
		o.Pools[o.Wanted].Seen.Aim = new(o.aimOfWanted())
		return nil
	}
	return new(model.AimAt(o.Question.Request.Split(o.room(o.Wanted))))
}

func (o Outlook) hasSuccessor() bool { return o.Wanted >= 0 && o.Pools[o.Wanted].serving() }

// beside is how much capacity the other pools take up.
func (o Outlook) beside(i int) int {
	var units float64
	for j, pool := range o.Pools {
		listed := unitsOf(pool.Instances, anyInstance).Total()
		switch {
		case j == i:
		case pool.serving():
			units += max(listed, pool.Fleet.Fulfilled.Total(), float64(pool.Fleet.Target.Total()))
		case pool.Seen.Standing == model.Unconfirmed:
			units += float64(max(2*o.Capacity, pool.Member.Aim.Asked.Total())) // Not to know leaves no room.
		case len(pool.Instances) == 0:
			units += pool.Fleet.Fulfilled.Total() // Even those that have gone are listed for a while.
		default:
			units += listed
		}
	}
	return roundUp(units)
}

// room is how much of the capacity one pool may have.
func (o Outlook) room(i int) int {
	if !o.Rolls() {
		return o.Capacity
	}
	surge, _ := o.limits()
	return min(max(o.Capacity+surge-o.beside(i), 0), o.Capacity)
}

// grownShare never gives back what it once had room for, since a lagging read may show less.
func (o Outlook) grownShare(i int) int {
	return min(max(o.Pools[i].Member.Aim.Share.Total(), o.room(i)), o.Capacity)
}

func (o Outlook) aimOfWanted() model.Aim {
	pool, split := o.Pools[o.Wanted], o.Question.Request.Split
	aim := model.AimAt(split(o.grownShare(o.Wanted)))
	if pool.Member.Trial {
		// It is judged by its first part. Neither room that comes slowly, nor a burst that EC2 cannot fill, is its fault.
		first := min(aim.Share.Total(), cmp.Or(pool.Member.Aim.Needed.Total(), o.Capacity))
		if o.Question.Demand != nil {
			first = min(first, max(o.beside(o.Wanted), 1))
		}
		aim.Needed = split(first)
	}
	return o.troubled(pool, aim, true)
}

// aimOfElder leaves a fleet that is to be replaced at its size, unless that cannot wait for the replacement.
// Only the first of them may grow. Done is the capacity that others see to.
func (o Outlook) aimOfElder(i int, first bool, done int) model.Aim {
	pool := o.Pools[i]
	follows, gives := o.Question.Demand != nil || !o.NextWindow.IsZero() || o.Capacity == 0, o.Rolls() && o.hasSuccessor()
	share := pool.Member.Aim.Share
	switch {
	case follows && first && !o.hasSuccessor():
		share = resized(pool.Fleet, share, o.grownShare(i))
	case follows || gives:
		share = resized(pool.Fleet, share, min(share.Total(), o.Capacity))
	}
	aim := model.AimAt(share)
	if gives {
		kept := o.Capacity - done
		switch surge, unavailable := o.limits(); {
		case surge > 0:
		case o.NextWindow.IsZero():
			kept -= unavailable
		default:
			kept -= o.Pools[o.Wanted].Member.Aim.Share.Total()
		}
		aim.Needed = resized(pool.Fleet, share, min(share.Total(), max(kept, 0)))
		aim.Asked = aim.Needed
	}
	return o.troubled(pool, aim, !o.hasSuccessor() && pool.Fleet.Templated)
}

// resized keeps to a fleet's own markets, which the present request may part otherwise.
func resized(fleet model.Fleet, share model.Target, total int) model.Target {
	if fleet.OnDemandByDefault {
		return model.Target{Spot: min(share.Spot, total), OnDemand: total - min(share.Spot, total)}
	}
	return model.Target{Spot: total - min(share.OnDemand, total), OnDemand: min(share.OnDemand, total)}
}

// troubled adds to an aim what makes up for spot capacity that is missing, or about to be.
func (o Outlook) troubled(pool Pool, aim model.Aim, mayFallBack bool) model.Aim {
	doomed := func(i model.Instance) bool { return i.Fate == model.Warned || i.Fate == model.AtRisk }
	have, spot := pool.Fleet.Fulfilled, aim.Asked.Spot
	if slices.ContainsFunc(pool.Instances, doomed) {
		// The target comes down again once the successors are there, so that EC2 does not replace the doomed once more.
		have.Spot = unitsOf(pool.Instances, func(i model.Instance) bool { return !doomed(i) }).Spot
		if have.Spot+slack < float64(spot) {
			aim.Asked.Spot += roundUp(unitsOf(pool.Instances, doomed).Spot)
		}
	}

	// EC2 is still asked for all the spot, and so the fallback shrinks by itself as that comes.
	last, missing := pool.Member.Aim, max(roundUp(float64(spot)-have.Spot), 0)
	if reaches(have, last.ShortOf) {
		last.ShortSince = time.Time{} // What it lacks now, it has only just been asked for.
	}
	if policy := o.Question.Fallback; policy != nil {
		aim.Fallback = min(last.Fallback, missing, policy.Max)
		overdue := !last.ShortSince.IsZero() && o.Now.Sub(last.ShortSince) >= time.Duration(policy.After)
		if more := min(missing, policy.Max); mayFallBack && overdue && more > aim.Fallback && pool.Fleet.Target.Spot >= spot {
			aim.Fallback, last.ShortSince = more, time.Time{}
		}
	}
	moved := min(aim.Fallback, aim.Needed.Spot)
	aim.Needed = model.Target{Spot: aim.Needed.Spot - moved, OnDemand: aim.Needed.OnDemand + moved}
	if aim.Asked.OnDemand += aim.Fallback; !reaches(have, aim.Needed) {
		if aim.ShortSince, aim.ShortOf = last.ShortSince, last.ShortOf.Within(aim.Needed); last.ShortSince.IsZero() {
			aim.ShortSince, aim.ShortOf = o.Now, aim.Needed
		}
	}
	return aim
}
