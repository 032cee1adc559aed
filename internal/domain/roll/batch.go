package roll

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
)

// This file has what comes before and after each batch, whatever the action.

// beginBatch chooses the next batch, unless there is one. It leaves none if nothing is left to do.
func (p *planner) beginBatch() *Step {
	if p.Batch != nil && !p.Batch.Began.IsZero() || p.Batch != nil && len(p.Batch.Waivers) > 0 {
		return nil
	}
	// One that has not begun is chosen afresh, since days may pass before its window opens.
	p.Batch = nil
	if step := firstOf(p.confirmSizes, p.awaitListing); step != nil {
		return step
	}
	candidates := p.candidates()
	if step := p.beginTrim(len(candidates) == 0); step != nil || p.Batch != nil || len(candidates) == 0 {
		return step
	}
	if p.Pass.Began.IsZero() {
		p.Pass.Began, p.Pass.Newest = p.Clock.Now, p.newest()
		first := candidates[0]
		p.note(core.EventNoticed, nil, "%s to %s, such as %s, which %s", core.Count(len(candidates), "instance"), p.verb().plain, first.ID, first.why)
	}

	chosen := p.batches(candidates, p.Pass.Canary.Rolled)[0]
	p.Batch = &Batch{Purpose: ToRoll, Group: p.groupOf(chosen[0]), Sick: chosen[0].sick}
	if chosen[0].suspect {
		p.Batch.Purpose = ToRollBack
	}
	surge, _ := p.limits(p.Batch.Group)
	for i, c := range chosen {
		p.Batch.Items = append(p.Batch.Items, &Item{ID: c.ID, Zone: c.Zone, Stage: Waiting, Surged: i < surge})
	}
	return nil
}

// awaitListing keeps a reply that lacks some instances from being taken for the whole.
func (p *planner) awaitListing() *Step {
	for _, m := range p.Members {
		if m.Unlisted() {
			return p.await(StepLook, core.Pendingf(core.InstanceNotListed, "EC2 does not list %s in %s", m.ID, p.spec.Region).WithRemedy("Check `region`."))
		}
	}
	return nil
}

// admit lets a batch begin.
func (p *planner) admit() *Step {
	if !p.Batch.Began.IsZero() {
		return nil
	}
	if step := firstOf(p.awaitWindow, p.awaitAgents, p.awaitChecks); step != nil {
		return step
	}
	p.note(core.EventDone, p.checksEvidence(), "batch %d begins: %s %s", p.Pass.Batches+1, p.verb().plain, p.describe(p.Batch.Items))
	p.Batch.Began, p.Batch.Newest, p.Pass.Admitted = p.Clock.Now, p.newest(), true
	p.advance()
	return p.markNodes()
}

// advance is for a change after which nothing that was read before counts.
func (p *planner) advance() {
	p.Round++
	p.advanced = true
}

func (p *planner) describe(items []*Item) string {
	var ids, zones []string
	for _, item := range items {
		ids, zones = append(ids, item.ID), append(zones, item.Zone)
	}
	slices.Sort(zones)
	return core.Some(ids) + " in " + core.Some(slices.Compact(zones))
}

// awaitWindow holds back what would disrupt an instance. A rollback needs no window, but a pause holds that too.
func (p *planner) awaitWindow() *Step {
	if p.Hold != nil {
		return p.pause(&Step{Name: stepPause, Verdict: *p.Hold})
	}
	opens, err := p.spec.Pace().NextWindow(p.Clock.Now)
	if err != nil {
		return p.await(stepWindow, core.Blockedf(core.InvalidSpec, "%v", err))
	}
	if opens.IsZero() || p.Batch.Purpose == ToRollBack {
		p.unpause()
		return nil
	}
	verdict := core.Pendingf(core.OutsideWindow, "the next batch waits for its window, which opens at %s", opens.Format(time.RFC3339))
	return p.pause(&Step{Name: stepWindow, Verdict: verdict, Until: opens})
}

// pause is for a wait that may last for days. It first undoes what it can, and then returns the wait.
func (p *planner) pause(wait *Step) *Step {
	p.advanced = p.advanced || !p.Paused
	p.Paused = true
	if !p.Batch.Began.IsZero() && !p.Batch.Rolled {
		return cmp.Or(p.markNodes(), wait) // Its group has to stay as it is.
	}
	return cmp.Or(firstOf(p.markNodes, p.restoreGroups), wait)
}

func (p *planner) unpause() {
	if p.Paused {
		p.Paused = false
		p.advance()
	}
}

func (p *planner) waiver(proof core.Proof) (core.Waiver, bool) {
	for _, waiver := range p.Batch.Waivers {
		if waiver.Proof == proof {
			return waiver, true
		}
	}
	return core.Waiver{}, false
}

// checks reads them once in each round.
func (p *planner) checks() core.Verdict {
	if _, waived := p.waiver(checks.Proof); waived || len(p.spec.Checks) == 0 {
		return core.Metf("")
	}
	if _, read := p.checked[p.Round]; !read {
		p.checked[p.Round] = p.inspector.Checks(p.roundName())
	}
	return p.checked[p.Round]
}

func (p *planner) roundName() string { return fmt.Sprintf("%s-%d", p.Token, p.Round) }

// awaitChecks lets a rollback go on while a check fails, until it has removed what may be the cause.
func (p *planner) awaitChecks() *Step {
	verdict := p.checks()
	if verdict.Reason == checks.Failing && p.Batch.Purpose == ToRollBack && (!p.Batch.Rolled || p.suspectsRemain()) {
		return nil
	}
	return p.await(stepChecks, verdict)
}

// checksEvidence is for the audit trail of what the checks have just let go.
func (p *planner) checksEvidence() []core.Evidence {
	if waiver, waived := p.waiver(checks.Proof); waived {
		return []core.Evidence{waiver.Evidence()}
	}
	if verdict := p.checked[p.Round]; verdict.State == core.Met {
		return []core.Evidence{{Proof: checks.Proof, Detail: verdict.Message}}
	}
	return nil
}

// verify waits, once a batch's instances are done, until all is as well as it was before.
func (p *planner) verify() *Step {
	if !p.Batch.Rolled {
		p.Batch.Rolled, p.advanced = true, true
		p.Pass.Batches++
		p.Pass.Spent += p.Clock.Now.Sub(p.Batch.Began)
	}
	if p.canaryIsDue() {
		return nil // The bake asks the same, and for longer.
	}
	return p.awaitHealth()
}

func (p *planner) awaitHealth() *Step {
	return firstOf(p.confirmSizes, p.awaitNewcomers, p.awaitOthers, p.awaitChecks)
}

func (p *planner) endBatch() {
	p.note(core.EventDone, p.checksEvidence(), "batch %d has ended, with %d of %d done", p.Pass.Batches, p.rolled(), p.rolled()+len(p.candidates()))
	if p.Batch.Purpose != ToRollBack || !p.suspectsRemain() {
		p.Pass.Unproven = nil
	}
	p.Batch, p.Pass.Setbacks, p.advanced = nil, 0, true
}

// finishItem counts an instance that has been replaced or patched.
func (p *planner) finishItem(item *Item) {
	item.Stage, p.advanced = Done, true
	if p.Batch.Purpose == ToTrim {
		return
	}
	if p.Pass.Done == nil {
		p.Pass.Done = map[string]int{}
	}
	p.Pass.Done[item.Zone]++
	// A stale read may still show it, which must not prolong a rollback.
	p.Pass.Unproven = slices.DeleteFunc(p.Pass.Unproven, func(id string) bool { return id == item.ID })

	stand := item.Successor
	if p.spec.InPlace() {
		stand = item.ID
	} else if stand != "" {
		p.Pass.Unproven = append(p.Pass.Unproven, stand)
	}
	if canary := &p.Pass.Canary; !canary.Passed && p.Batch.Purpose == ToRoll && !p.Batch.Abandoned {
		canary.Rolled++
		if stand != "" {
			canary.InstanceIDs = append(canary.InstanceIDs, stand)
		}
	}
}

// gates are the spec's, less those that a person has waived for this batch.
func (p *planner) gates() config.Gates {
	gates := p.spec.Ready
	for _, waiver := range p.Batch.Waivers {
		switch waiver.Proof {
		case core.ProofEgress:
			gates.Egress = config.EgressNone
		case core.ProofCloudInit:
			gates.CloudInit = nil
		case core.ProofProbes:
			gates.Probes = nil
		default:
		}
	}
	return gates
}
