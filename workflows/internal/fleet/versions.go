package fleet

import (
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// The changes since the first release. Each is asked about only where it first makes a difference.
// That an observation calls for one is not enough: in a rolling upgrade, an old worker may have read that observation.
const (
	limitsCapacity   = "capacity-limit"
	retiresServing   = "successor-serves"
	haltsOnContest   = "contested"
	taintsOutdated   = "taints-outdated"
	claimsFleets     = "claims-fleets"
	comparesRequests = "compares-requests"
)

// has reports whether a run has a change. It has not if a worker without the change got this far.
func has(o *op.Op, change string) bool {
	return workflow.GetVersion(o.Context(), change, workflow.DefaultVersion, 1) == 1
}
