package roll

import (
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// mostSetbacks is how often a batch may lose its replacements to somebody else's scaling.
const mostSetbacks = 3

// replace launches a batch's replacements, waits until they serve, and has the old instances drained.
func (p *planner) replace() *Step {
	p.forgetGone()
	p.forgetLostSuccessors()
	draining := p.followRemovals()
	if draining != nil && draining.Verdict.State != core.Pending {
		return draining // It is an order, or a halt.
	}
	if len(p.Batch.in(Waiting)) == 0 {
		return draining
	}

	if step := firstOf(p.confirmSizes, p.findSuccessors, p.awaitSuccessors, p.awaitTurn); step != nil {
		return step
	}
	p.requestDrains()
	return p.followRemovals()
}

// forgetLostSuccessors puts an instance back in service if its successor has gone before it.
func (p *planner) forgetLostSuccessors() {
	surge := p.surgeOf(p.Batch.Group)
	for _, item := range p.Batch.in(Waiting, Draining) {
		_, report := p.request(item)
		if !item.Surged || report.Committed || !p.isMember(item.ID) {
			continue
		}
		if item.Successor != "" && !p.isMember(item.Successor) && p.Clock.Shows(surge.ChangedAt) {
			p.note(core.EventNoticed, nil, "%s, which was to replace %s, has gone", item.Successor, item.ID)
			item.Successor = ""
		}
		if item.Successor == "" && item.Stage == Draining {
			item.Stage = Returning
		}
	}
}

// findSuccessors gives each instance a spare in its own zone, and launches those that are lacking.
func (p *planner) findSuccessors() *Step {
	var lacking []*Item
	for _, item := range p.Batch.in(Waiting) {
		if item.Surged && item.Successor == "" {
			item.Successor = p.freeSpare(p.zoneFor(item))
		}
		if item.Surged && item.Successor == "" {
			lacking = append(lacking, item)
		}
	}
	if len(lacking) == 0 {
		return nil
	}

	group, known := p.World.Groups[p.Batch.Group], p.Group(p.Batch.Group)
	surge := known.Surge
	switch {
	case p.Hold != nil:
		return p.awaitWindow()
	case p.Pass.Setbacks >= mostSetbacks:
		verdict := core.Blockedf(GroupContested, "something has lowered the desired capacity of %s after each of %d launches", group.Name, p.Pass.Setbacks)
		return p.await(stepLaunch, verdict.WithRemedy("Stop whatever keeps setting it."))
	case len(surge.Spares) < surge.surplus() || slices.ContainsFunc(surge.Spares, func(id string) bool { return !p.isMember(id) }):
		return p.awaitLaunches(group)
	case surge.Failure != nil && !p.Clock.Shows(surge.ChangedAt):
		return p.await(stepLaunch, *surge.Failure)
	case !group.launchesByZone() && surge.surplus() >= p.mostSpares(group):
		return p.takeStrays(lacking)
	}
	return p.launch(known, group, lacking)
}

// zoneFor is the instance's own zone, or "" for any if its group no longer uses that.
func (p *planner) zoneFor(item *Item) string {
	if slices.Contains(p.World.Groups[p.Batch.Group].Zones, item.Zone) {
		return item.Zone
	}
	return ""
}

// freeSpare returns one in a zone, or with "" in any, that replaces no other instance.
func (p *planner) freeSpare(zone string) string {
	for _, id := range p.surgeOf(p.Batch.Group).Spares {
		if m, is := p.members[id]; is && !p.succeeds(id) && (zone == "" || m.Zone == zone) {
			return id
		}
	}
	return ""
}

func (p *planner) awaitLaunches(group *Group) *Step {
	verdict := core.Pendingf(core.CapacityPending, "%s has not launched the replacements yet", group.Name)
	if group.LaunchFailure != "" {
		verdict = launchFailure(group.Name, group.LaunchFailure)
	}
	return p.await(stepLaunch, verdict)
}

func launchFailure(group, why string) core.Verdict {
	verdict := core.Pendingf(LaunchFailed, "%s cannot launch a replacement: %s", group, core.Clip(core.OneLine(why), longestQuote))
	return verdict.WithRemedy("Fix the group or its launch template, and apply the spec again.")
}

// LaunchFailure judges the error with which Auto Scaling answered a launch. Only a shortage may pass by itself.
func LaunchFailure(group, code, message string) *core.Verdict {
	verdict := launchFailure(group, code+": "+message)
	shortages := []string{"Capacity", "Insufficient", "SpotMaxPriceTooLow", "InternalError", "Unavailable"}
	if !slices.ContainsFunc(shortages, func(word string) bool { return strings.Contains(code, word) }) {
		verdict.State = core.Blocked
	}
	return &verdict
}

// mostSpares bounds a group that chooses its own zones. It launches in the emptiest, so twice round reaches any that it will.
func (p *planner) mostSpares(group *Group) int {
	surge, _ := p.limits(group.Name)
	return (surge + 1) * max(len(group.Zones), 1)
}

// takeStrays settles for successors in other zones, unless that would leave pods with no node near their volumes.
func (p *planner) takeStrays(lacking []*Item) *Step {
	for _, item := range lacking {
		stays := func(m Member) bool { return m.Zone == item.Zone && !p.inBatch(m.ID) && p.fault(m) == "" }
		if !slices.ContainsFunc(p.membersOf(p.Batch.Group), stays) {
			verdict := core.Blockedf(LaunchFailed, "%s launches nothing in %s, where %s is its last instance", p.Batch.Group, item.Zone, item.ID)
			return p.await(stepLaunch, verdict.WithRemedy("Look at the group's activity, or take that zone out of the group."))
		}
		item.Successor = p.freeSpare("")
	}
	return nil
}

// launch asks for the replacements of one zone, once the group's tag and its maximum size allow for them.
func (p *planner) launch(known *GroupRecord, group *Group, lacking []*Item) *Step {
	surge := known.Surge
	launch := &Launch{Region: p.spec.Region, Group: group.Name, From: surge.Desired, Count: len(lacking)}
	if group.launchesByZone() {
		zone := p.zoneFor(lacking[0])
		launch.Count = len(slices.DeleteFunc(slices.Clone(lacking), func(item *Item) bool { return p.zoneFor(item) != zone }))
		if launch.Zone = zone; zone == "" {
			launch.Zone = p.emptiestZone(group)
		}
	}
	surge.Ceiling = max(surge.Ceiling, surge.Desired+launch.Count)
	if step := p.writeTag(known); step != nil {
		return step
	}
	launch.Token = p.newKey()
	p.Launch = launch
	return &Step{Launch: launch}
}

func (p *planner) emptiestZone(group *Group) string {
	sizes := p.zoneSizes(group.Name)
	return slices.MinFunc(group.Zones, func(a, b string) int { return sizes[a] - sizes[b] })
}

func (p *planner) zoneSizes(group string) map[string]int {
	sizes := map[string]int{}
	for _, m := range p.membersOf(group) {
		sizes[m.Zone]++
	}
	return sizes
}

// awaitSuccessors waits until all the batch's replacements pass their gates, so that a bad image costs no old instance.
func (p *planner) awaitSuccessors() *Step {
	var successors []Member
	for _, item := range p.Batch.in(Waiting) {
		if item.Successor != "" {
			successor := p.members[item.Successor]
			successor.ID = item.Successor // It may not be listed yet.
			successors = append(successors, successor)
		}
	}
	return firstOf(
		func() *Step { return p.refuseOutdated(successors) },
		func() *Step { return p.awaitServing(stepLaunch, successors) },
	)
}

// shrinks reports whether the instance's termination should lower its group's desired capacity.
func (p *planner) shrinks(item *Item) bool {
	surge := p.surgeOf(p.Batch.Group)
	return p.Batch.Purpose == ToTrim || surge != nil && slices.Contains(surge.Spares, item.Successor)
}

// exit is how an instance is to leave its group.
func (p *planner) exit(item *Item) *drain.Exit {
	known := p.Group(p.Batch.Group)
	exit := &drain.Exit{Group: known.Name, Successor: item.Successor}
	if _, waived := p.waiver(core.ProofServing); known.Roles != nil && !waived {
		exit.Roles = *known.Roles
	}
	if p.shrinks(item) {
		exit.Shrink, exit.Size, exit.Ceiling = true, known.Surge.Size, max(known.Surge.Ceiling, known.Surge.Desired)
	}
	return exit
}

// RolesOf is where a group's instances have to serve, given where some of them do now.
func RolesOf(group observed.Group, found observed.Roles) observed.Roles {
	return found.With(observed.Roles{TargetGroups: group.TargetGroups})
}
