package roll

import (
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// This file judges whether instances serve.

// serve judges some new or returning members by all their gates, and returns each one's verdict.
func (p *planner) serve(members []Member, fault func(Member) string) map[string]core.Verdict {
	_, waived := p.waiver(core.ProofServing)
	verdicts := map[string]core.Verdict{}
	var working []observed.Instance
	for _, m := range members {
		if why := fault(m); why != "" && !waived {
			verdict := core.Pendingf(core.NotServing, "%s %s", m.ID, why)
			verdicts[m.ID] = verdict.WithRemedy(p.servingRemedy(), core.ProofServing)
		} else {
			working = append(working, m.Instance)
		}
	}
	// Nothing is sent to an instance until the rest holds.
	for id, verdict := range p.inspector.Gates(working, p.gates(), p.roundName()) {
		verdicts[id] = verdict
	}
	return verdicts
}

func (p *planner) servingRemedy() string {
	if p.spec.InPlace() {
		return "Look at the instance."
	}
	return "Look at the instance. To roll back, point the group at what it launched before, and apply the spec again."
}

// awaitServing waits until some members pass all their gates.
func (p *planner) awaitServing(name string, members []Member) *Step {
	verdicts := p.serve(members, p.fault)
	var waits []*Step
	for _, m := range members {
		waits = append(waits, p.await(name, verdicts[m.ID]))
	}
	return mostUrgent(waits)
}

// awaitNewcomers is for the replacements that the group launches by itself, after their predecessors have gone.
func (p *planner) awaitNewcomers() *Step {
	if p.spec.InPlace() || !slices.ContainsFunc(p.Batch.Items, func(item *Item) bool { return !item.Surged }) {
		return nil
	}
	newcomers := slices.DeleteFunc(p.membersOf(p.Batch.Group), func(m Member) bool { return !m.Launched.After(p.Batch.Newest) })
	return firstOf(
		func() *Step { return p.refuseOutdated(newcomers) },
		func() *Step { return p.awaitServing(stepLaunch, newcomers) },
	)
}

// refuseOutdated halts a roll that would never end.
func (p *planner) refuseOutdated(launched []Member) *Step {
	for _, m := range launched {
		if why := p.outdated(m); why != "" && m.Launched.After(p.Batch.Newest) {
			verdict := core.Blockedf(LaunchedOutdated, "%s has only just been launched, and already %s", m.ID, why)
			return p.await(stepLaunch, verdict.WithRemedy("See why the group does not launch what it names."))
		}
	}
	return nil
}

// awaitOthers waits until the instances outside the batch can carry the load.
func (p *planner) awaitOthers() *Step {
	if _, waived := p.waiver(core.ProofServing); waived {
		return nil
	}
	if p.spec.InPlace() {
		return p.await(stepServing, p.othersServe())
	}
	return p.await(stepServing, p.groupServes())
}

// excused reports whether a member is sick, and so is next in turn. It would otherwise hold up its own cure.
func (p *planner) excused(m Member) bool {
	mayWait := p.Batch.Sick || p.Batch.Rolled
	return mayWait && p.why(m) != "" && !slices.Contains(p.Pass.Patched, m.ID) && !m.protected()
}

// inBatch reports whether a member is one that the batch has yet to finish with.
func (p *planner) inBatch(id string) bool {
	return slices.ContainsFunc(p.Batch.items(), func(item *Item) bool { return item.ID == id && item.Stage != Done })
}

func (p *planner) groupServes() core.Verdict {
	group := p.World.Groups[p.Batch.Group]
	if group == nil {
		return core.Metf("the group has been deleted")
	}
	needed := p.sizeOf(group)
	for _, item := range p.Batch.in(Waiting, Draining) {
		if p.isMember(item.ID) && !p.shrinks(item) {
			needed-- // The group will launch its replacement afterwards.
		}
	}
	serving, faults := 0, []string{}
	for _, m := range p.membersOf(group.Name) {
		switch fault := p.fault(m); {
		case p.inBatch(m.ID):
		case fault == "" || p.excused(m):
			serving++
		default:
			faults = append(faults, m.ID+" "+fault)
		}
	}
	if serving >= needed {
		return core.Metf("%s serves at its size", group.Name)
	}
	why := core.Some(faults)
	if len(faults) == 0 {
		why = notLaunched(group)
	}
	verdict := core.Pendingf(core.NotServing, "%s has %d of the %d serving instances that it needs: %s", group.Name, serving, needed, why)
	return verdict.WithRemedy("Fix or terminate what does not serve.", core.ProofServing)
}

func notLaunched(group *Group) string {
	if group.LaunchFailure == "" {
		return "it has not launched the rest yet"
	}
	return "it cannot launch the rest: " + core.Clip(group.LaunchFailure, longestQuote)
}

// othersServe leaves out the instances that came during the roll, since an autoscaler may always have some on their way.
func (p *planner) othersServe() core.Verdict {
	var faults []string
	for _, m := range p.Members {
		counts := m.Selected && !m.Launched.After(p.Pass.Newest) && !p.inBatch(m.ID) && !p.excused(m)
		if fault := p.fault(m); counts && fault != "" {
			faults = append(faults, m.ID+" "+fault)
		}
	}
	if len(faults) == 0 {
		return core.Metf("every other instance serves")
	}
	return core.Pendingf(core.NotServing, "%s", core.Some(faults)).WithRemedy("Fix or terminate what does not serve.", core.ProofServing)
}

// awaitAgents keeps an instance in service if nothing could be run on it.
func (p *planner) awaitAgents() *Step {
	if !p.spec.InPlace() {
		return nil
	}
	var instances []observed.Instance
	for _, item := range p.Batch.Items {
		instances = append(instances, p.members[item.ID].Instance)
	}
	verdicts := p.inspector.Gates(instances, agentGate, "")
	var waits []*Step
	for _, instance := range instances {
		waits = append(waits, p.await(stepServing, verdicts[instance.ID]))
	}
	return mostUrgent(waits)
}

var agentGate = config.Gates{Agent: true, Egress: config.EgressNone}
