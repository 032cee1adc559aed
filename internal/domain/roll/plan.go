package roll

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Plan says what a roll would do, by the rules that run it. It also returns the instances that would be drained, in order.
func Plan(spec config.Roll, world World, inspector Inspector) (plan core.Plan, instanceIDs []string) {
	p := newPlanner(spec, Record{}, world, inspector)
	plan = core.NewPlan(spec.ID())
	p.planGroups(&plan)
	if spec.CleanUp {
		p.planCleanUp(&plan)
		return plan, nil
	}
	for _, obstacle := range p.obstacles() {
		Obstructs(&plan, obstacle)
	}
	candidates := p.candidates()
	if plan.Halts != nil && plan.Halts.State == core.Blocked || len(candidates) == 0 {
		return plan, nil
	}

	p.planCandidates(&plan, candidates)
	p.planBatches(&plan, candidates)
	if opens, _ := p.spec.Pace().NextWindow(p.Clock.Now); !opens.IsZero() {
		Obstructs(&plan, core.Pendingf(core.OutsideWindow, "the next window opens at %s", opens.Format(time.RFC3339)))
	}
	for _, c := range candidates {
		instanceIDs = append(instanceIDs, c.ID)
	}
	return plan, instanceIDs
}

// Obstructs adds to a plan something that would hold the roll up.
func Obstructs(plan *core.Plan, verdict core.Verdict) {
	if verdict.State != core.Met {
		plan.Sees = append(plan.Sees, verdict.Message)
		drain.PlanStop(plan, verdict)
	}
}

func (p *planner) planGroups(plan *core.Plan) {
	for _, name := range slices.Sorted(maps.Keys(p.World.Groups)) {
		group := p.World.Groups[name]
		seen := fmt.Sprintf("%s has %d of %s, and a maximum of %d", name, group.Launched(), core.Count(group.Desired, "instance"), group.Max)
		if len(group.Launches) > 0 {
			seen += "; it launches " + group.target()
		}
		plan.Sees = append(plan.Sees, seen)
	}
	if standby := p.onStandby(); len(standby) > 0 {
		plan.Sees = append(plan.Sees, "those on standby would be left alone: "+core.Some(standby))
	}
}

func (p *planner) planCleanUp(plan *core.Plan) {
	for _, name := range slices.Sorted(maps.Keys(p.World.Groups)) {
		group := p.World.Groups[name]
		tag, _ := TagOf(group.Group)
		action := fmt.Sprintf("put %s back as its tag says: %s", name, tag)
		plan.Changes = append(plan.Changes, core.Change{Action: action, Destroys: group.Desired > tag.Size})
	}
	if p.adoptDrains(); p.Batch != nil {
		plan.Changes = append(plan.Changes, core.Change{Action: "take back the drains of " + core.Some(p.Batch.InstanceIDs())})
	}
	if step := p.markNodes(); step != nil {
		plan.Changes = append(plan.Changes, core.Change{Action: "remove its marks from " + core.Count(len(step.Mark.Nodes), "node")})
	}
}

func (p *planner) planCandidates(plan *core.Plan, candidates []candidate) {
	byReason := map[string][]string{}
	var instances []observed.Instance
	for _, c := range candidates {
		byReason[c.why] = append(byReason[c.why], c.ID)
		instances = append(instances, c.Instance)
		if c.sick {
			plan.Sees = append(plan.Sees, c.ID+" "+p.fault(c.Member)+", so it would go first")
		}
	}
	for _, why := range slices.Sorted(maps.Keys(byReason)) {
		ids := byReason[why]
		plan.Sees = append(plan.Sees, fmt.Sprintf("%s to %s (%s): each %s", core.Count(len(ids), "instance"), p.verb().plain, core.Some(ids), why))
	}
	for _, m := range p.Members {
		if fault := p.fault(m); fault != "" && (p.why(m) == "" || slices.Contains(p.OthersDrain, m.ID)) {
			Obstructs(plan, core.Pendingf(core.NotServing, "%s %s", m.ID, fault))
		}
	}
	if p.spec.InPlace() {
		agents := p.inspector.Gates(instances, agentGate, "")
		for _, c := range candidates {
			Obstructs(plan, agents[c.ID])
		}
	}
}

func (p *planner) planBatches(plan *core.Plan, candidates []candidate) {
	proofs := []core.Proof{core.ProofUnprotected, core.ProofWithinBudget, core.ProofServing}
	if len(p.spec.Checks) > 0 {
		proofs = append(proofs, checks.Proof)
	}
	prepared, rolled, canaries := map[string]bool{}, 0, *p.spec.Canary.Instances
	for i, batch := range p.batches(candidates, 0) {
		var items []*Item
		for _, c := range batch {
			items = append(items, &Item{ID: c.ID, Zone: c.Zone})
			if group := p.World.Groups[c.Group]; group != nil && !prepared[c.Group] {
				prepared[c.Group] = true
				p.planSurge(plan, group)
			}
		}
		action := fmt.Sprintf("batch %d: %s %s", i+1, p.verb().plain, p.describe(items))
		if rolled += len(batch); rolled == canaries && rolled < len(candidates) {
			action += "; then bake for " + p.spec.Canary.Bake.String()
			if p.spec.Canary.Approve {
				action += ", and wait for approval"
			}
		}
		plan.Changes = append(plan.Changes, core.Change{Action: action, Destroys: !p.spec.InPlace(), Proofs: proofs})
	}
}

func (p *planner) planSurge(plan *core.Plan, group *Group) {
	change := func(format string, args ...any) {
		plan.Changes = append(plan.Changes, core.Change{Action: fmt.Sprintf(format, args...) + " until the roll ends"})
	}
	if p.spec.InPlace() && !group.ELBHealthChecks {
		return
	}
	if process := p.processToSuspend(group); process != "" && !slices.Contains(group.Suspended, process) {
		change("suspend %s in %s", process, group.Name)
	}
	surge, _ := p.limits(group.Name)
	if surge > 0 && !group.launchesByZone() && len(group.Zones) > 1 {
		surge = p.mostSpares(group)
		const spreads = "Auto Scaling cannot be told in which zone to launch for %s, so it may have up to %d more instances"
		plan.Sees = append(plan.Sees, fmt.Sprintf(spreads, group.Name, surge))
	}
	if most := group.Desired + surge; most > group.Max {
		change("raise the maximum size of %s from %d to %d", group.Name, group.Max, most)
	}
}
