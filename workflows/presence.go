package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
)

// showPresence is the Presence workflow. It is open for as long as one worker sends heartbeats for its activity.
func showPresence(ctx workflow.Context) error {
	const longestLife = 10 * 365 * 24 * time.Hour
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		ActivityID: core.PresenceActivityID, Summary: "until the worker stops",
		HeartbeatTimeout: core.PresenceTimeout, StartToCloseTimeout: longestLife, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	_ = workflow.ExecuteActivity(ctx, string(core.BePresent), struct{}{}).Get(ctx, nil) // A timeout is its ordinary end.
	return nil
}
