package roll

import (
	"cmp"
	"maps"
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

// This file orders and follows a batch's drains. The instances' shards do the work.

// request returns an item's cause as its shard has it, which is zero if that has none.
func (p *planner) request(item *Item) (drain.Cause, drain.Report) {
	report := p.Drains[item.ID]
	if item.Request == "" {
		return drain.Cause{}, report
	}
	cause, _ := report.Cause(drain.Cause{Kind: drain.CauseRequest, Key: item.Request})
	return cause, report
}

// forgetGone is for the instances that have gone by another hand before their turn.
func (p *planner) forgetGone() {
	for _, item := range p.Batch.in(Waiting) {
		if !p.isMember(item.ID) {
			p.note(core.EventNoticed, nil, "%s has gone before its turn", item.ID)
			item.Stage, item.Successor, p.advanced = Done, "", true
		}
	}
}

// awaitTurn is the last wait before a batch's instances are drained.
func (p *planner) awaitTurn() *Step {
	for _, item := range p.Batch.in(Waiting) {
		// A new request would take the place of a person's.
		if slices.Contains(p.OthersDrain, item.ID) {
			verdict := core.Pendingf(core.Draining, "%s is being drained for another cause", item.ID)
			return p.await(stepServing, verdict.WithRemedy("Wait for that drain, or abort it."))
		}
	}
	return firstOf(p.awaitWindow, p.awaitOthers, p.awaitChecks)
}

// requestDrains puts a request on record for each instance that waits.
func (p *planner) requestDrains() {
	key, waiting := p.newKey(), p.Batch.in(Waiting)
	for _, item := range waiting {
		item.Stage, item.Request = Draining, key
		if node := p.members[item.ID].Node; node != nil {
			item.BootID = node.BootID
		}
	}
	p.note(core.EventDone, p.checksEvidence(), "draining %s", p.describe(waiting))
	p.advance()
}

// cause is the request that an item's shard should have.
func (p *planner) cause(item *Item) drain.Cause {
	cause := drain.Cause{Kind: drain.CauseRequest, Key: item.Request, At: p.Clock.Now, Operation: p.spec.ID(), Detail: "the operation " + p.spec.ID(), Policy: p.spec.Drain}
	if p.Batch.Group == "" {
		return cause
	}
	cause.Terminate, cause.Exit = true, p.exit(item)
	cause.Revision = core.Digest(cause.Exit)
	// A spare that never served has nothing to wind up, and may have no agent.
	if p.Batch.Purpose == ToTrim && p.Batch.Sick {
		cause.Policy = config.DrainPolicy{Timeout: p.spec.Drain.Timeout}
	}
	return cause
}

// submit gives the shards each request that they lack, or have on other terms.
func (p *planner) submit() *Step {
	var notices []drain.Notice
	for _, item := range p.Batch.in(Draining) {
		request, report := p.request(item)
		if !p.isMember(item.ID) || report.Committed || request.Outcome != "" {
			continue
		}
		wanted := p.cause(item)
		isRevised := request.Revision != wanted.Revision && request.Halt == nil && p.unconfirmed[p.Batch.Group] == ""
		if request.Key == "" || isRevised {
			notices = append(notices, drain.Notice{InstanceID: item.ID, Cause: wanted})
		}
	}
	if len(notices) == 0 {
		return nil
	}
	return &Step{Submit: notices}
}

// withdraw takes back the requests of the instances that are to return to service.
func (p *planner) withdraw() *Step {
	var order *Withdrawal
	for _, item := range p.Batch.in(Returning) {
		request, report := p.request(item)
		if request.Key == "" || request.Outcome != "" || report.Committed {
			continue
		}
		order = cmp.Or(order, &Withdrawal{Request: item.Request})
		if order.Request == item.Request {
			order.InstanceIDs = append(order.InstanceIDs, item.ID)
		}
	}
	if order == nil {
		return nil
	}
	return &Step{Withdraw: order}
}

// followRemovals follows the drains that terminate. It returns nil if none is under way.
func (p *planner) followRemovals() *Step {
	if step := firstOf(p.withdraw, p.submit); step != nil {
		return step
	}
	var waits []*Step
	for _, item := range p.Batch.in(Draining, Returning) {
		waits = append(waits, p.followRemoval(item))
	}
	return mostUrgent(waits)
}

func (p *planner) followRemoval(item *Item) *Step {
	request, report := p.request(item)
	switch {
	case request.Key == "" && !p.isMember(item.ID):
		p.note(core.EventNoticed, nil, "%s has gone", item.ID)
		item.Stage, p.advanced = Done, true
		return nil
	case report.Committed || request.Outcome == drain.DrainTerminated || request.Outcome == drain.DrainEnded:
		return p.awaitEnd(item, report)
	case item.Stage == Returning:
		if step := p.awaitDrain(item, report.TakenBack(item.ID, p.Clock.Now)); step != nil {
			return step
		}
		item.Stage, item.Request, p.advanced = Waiting, "", true
		return nil
	case request.Outcome != "":
		return p.takenBack(item, request)
	}
	return p.awaitDrain(item, unfinished(report.ForRequest(request)))
}

// awaitEnd waits until an instance has gone, and what ran on it runs elsewhere. A roll that is ending does not wait for the second.
func (p *planner) awaitEnd(item *Item, report drain.Report) *Step {
	if !report.Phase.Closed() && (!report.Recovering || p.Ending == nil) {
		return p.awaitDrain(item, unfinished(report))
	}
	if group := p.World.Groups[p.Batch.Group]; group != nil && report.Committed && group.Instance(item.ID).Counted() {
		return p.await(stepConfirm, core.Pendingf(core.Confirming, "%s still lists %s", group.Name, item.ID))
	}
	kind := core.EventNoticed
	if report.Committed {
		kind = core.EventDestroyed
	}
	p.note(kind, report.Evidence, "%s", report.Message())
	if !report.Committed {
		item.Successor = "" // That is still a spare.
	}
	p.finishItem(item)
	return nil
}

// unfinished is the verdict of a drain that has to go on.
func unfinished(report drain.Report) core.Verdict {
	// A drain confirms many things in passing, and none is worth a line of the roll's history.
	isPassing := report.Verdict.State == core.Pending && report.Verdict.Reason == core.Confirming
	if isPassing || report.Verdict.State == core.Met || report.Verdict.State == "" {
		return core.Pendingf(core.Draining, "the drain of %s is under way", report.InstanceID)
	}
	return report.Verdict
}

// awaitDrain has no deadline, since each step of a drain has its own.
func (p *planner) awaitDrain(item *Item, verdict core.Verdict) *Step {
	if verdict.State == core.Met {
		return nil
	}
	verdict.Subjects = []string{item.ID}
	// The roll sees to that by itself.
	if verdict.State == core.Pending && verdict.Reason != core.Paused {
		verdict.Awaits = ""
	}
	return &Step{Name: StepDrain, Verdict: verdict}
}

// takenBack halts for a drain that somebody else has ended, until a retry.
func (p *planner) takenBack(item *Item, request drain.Cause) *Step {
	verdict := core.Blockedf(core.InService, "the drain of %s was taken back: %s", item.ID, request.Why)
	return p.awaitDrain(item, verdict.WithRemedy("A retry drains it again."))
}

// adoptDrains takes back the drains that an earlier workflow of this roll has left.
func (p *planner) adoptDrains() *Step {
	if p.Batch != nil {
		return nil
	}
	batch := &Batch{Purpose: ToRoll, Abandoned: true}
	for _, id := range slices.Sorted(maps.Keys(p.Drains)) {
		request, _ := p.Drains[id].Causes.Latest(drain.CauseRequest)
		isKept := p.Ending != nil && slices.Contains(p.Ending.Kept, id)
		if request.Operation != p.spec.ID() || request.Outcome != "" || isKept {
			continue
		}
		// The group's size was read with that termination in it, or will be found to have changed.
		item := &Item{ID: id, Zone: p.members[id].Zone, Stage: Patching, Request: request.Key, Left: true}
		if request.Exit != nil {
			batch.Group, item.Stage = request.Exit.Group, Draining
		}
		batch.Items = append(batch.Items, item)
	}
	if len(batch.Items) > 0 {
		p.Batch, p.PatchedAt = batch, p.Applied
		p.note(core.EventNoticed, nil, "an earlier roll has left drains of %s", core.Some(batch.InstanceIDs()))
	}
	return nil
}
