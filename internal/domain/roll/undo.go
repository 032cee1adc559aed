package roll

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// This file takes back what a roll has begun, and removes the spares that it no longer needs.

// takeBatchBack returns the instances of an abandoned batch to service, and then forgets it.
func (p *planner) takeBatchBack() *Step {
	if p.Batch != nil && p.Ending != nil && p.Batch.Purpose != ToTrim {
		p.Batch.Abandoned = true
	}
	if p.Batch == nil || !p.Batch.Abandoned {
		return nil
	}
	var waits []*Step
	for _, item := range p.Batch.in(Draining, Patching, Booting, Proving) {
		waits = append(waits, p.release(item))
	}
	if step := p.withdraw(); step != nil {
		return step
	}
	for _, item := range p.Batch.in(Returning) {
		waits = append(waits, p.followRemoval(item))
	}
	if step := mostUrgent(waits); step != nil {
		return step
	}
	p.Batch = nil
	p.advance()
	return nil
}

// release lets an instance return, but not while a command may still run on it or reboot it.
func (p *planner) release(item *Item) *Step {
	if item.Stage == Draining || item.Stage == Proving || !p.isMember(item.ID) {
		item.Stage = Returning
		return nil
	}
	// A call that got no answer may land one window late, and take another to show.
	if step := p.confirm(p.PatchedAt.Add(p.Clock.Lag), "looking for commands that may have reached %s", item.ID); step != nil {
		return step
	}
	runs, err := p.runsOn(item)
	if err != nil {
		return p.await(stepReturn, p.inspector.Judge(err))
	}
	if i := slices.IndexFunc(runs, func(run observed.Invocation) bool { return !run.Ended() }); i >= 0 {
		verdict := core.Pendingf(core.CommandRunning, "%s goes back in service once SSM command %s has ended", item.ID, runs[i].CommandID)
		verdict = verdict.WithRemedy("Cancel that command in SSM. If the instance's agent no longer answers, terminate the instance.")
		return &Step{Name: stepReturn, Verdict: verdict, Timeout: p.runTimeout(item) + time.Duration(p.spec.Ready.Timeout)}
	}

	// An abort is a person's word that the instance may return. A clean-up has nobody's.
	if p.spec.CleanUp && len(runs) > 0 && !runs[0].Succeeded() {
		p.Ending.Kept, item.Stage = append(p.Ending.Kept, item.ID), Done
		return nil
	}
	item.Stage = Returning
	return nil
}

// runsOn returns the commands that an instance was sent under its drain, newest first.
func (p *planner) runsOn(item *Item) (runs []observed.Invocation, err error) {
	for _, marker := range []string{RebootMarker(item.Request), CommandsMarker(item.Request)} {
		some, err := p.inspector.Commands(item.ID, marker)
		if err != nil {
			return nil, err
		}
		runs = append(runs, some...)
	}
	if item.CommandID == "" || slices.ContainsFunc(runs, func(run observed.Invocation) bool { return run.CommandID == item.CommandID }) {
		return runs, nil
	}
	latest, err := p.inspector.Invocation(item.ID, item.CommandID)
	return append([]observed.Invocation{latest}, runs...), err
}

// beginTrim makes a batch of the spares that are outdated, or of all. It leaves no batch if there are none.
func (p *planner) beginTrim(all bool) *Step {
	for _, known := range p.Record.Groups {
		surge, group := known.Surge, p.World.Groups[known.Name]
		if surge == nil || group == nil || surge.surplus() <= 0 {
			continue
		}
		if all && len(surge.Spares) < surge.surplus() {
			return p.beginCancel(known, group)
		}
		if extras := p.extras(group, surge, all); len(extras) > 0 {
			p.trimBatch(group, extras)
			return nil
		}
	}
	return nil
}

// extras picks the instances that a group is to lose.
func (p *planner) extras(group *Group, surge *Surge, all bool) (extras []Member) {
	pool := p.membersOf(group.Name)
	if !all {
		return slices.DeleteFunc(pool, func(m Member) bool { return !p.isSpare(m) || p.outdated(m) == "" })
	}
	// The group may have replaced an instance in another zone meanwhile. To take that one leaves the zones as they were.
	pool = slices.DeleteFunc(pool, func(m Member) bool {
		return !p.isSpare(m) && (p.Pass.Newest.IsZero() || !m.Launched.After(p.Pass.Newest) || m.protected())
	})
	sizes := p.zoneSizes(group.Name)
	for len(pool) > 0 && len(extras) < surge.surplus() {
		extra := slices.MinFunc(pool, func(a, b Member) int {
			return cmp.Or(core.TrueFirst(p.fault(a) != "", p.fault(b) != ""), sizes[b.Zone]-sizes[a.Zone], newestFirst(a, b))
		})
		extras, sizes[extra.Zone] = append(extras, extra), sizes[extra.Zone]-1
		pool = slices.DeleteFunc(pool, func(m Member) bool { return m.ID == extra.ID })
	}
	return extras
}

func (p *planner) trimBatch(group *Group, extras []Member) {
	p.Batch = &Batch{Purpose: ToTrim, Group: group.Name, Began: p.Clock.Now, Sick: true}
	key := p.newKey()
	for _, m := range extras[:min(len(extras), largestBatch)] {
		p.Batch.Items = append(p.Batch.Items, &Item{ID: m.ID, Zone: m.Zone, Stage: Draining, Request: key})
		p.Batch.Sick = p.Batch.Sick && p.fault(m) != ""
	}
	p.note(core.EventDone, nil, "removing %s, which %s does not need", p.describe(p.Batch.Items), group.Name)
	p.advanced = true
}

// trim follows such a batch.
func (p *planner) trim() *Step {
	if p.Batch == nil || p.Batch.Purpose != ToTrim {
		return nil
	}
	if step := p.followRemovals(); step != nil {
		return step
	}
	p.Batch = nil
	return nil
}

// end winds up a roll that has been aborted or rejected, or that only cleans up.
func (p *planner) end() *Step {
	if p.Ending == nil {
		return nil
	}
	trimAll := func() *Step { return cmp.Or(p.beginTrim(true), p.trim()) }
	confirmNothingLeft := func() *Step {
		if !p.spec.CleanUp && p.Rewound == "" {
			return nil
		}
		return p.confirm(p.Applied, "looking again, since what the earlier roll did last may not show yet")
	}
	if step := firstOf(p.confirmSizes, trimAll, p.awaitSpares, p.restoreGroups, confirmNothingLeft); step != nil {
		return step
	}

	left := "it had " + p.verb().past + " no instance"
	switch {
	case len(p.Ending.Kept) > 0:
		left = core.Some(p.Ending.Kept) + " stays out of service, since its commands failed; `interlock uncordon` puts it back"
	case p.spec.CleanUp:
		left = "nothing of it is left"
	case p.rolled() > 0:
		left = "it had " + p.tally() + ", which is not undone"
	}
	if p.Ending.Message != "" {
		left = p.Ending.Message + "; " + left
	}
	return &Step{Outcome: p.Ending.Phase, Verdict: core.Verdict{State: core.Met, Reason: p.Ending.Reason, Message: left}}
}

// awaitSpares keeps a roll from ending while a group is too large by an instance that no read shows yet.
func (p *planner) awaitSpares() *Step {
	for _, known := range p.Record.Groups {
		if known.Surge != nil && known.Surge.surplus() > 0 && p.World.Groups[known.Name] != nil {
			return p.await(stepConfirm, core.Pendingf(core.Confirming, "%s does not show its spare instances yet", known.Name))
		}
	}
	return nil
}
