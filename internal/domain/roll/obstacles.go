package roll

import (
	"maps"
	"slices"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// refuse halts a roll of something that it cannot roll safely.
func (p *planner) refuse() *Step {
	if obstacles := p.obstacles(); len(obstacles) > 0 {
		return p.await(StepLook, core.MostSevere(obstacles))
	}
	return nil
}

// obstacles returns a verdict for each such thing.
func (p *planner) obstacles() (verdicts []core.Verdict) {
	if p.Refusal != nil {
		return []core.Verdict{*p.Refusal}
	}
	if len(p.Members) > mostMembers {
		verdict := core.Blockedf(core.Unsupported, "the roll has %d instances, and the limit is %d", len(p.Members), mostMembers)
		return []core.Verdict{verdict.WithRemedy("Split it into several rolls.")}
	}
	if p.spec.InPlace() {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(p.World.Groups)) {
		if verdict := p.replaceable(p.World.Groups[name]); verdict.State != core.Met {
			verdicts = append(verdicts, verdict)
		}
	}
	if i := slices.IndexFunc(p.Members, func(m Member) bool { return m.Selected && m.Group == "" && !m.Unlisted() }); i >= 0 {
		verdicts = append(verdicts, ungrouped(p.Members[i]))
	}
	return verdicts
}

const inPlaceWorks = " A roll in place works on it."

func (p *planner) replaceable(group *Group) core.Verdict {
	unsupported := func(what, remedy string) core.Verdict {
		return core.Blockedf(core.Unsupported, "%s %s", group.Name, what).WithRemedy(remedy + inPlaceWorks)
	}
	switch nodeGroup, isManaged := group.Tags["eks:nodegroup-name"]; {
	case isManaged:
		return unsupported("belongs to the EKS managed node group "+core.OneLine(nodeGroup)+", and EKS sets its launch template and sizes", "Use `aws eks update-nodegroup-version`.")
	case group.Operator != "":
		return unsupported("is managed by "+group.Operator, "Have that service replace its instances.")
	case group.WarmPool:
		return unsupported("has a warm pool, from which it would take outdated instances", "Use an instance refresh, or delete the warm pool first.")
	case group.Weighted:
		return unsupported("counts its capacity by weights, so one new instance may not make up for one old", "Use an instance refresh.")
	case group.Refresh != "":
		return unsupported("has the instance refresh "+group.Refresh+" under way", "Wait for the refresh, or cancel it.")
	}
	tag, _ := TagOf(group.Group)
	for _, process := range []string{observed.ProcessLaunch, observed.ProcessTerminate, observed.ProcessAddToLoadBalancer} {
		matters := process != observed.ProcessAddToLoadBalancer || len(group.TargetGroups) > 0
		if matters && slices.Contains(group.Suspended, process) && !slices.Contains(tag.processes(), process) {
			return unsupported("has its process "+process+" suspended", "Resume the process.")
		}
	}
	return Unlocked(group.Group, p.Owner, p.spec.Name)
}

func ungrouped(m Member) core.Verdict {
	what, remedy := "is in no Auto Scaling group, so nothing would replace it", "Select only instances that are in one."
	switch pool, byKarpenter := m.Tags["karpenter.sh/nodepool"]; {
	case byKarpenter:
		what, remedy = "belongs to the Karpenter NodePool "+core.OneLine(pool), "Karpenter replaces its drifted nodes itself."
	case m.FleetID != "":
		what, remedy = "belongs to the fleet "+m.FleetID, "Apply a Fleet with the new request."
	}
	return core.Blockedf(core.Unsupported, "%s %s", m.ID, what).WithRemedy(remedy + inPlaceWorks)
}

// NoSuchGroup is the refusal of a spec that names a group which does not exist.
func NoSuchGroup(name, region string) *core.Verdict {
	return new(core.Blockedf(core.NothingSelected, "there is no Auto Scaling group %q in %s", name, region).WithRemedy("Check `autoScalingGroups` and `region`."))
}

// confirmTargets holds the roll still from when a group seems to launch something else until every read agrees.
func (p *planner) confirmTargets() *Step {
	for _, known := range p.Record.Groups {
		group := p.World.Groups[known.Name]
		if group == nil || len(group.Launches) == 0 {
			continue
		}
		target := core.Digest(group.Launches)
		if known.Target == "" || known.Target == target {
			known.Target, known.Sighted = target, ""
			continue
		}
		if known.Sighted != target {
			known.Sighted, known.SightedAt = target, p.Clock.Now
		}
		if step := p.confirm(known.SightedAt, "%s now launches %s; waiting until every read shows that", group.Name, group.target()); step != nil {
			return step
		}
		p.retarget(known, group)
	}
	return p.takeBatchBack()
}

// retarget starts afresh for what a group now launches, which needs a canary of its own.
func (p *planner) retarget(known *GroupRecord, group *Group) {
	p.note(core.EventNoticed, nil, "%s now launches %s", group.Name, group.target())
	known.Target, known.Sighted = known.Sighted, ""
	p.Pass.Canary, p.advanced = Canary{}, true
	if known.Surge != nil {
		known.Surge.Failure = nil
	}
	if p.Batch != nil && p.Batch.Group == group.Name {
		p.Batch.Abandoned = true
	}
}
