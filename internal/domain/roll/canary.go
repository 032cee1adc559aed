package roll

import (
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
	if step := firstOf(p.bake, p.awaitApproval, p.awaitHealth); step != nil {
		return step
	}
	p.Pass.Canary = Canary{Passed: true}
	return nil
}

// bake starts again whenever the canary or a check falters.
func (p *planner) bake() *Step {
	canary := &p.Pass.Canary
	if canary.Baked {
		return nil
	}
	if canary.BakingSince.IsZero() {
		if step := p.awaitHealth(); step != nil {
			return step
		}
	}
	if step := firstOf(p.awaitCanary, p.awaitChecks); step != nil {
		canary.BakingSince = time.Time{}
		return step
	}
	if canary.BakingSince.IsZero() {
		canary.BakingSince = p.Clock.Now
	}
	end := canary.BakingSince.Add(time.Duration(p.spec.Canary.Bake))
	if p.Clock.Now.Before(end) {
		return &Step{Name: stepBake, Verdict: core.Pendingf(Baking, "the canary bakes until %s", end.Format(time.RFC3339)), Until: end}
	}
	p.note(core.EventDone, p.checksEvidence(), "the canary has baked for %s", p.spec.Canary.Bake)
	canary.Baked = true
	p.advance()
	return p.awaitChecks()
}

// awaitCanary passes over one that has gone, as a spot instance may. Its group has to make up for it afterwards.
func (p *planner) awaitCanary() *Step {
	var members []Member
	for _, id := range p.Pass.Canary.InstanceIDs {
		if m, is := p.members[id]; is {
			members = append(members, m)
		}
	}
	return p.awaitServing(stepLaunch, members)
}

func (p *planner) awaitApproval() *Step {
	canary := &p.Pass.Canary
	if !p.spec.Canary.Approve || canary.Approved {
		p.unpause()
		return nil
	}
	verdict := core.Pendingf(AwaitingApproval, "the canary has baked, and waits for approval")
	if len(canary.InstanceIDs) > 0 {
		verdict.Message += ": " + core.Some(canary.InstanceIDs)
	}
	verdict.Awaits = "To go on: `interlock approve " + p.spec.ID() + "`.\nTo stop: `interlock reject " + p.spec.ID() + " --reason WHY`."
	canary.Awaiting = true
	// Only a signal ends this wait, so it need not look often.
	return p.pause(&Step{Name: stepApprove, Verdict: verdict, Until: p.Clock.Now.Truncate(time.Hour).Add(2 * time.Hour)})
}
