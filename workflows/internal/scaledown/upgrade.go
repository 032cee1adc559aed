package scaledown

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/scaledown"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// upgrade notices when a run that the first release began has caught up with its history. One change id
// would hold such a run to the old rules for as long as it watches, so each observation asks under a new one.
func (r *runbook) upgrade(o *op.Op) {
	if r.upgraded {
		return
	}
	r.observations++
	version := workflow.GetVersion(o.Context(), fmt.Sprint("retention-", r.observations), workflow.DefaultVersion, 1)
	r.upgraded = version == 1
}

// deleteClaims is retired: only stored histories have it. It knew of no hold time, and of no claim's own record.
const deleteClaims core.Activity[scaledown.LockRequest, core.Act] = "DeleteClaims"
