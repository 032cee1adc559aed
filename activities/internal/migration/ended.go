package migration

import (
	"context"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/internal/domain/migration"
	"github.com/interlock-ops/interlock/internal/observed"
)

// readFailedCommand finds the output that explains a failure in the ledger, unless SSM has forgotten it.
func (a *Activities) readFailedCommand(ctx context.Context, request migration.ObserveRequest, failed migration.LedgerEntry) (migration.Run, error) {
	run := migration.Run{CommandID: failed.Outcome.CommandID}
	if run.CommandID == "" {
		return run, nil
	}
	region, id := a.Account.Region(request.Ledger.Region), failed.Claim.InstanceID
	var listed map[string]observed.Invocation
	var err error
	a.outwaitLag(ctx, failed.Outcome.At, func() bool {
		listed, err = region.Invocations(ctx, run.CommandID)
		return err == nil && !listed[id].Ended()
	})
	invocation, found := listed[id]
	if !found {
		return run, err
	}
	invocation = a.withOutput(ctx, region, invocation, id, failed.Outcome.At)
	run.Invocation = new(observed.Abridged(invocation, request.Secrets))
	return run, nil
}

// withOutput fetches more of an ended invocation's output than a listing has. It only explains, so a failure changes nothing.
func (a *Activities) withOutput(ctx context.Context, region *cloud.Region, invocation observed.Invocation, instanceID string, ended time.Time) observed.Invocation {
	var whole *observed.Invocation
	a.outwaitLag(ctx, ended, func() bool {
		var err error
		whole, err = region.StepInvocation(ctx, invocation.CommandID, instanceID, invocation.Step)
		return err == nil && (whole == nil || !whole.Ended())
	})
	if whole != nil && whole.Stdout+whole.Stderr != "" {
		invocation.Stdout, invocation.Stderr = whole.Stdout, whole.Stderr
	}
	return invocation
}

// readFailedTask only explains a failure that the ledger has, so it goes without whatever it cannot read.
func (a *Activities) readFailedTask(ctx context.Context, request migration.ObserveRequest, failed migration.LedgerEntry) migration.Run {
	run := migration.Run{TaskARN: failed.Outcome.TaskARN}
	a.outwaitLag(ctx, failed.Outcome.At, func() bool {
		var err error
		run.Task, err = a.readTask(ctx, request, failed.Claim, run.TaskARN)
		return err == nil && (run.Task == nil || !run.Task.Stopped())
	})
	run.Log = a.readLog(ctx, request, failed.Claim, run)
	return run
}
