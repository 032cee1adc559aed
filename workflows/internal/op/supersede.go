package op

import "go.temporal.io/sdk/workflow"

// Supersedable is a one-shot runbook that can give up its spec for a newer one while it is still running.
type Supersedable interface {
	// MaySupersede reports whether it can do so now. If so, Apply follows, with changed set.
	MaySupersede(o *Op) bool
}

// maySupersede is false where the history shows that a worker without this rule refused the spec.
func (e *engine[S]) maySupersede() bool {
	runbook, supersedable := e.runbook.(Supersedable)
	if !supersedable || !runbook.MaySupersede(e.Op) {
		return false
	}
	return workflow.GetVersion(e.ctx, "supersedes-running", workflow.DefaultVersion, 1) == 1
}
