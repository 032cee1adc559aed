package deploy

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/domain/deploy"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// The changes since the first release. Each is asked about only where it first makes a
// difference, so that a watcher which was open during the upgrade gets it too.
const (
	followsStages      = "deploy-follows-stages"
	retriesFailed      = "deploy-retries-failed"
	knowsHosts         = "deploy-knows-hosts"
	sparesLostHosts    = "deploy-spares-lost-hosts"
	readsScripts       = "deploy-reads-scripts"
	previewsPlans      = "deploy-previews-plans"
	knowsRevisions     = "deploy-knows-revisions"
	abortsRollBack     = "deploy-aborts-roll-back"
	failsFast          = "deploy-fails-fast"
	expectsLateUpdates = "deploy-expects-late-updates"
)

// has reports whether a run has a change. It has not if a worker without the change got this far.
func has(ctx workflow.Context, change string) bool {
	return workflow.GetVersion(ctx, change, workflow.DefaultVersion, 1) == 1
}

// asRecorded takes out of an observation what the worker that first ran this reconcile did not read.
func asRecorded(o *op.Op, state *deploy.Observation) {
	if state.PlannedWait != nil && !has(o.Context(), followsStages) {
		state.PlannedWait = nil
	}
	if state.Failing != nil && !has(o.Context(), failsFast) {
		state.Failing = nil
	}
	tellsOfHosts := slices.ContainsFunc(state.Stuck, func(t deploy.StuckTask) bool { return t.Managed || t.AskHost }) ||
		slices.ContainsFunc(state.Silent, func(h deploy.SilentHost) bool { return h.Managed })
	if !tellsOfHosts || has(o.Context(), knowsHosts) {
		return
	}
	for i := range state.Stuck {
		state.Stuck[i].Managed, state.Stuck[i].AskHost = false, false
	}
	for i := range state.Silent {
		state.Silent[i].Managed = false
	}
}
