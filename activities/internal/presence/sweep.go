package presence

import (
	"context"
	"errors"
	"maps"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflow/v1"

	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// longestGap is more than an activity that has heartbeats can leave between two. Temporal looks after those itself.
const longestGap = 10 * time.Second

// sweep does for silent waits what heartbeats do for other activities, with calls that are not billed.
// It fails each that no worker runs, so that its workflow starts another. It ends each here that no workflow waits for.
func (p *Presence) sweep(ctx context.Context) error {
	// Only a wait that ran before Temporal was asked can be missed in the answer.
	earlier := p.snapshot()
	ids, errs := p.Temporal.OpenWorkflows(ctx)
	wanted, unknown := map[attempt]bool{}, map[string]bool{}
	for key, activity := range earlier {
		if activity.silent {
			ids[key.workflowID] = true // A listing lags, and leaves out what has ended.
		}
	}

	present := map[string]bool{}
	for id := range ids {
		run := &remote.Run{ID: id}
		activities, err := p.Temporal.PendingActivities(ctx, run)
		errs, unknown[id] = errors.Join(errs, err), err != nil
		for _, pending := range activities {
			key := attempt{id, run.RunID, pending.GetActivityId()}
			wanted[key] = pending.GetState() != enums.PENDING_ACTIVITY_STATE_CANCEL_REQUESTED
			errs = errors.Join(errs, p.failIfLost(ctx, key, pending, present))
		}
	}

	for key, activity := range earlier {
		if activity.silent && !wanted[key] && !unknown[key.workflowID] {
			activity.end()
		}
	}
	return errs
}

func (p *Presence) snapshot() map[attempt]held {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.running)
}

func (p *Presence) runs(key attempt) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, runs := p.running[key]
	return runs
}

// failIfLost adds to present, which has what this sweep has learnt of other workers.
func (p *Presence) failIfLost(ctx context.Context, key attempt, pending *workflow.PendingActivityInfo, present map[string]bool) error {
	if key.activityID == core.PresenceActivityID || !isSilent(pending, p.Clock(time.Now()).Now) {
		return nil
	}
	holder := pending.GetLastWorkerIdentity()
	isHeld, known := present[holder]
	switch {
	// Temporal may have sent it here in vain, or to an earlier process with the same identity.
	case holder == p.identity:
		isHeld = p.runs(key)
	case !known:
		var err error
		if isHeld, err = p.Temporal.IsPresent(ctx, holder); err != nil {
			return err
		}
		present[holder] = isHeld
	}
	if isHeld {
		return nil
	}
	lost := failure.ForWorkflow(core.Pendingf(core.WorkerLost, "the worker stopped answering in the middle of a step"))
	return p.Temporal.FailActivity(ctx, remote.Run{ID: key.workflowID, RunID: key.runID}, key.activityID, lost)
}

// isSilent reports whether a worker has taken an activity, and has said nothing of it for some time.
func isSilent(pending *workflow.PendingActivityInfo, now time.Time) bool {
	started, beat := pending.GetLastStartedTime(), pending.GetLastHeartbeatTime()
	return started != nil && now.Sub(started.AsTime()) > longestGap && now.Sub(beat.AsTime()) > longestGap
}
