package roll

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
)

// canaryIsDue reports whether the canary is complete, and has yet to prove itself to instances that wait.
func (p *planner) canaryIsDue() bool {
	wanted, canary := *p.spec.Canary.Instances, p.Pass.Canary
	return wanted > 0 && canary.Rolled >= wanted && !canary.Passed && len(p.candidates()) > 0
}

// proveCanary comes after the canary's last batch.
func (p *planner) proveCanary() *Step {
	if !p.canaryIsDue() {
		return nil
	}
	if step := p.bake(); step != nil || !p.Pass.Canary.Baked {
		return step
	}
	if step := firstOf(p.awaitApproval, p.awaitHealth); step != nil {
		return step
	}
	p.Pass.Canary = Canary{Passed: true}
	return nil
}

// bake starts again whenever the canary or a check falters. If it returns nil unbaked, the roll needs another canary.
func (p *planner) bake() *Step {
	canary := &p.Pass.Canary
	if canary.Baked {
		return nil
	}
	if step := p.forgetLostCanaries(); step != nil {
		return step
	}
	if canary.BakingSince.IsZero() {
		if step := p.awaitHealth(); step != nil {
			return step
		}
		if p.addSubstitutes(); len(canary.InstanceIDs) < *p.spec.Canary.Instances {
			canary.Rolled = len(canary.InstanceIDs)
			return nil
		}
	}
	if step := firstOf(p.awaitCanary, p.awaitChecks); step != nil {
		canary.BakingSince = time.Time{}
		return step
	}
	if canary.BakingSince.IsZero() {
		canary.BakingSince, p.advanced = p.Clock.Now, true
	}
	end := canary.BakingSince.Add(time.Duration(p.spec.Canary.Bake))
	if p.Clock.Now.Before(end) {
		return &Step{Name: stepBake, Verdict: core.Pendingf(core.Baking, "the canary bakes until %s", end.Format(time.RFC3339)), Until: end}
	}
	p.note(core.EventDone, p.checksEvidence(), "the canary has baked for %s", p.spec.Canary.Bake)
	canary.Baked = true
	p.advance()
	return p.awaitChecks()
}

// forgetLostCanaries allows for a spot interruption, but not for an image whose instances keep dying.
func (p *planner) forgetLostCanaries() *Step {
	canary := &p.Pass.Canary
	if lost := slices.DeleteFunc(slices.Clone(canary.InstanceIDs), p.isMember); len(lost) > 0 {
		p.note(core.EventNoticed, nil, "the canary %s has gone, so the bake starts again", core.Some(lost))
		canary.InstanceIDs = slices.DeleteFunc(canary.InstanceIDs, func(id string) bool { return !p.isMember(id) })
		canary.Losses++
		canary.BakingSince = time.Time{}
	}
	if canary.Losses < mostSetbacks {
		return nil
	}
	verdict := core.Blockedf(core.NotServing, "the canary has gone %d times before the end of its bake", canary.Losses)
	return p.await(stepLaunch, verdict.WithRemedy(p.servingRemedy()))
}

// addSubstitutes fills the canary up with new instances that a group has launched by itself.
func (p *planner) addSubstitutes() {
	canary := &p.Pass.Canary
	for _, m := range p.Members {
		isNew := !p.spec.InPlace() && m.Launched.After(p.Pass.Newest) && p.outdated(m) == ""
		if isNew && len(canary.InstanceIDs) < *p.spec.Canary.Instances && !slices.Contains(canary.InstanceIDs, m.ID) {
			canary.InstanceIDs = append(canary.InstanceIDs, m.ID)
		}
	}
}

func (p *planner) awaitCanary() *Step {
	var members []Member
	for _, id := range p.Pass.Canary.InstanceIDs {
		members = append(members, p.members[id])
	}
	return p.awaitServing(stepLaunch, members)
}

func (p *planner) awaitApproval() *Step {
	canary := &p.Pass.Canary
	if !p.spec.Canary.Approve || canary.Approved {
		p.unpause()
		return nil
	}
	verdict := core.Pendingf(core.AwaitingApproval, "the canary has baked, and waits for approval")
	if len(canary.InstanceIDs) > 0 {
		verdict.Message += ": " + core.Some(canary.InstanceIDs)
	}
	verdict.Awaits = "To go on: `interlock approve " + p.spec.ID() + "`.\nTo stop: `interlock reject " + p.spec.ID() + " --reason WHY`."
	canary.Awaiting = true
	// Only a signal ends this wait, so it need not look often.
	return p.pause(&Step{Name: stepApprove, Verdict: verdict, Until: p.Clock.Now.Truncate(time.Hour).Add(2 * time.Hour)})
}
