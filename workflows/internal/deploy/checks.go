package deploy

import (
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/workflows/internal/checks"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

const checksStep = "wait for the checks"

// hasChecks is false once a person has waived them, and during a rollback, which no check may hold up.
func (r *runbook) hasChecks(o *op.Op) bool {
	return len(r.spec.Checks) > 0 && len(o.Waivers(checksStep)) == 0 && !r.rollingBack()
}

// awaitChecks holds back the end of a deployment that is complete and healthy.
func (r *runbook) awaitChecks(o *op.Op) error {
	if !r.hasChecks(o) {
		return nil
	}
	// The deployment was in time. The bake must not count against it, should a task be replaced meanwhile.
	o.ResetDeadline(rolloutStep)
	return o.Expect(checksStep, r.Bake.Verdict(r.spec), r.timeout()+time.Duration(r.spec.Bake))
}

// checksEvidence is for the audit trail of a deploy that its checks have let end.
func (r *runbook) checksEvidence(o *op.Op) []core.Evidence {
	if waivers := o.Waivers(checksStep); len(waivers) > 0 {
		return []core.Evidence{waivers[0].Evidence()}
	}
	if r.hasChecks(o) {
		return []core.Evidence{checks.Evidence(r.Bake.Streak.Verdict)}
	}
	return nil
}
