package migration

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/migration"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// sender returns the activity that claims and sends. Each send has a change id of its own, so that a
// run of the first release replays the sends that it has made, and makes its next in today's way.
func (r *runbook) sender(o *op.Op) core.Activity[migration.RunRequest, migration.Dispatch] {
	if r.spec.Task != nil {
		return migration.ClaimAndRunTask
	}
	r.sends++
	if !r.upToDate {
		version := workflow.GetVersion(o.Context(), fmt.Sprint("send-run-", r.sends), workflow.DefaultVersion, 1)
		r.upToDate = version == 1
	}
	if r.upToDate {
		return migration.ClaimAndSendRun
	}
	return claimAndSend
}

// claimAndSend is retired: only stored histories have it.
const claimAndSend core.Activity[migration.RunRequest, migration.Dispatch] = "ClaimAndSend"
