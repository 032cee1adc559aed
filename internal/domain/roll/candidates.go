package roll

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// This file says which instances a roll takes, in what order, and how many at a time.

const (
	// largestBatch is how many instances Auto Scaling launches in one call.
	largestBatch = 100
	// mostMembers keeps a roll's record well inside Temporal's limit on a payload.
	mostMembers = 5000
)

// candidate is an instance that has yet to be rolled.
type candidate struct {
	Member
	why string
	// sick is set if it does not serve, and suspect if a rollback has to take it.
	sick, suspect bool
}

// Idle reports whether a roll has nothing to do or to undo, so that nobody needs to know what serves.
func Idle(spec config.Roll, record Record, world World) bool {
	p := newPlanner(spec, record, world, nil)
	for name, group := range world.Groups {
		if _, tagged := TagOf(group.Group); tagged || p.surgeOf(name) != nil {
			return false
		}
	}
	return record.Batch == nil && len(world.Drains) == 0 && len(p.candidates()) == 0
}

// why says why a member has to be rolled, or is empty.
func (p *planner) why(m Member) string {
	began := cmp.Or(p.Pass.Began, p.Clock.Now)
	isOriginal := p.Pass.Began.IsZero() || !m.Launched.After(p.Pass.Newest)
	switch {
	case !m.Selected || m.Unlisted():
		return ""
	case !p.spec.InPlace() && p.outdated(m) != "":
		return p.outdated(m)
	case p.isSpare(m):
		return ""
	case p.spec.Which == config.WhichAll && isOriginal:
		return "is selected"
	case p.spec.OlderThan != 0 && began.Sub(m.Launched) > time.Duration(p.spec.OlderThan):
		return "is older than " + p.spec.OlderThan.String()
	}
	return ""
}

// candidates returns them in the order in which they are taken.
func (p *planner) candidates() (found []candidate) {
	patched := map[string]bool{}
	for _, id := range p.Pass.Patched {
		patched[id] = true
	}
	for _, m := range p.Members {
		if why := p.why(m); why != "" && !patched[m.ID] {
			sick := p.fault(m) != "" && !slices.Contains(p.OthersDrain, m.ID)
			found = append(found, candidate{Member: m, why: why, sick: sick})
		}
	}
	p.markSuspects(found)
	slices.SortFunc(found, func(a, b candidate) int {
		byPlace := 0
		if p.spec.Order == config.OrderZone {
			byPlace = cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(p.groupOf(a), p.groupOf(b)))
		}
		return cmp.Or(
			core.TrueFirst(a.suspect, b.suspect),
			core.TrueFirst(!a.protected(), !b.protected()), // A protected instance halts the roll, so all others come first.
			core.TrueFirst(a.sick, b.sick),
			byPlace, a.Launched.Compare(b.Launched), cmp.Compare(a.ID, b.ID),
		)
	})
	return found
}

// markSuspects marks the roll's own unproven replacements. It also marks the sick
// candidates of their groups, since no instance that serves is drained before those.
func (p *planner) markSuspects(candidates []candidate) {
	rollsBack := map[string]bool{}
	for _, c := range candidates {
		if slices.Contains(p.Pass.Unproven, c.ID) {
			rollsBack[p.groupOf(c)] = true
		}
	}
	for i, c := range candidates {
		isInTheWay := rollsBack[p.groupOf(c)] && c.sick && !c.protected()
		candidates[i].suspect = isInTheWay || slices.Contains(p.Pass.Unproven, c.ID)
	}
}

// suspectsRemain reports whether a rollback needs another batch.
func (p *planner) suspectsRemain() bool {
	return slices.ContainsFunc(p.candidates(), func(c candidate) bool { return c.suspect })
}

// groupOf is the group that all the instances of a candidate's batch have to be in. In place, there is none.
func (p *planner) groupOf(c candidate) string {
	if p.spec.InPlace() {
		return ""
	}
	return c.Group
}

// limits returns maxSurge and maxUnavailable for a group, or with "" for all the selected instances.
func (p *planner) limits(name string) (surge, unavailable int) {
	group := p.World.Groups[name]
	if group == nil {
		selected := slices.DeleteFunc(slices.Clone(p.Members), func(m Member) bool { return !m.Selected })
		return p.spec.Pace().Limits(len(selected))
	}
	surge, unavailable = p.spec.Pace().Limits(max(p.sizeOf(group), 1))
	// Such a group spreads each launch over all its zones.
	if zones := len(group.Zones); surge > 0 && !group.launchesByZone() {
		surge = max(surge/max(zones, 1), 1)
	}
	return surge, unavailable
}

// sizeOf is the size that a group's owner wants.
func (p *planner) sizeOf(group *Group) int {
	if surge := p.surgeOf(group.Name); surge != nil {
		return surge.Size
	}
	return group.Desired
}

// batches splits the candidates as the roll will, given how many it has rolled for the canary.
func (p *planner) batches(candidates []candidate, canaries int) (batches [][]candidate) {
	for len(candidates) > 0 {
		first := candidates[0]
		surge, unavailable := p.limits(p.groupOf(first))
		size := min(surge+unavailable, largestBatch)
		if left := *p.spec.Canary.Instances - canaries; left > 0 && !p.Pass.Canary.Passed && !first.suspect {
			size = min(size, left)
		}

		n := 1
		for n < min(size, len(candidates)) && p.goTogether(first, candidates[n]) {
			n++
		}
		batches, candidates = append(batches, candidates[:n]), candidates[n:]
		canaries += n
	}
	return batches
}

func (p *planner) goTogether(a, b candidate) bool {
	alike := p.groupOf(a) == p.groupOf(b) && a.sick == b.sick && a.suspect == b.suspect && a.protected() == b.protected()
	return alike && (a.Zone == b.Zone || p.spec.Order == config.OrderOldest)
}
