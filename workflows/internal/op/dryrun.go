package op

import (
	"errors"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
)

// replanInterval is how often a dry run plans a long-running spec again.
const replanInterval = 5 * time.Minute

// rehearse takes the place of the runbook on a worker that makes a dry run. It records the spec's plan.
func (e *engine[S]) rehearse() {
	if e.state.AbortedBy != "" {
		e.Settle(core.Aborted, core.AbortRequested, "aborted by "+e.state.AbortedBy+"; a dry run changes nothing")
		return
	}
	spec, err := e.decode(e.spec)
	if err != nil {
		e.Settle(core.Failed, core.InvalidSpec, err.Error())
		return
	}
	e.publish()
	plan, err := e.plan(e.ctx, spec)
	if problem, judged := errors.AsType[*core.Problem](err); judged {
		plan.Halts = &problem.Verdict
	} else if err != nil {
		plan.Halts = new(VerdictOf(err))
	}
	message, evidence := plan.Rehearsal()
	// Nothing has happened, which a pipeline must not take for success.
	if !e.longRunning {
		e.Settle(core.Failed, core.DryRun, message, evidence...)
		return
	}
	if digest := core.Digest(message); digest != e.state.Rehearsed {
		e.state.Rehearsed = digest
		e.audit(e.entryOf(core.Event{Type: core.EventNoticed, Reason: core.DryRun, Message: message, Evidence: evidence}))
	}
	e.Settle(core.Steady, core.DryRun, message, evidence...)
	e.sleep("until the next plan", replanInterval)
}
