package migration

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/migration"
)

// taskMarkerPrefix has no spaces, which ECS allows neither in a client token nor in startedBy.
const taskMarkerPrefix = "interlock-migration-"

// ClaimAndRunTask starts a run's task if this very attempt creates its claim. ECS forgets a client token an hour
// after its task has stopped, so the token makes only this attempt's own repeats safe.
func (a *Activities) ClaimAndRunTask(ctx context.Context, request migration.RunRequest) (migration.Dispatch, error) {
	spec := request.Spec.WithDefaults()
	script, region := spec.ScriptOf(request.DryRun), a.Account.Region(spec.Region)
	if err := a.permit(spec, script); err != nil {
		return migration.Dispatch{}, err
	}
	task := *script.Task
	if tried := request.RehearsedDefinition; tried != "" {
		runnable, err := region.Runnable(ctx, tried)
		if !runnable {
			return migration.Dispatch{Unrehearsed: err == nil}, err
		}
		task.TaskDefinition, task.Image = tried, ""
	}
	launch, err := region.PrepareTask(ctx, task)
	if err != nil {
		return migration.Dispatch{}, err
	}
	definition, err := region.RegisterDraft(ctx, launch.Draft)
	if err != nil {
		return migration.Dispatch{}, err
	}

	claim := migration.LedgerClaim{
		Format: migration.TaskFormat, Version: spec.Version, DryRun: request.DryRun, Content: migration.Content(script),
		Task:   &migration.TaskClaim{Cluster: task.Cluster, Definition: definition, Container: task.Container},
		Marker: taskMarkerPrefix + strings.ToLower(rand.Text()), Token: request.Token, At: time.Now().UTC(), Timeout: spec.Timeout,
	}
	dispatch, err := a.claimEntry(ctx, region, request, claim)
	if !dispatch.Claimed {
		return dispatch, err
	}
	dispatch.TaskARN, dispatch.Unsent = a.runTask(ctx, claim.At, func() (string, error) {
		return region.RunTask(ctx, launch, claim, task.TaskOverrides)
	})
	if dispatch.Unsent != nil {
		dispatch.Unsent.Message = core.Redact(dispatch.Unsent.Message, spec.ParameterValues())
	}
	return dispatch, nil
}

// runTask repeats a call that got no answer. With neither an ARN nor a refusal, the task may or may not exist.
func (a *Activities) runTask(ctx context.Context, claimed time.Time, call func() (string, error)) (arn string, refusal *core.Verdict) {
	const tries = 4
	// ECS keeps a client token for at least an hour. A machine can sleep for longer, which only the wall clock shows.
	const repeatWithin = 10 * time.Minute
	for try := 1; ; try++ {
		arn, err := call()
		if err == nil {
			return arn, nil
		}
		// The refusal of a repeat says nothing about the first call.
		if verdict := failure.Judge(err); try == 1 && !verdict.Unsure() {
			return "", &verdict
		}
		if try == tries || poll.Sleep(ctx, a.Settings.Poll.Active) != nil {
			return "", nil
		}
		if time.Since(claimed) > repeatWithin {
			return "", nil
		}
	}
}

// readOpenTask keeps in the request a task that it had to search for.
func (a *Activities) readOpenTask(ctx context.Context, request *migration.ObserveRequest, open migration.LedgerEntry) (run migration.Run, err error) {
	region, claim := a.Account.Region(request.Ledger.Region), open.Claim
	if request.Sent.Marker != claim.Marker || request.Sent.TaskARN == "" {
		arn, err := region.FindTask(ctx, claim)
		if arn == "" {
			return run, err
		}
		request.Sent = migration.Dispatch{Marker: claim.Marker, TaskARN: arn}
	}
	run.TaskARN = request.Sent.TaskARN
	run.Task, err = a.readTask(ctx, *request, claim, run.TaskARN)
	if err != nil {
		return run, err
	}
	run.TimedOut = migration.MayStop(open, run.Task, time.Now()).State == core.Met

	// A task that is new is missing too, and has written nothing yet.
	forgotten := run.Task == nil && time.Since(claim.At) > a.Settings.AWS.ConsistencyWindow
	if ended := forgotten || run.Task != nil && run.Task.Stopped(); ended && request.Covers(claim) {
		run.Log = a.readLog(ctx, *request, claim, run)
	}
	return run, nil
}

func (a *Activities) readTask(ctx context.Context, request migration.ObserveRequest, claim migration.LedgerClaim, arn string) (*migration.Task, error) {
	task, err := a.Account.Region(request.Ledger.Region).MigrationTask(ctx, *claim.Task, arn)
	if task != nil {
		task.StopReason = core.OneLine(core.Redact(task.StopReason, request.Secrets))
	}
	return task, err
}

// logTimeout keeps a CloudWatch endpoint that cannot be reached from holding up a result.
const logTimeout = 10 * time.Second

// readLog returns the end of a task's output, or why it cannot.
func (a *Activities) readLog(ctx context.Context, request migration.ObserveRequest, claim migration.LedgerClaim, run migration.Run) migration.TaskLog {
	task := *cmp.Or(run.Task, &migration.Task{ARN: run.TaskARN})
	// The last lines may still be on their way.
	delivery := 2 * a.Settings.Poll.Active
	_ = poll.Sleep(ctx, min(time.Until(task.StoppedAt.Add(delivery)), delivery)) // If it is cut short, so is the next call.
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()

	stream, err := a.Account.Region(request.Ledger.Region).LogStreamOf(ctx, *claim.Task, task)
	switch {
	case err != nil:
		return migration.TaskLog{Unread: failure.Judge(err).Message}
	case stream.Group == "":
		return migration.TaskLog{Unread: "the container does not use the awslogs driver"}
	case stream.Name == "":
		return migration.TaskLog{Unread: "ECS shows no container id, which names its stream in " + stream.Group}
	}
	lines, err := a.Account.Region(stream.Region).LastLines(ctx, stream)
	switch {
	case cloud.HasCode(err, "ResourceNotFoundException"):
		return migration.TaskLog{Unread: "the log group " + stream.Group + " has no stream for it"}
	case err != nil:
		return migration.TaskLog{Stream: stream, Unread: failure.Judge(err).Message}
	}
	return migration.TaskLog{Stream: stream, Tail: migration.LogTail(lines, request.Secrets)}
}

// StopTimedOutTask stops a task that the ledger and ECS show to be a claim's own, and past that claim's timeout.
func (a *Activities) StopTimedOutTask(ctx context.Context, request migration.StopRequest) (core.Act, error) {
	region := a.Account.Region(request.Ledger.Region)
	entries, err := region.LedgerFrom(ctx, request.Ledger, request.Number)
	if err != nil {
		return core.Act{}, err
	}
	entry := entries[0]
	if entry.Claim.Task == nil {
		return core.Act{}, core.Stalef("entry %d of the ledger has no task", entry.Number).Err()
	}
	task, err := region.MigrationTask(ctx, *entry.Claim.Task, request.TaskARN)
	if err != nil {
		return core.Act{}, err
	}
	verdict := migration.MayStop(entry, task, time.Now())
	if verdict.State != core.Met {
		return core.Act{}, verdict.Err()
	}
	act := core.Act{Message: "told " + migration.TaskName(request.TaskARN) + " to stop", Evidence: []core.Evidence{
		{Proof: core.ProofClaimed, Detail: fmt.Sprintf("it was started by entry %d of %s", entry.Number, request.Ledger.Path())},
		{Proof: migration.ProofTimedOut, Detail: verdict.Message},
	}}
	return act, region.StopMigrationTask(ctx, entry.Claim, request.TaskARN)
}

// PreviewTask finds how a spec's task would be started. It registers nothing.
func (a *Activities) PreviewTask(ctx context.Context, spec config.Migration) (migration.TaskPreview, error) {
	region := a.Account.Region(spec.Region)
	launch, err := region.PrepareTask(ctx, *spec.Task)
	if err != nil {
		return migration.TaskPreview{}, err
	}
	preview := migration.TaskPreview{
		Definition: cmp.Or(launch.Draft.ARN, launch.Base), Registers: launch.Draft.ARN == "",
		Placement: launch.Placement(), LogGroup: launch.LogGroup,
	}
	preview.DeniedRoles, err = region.UnpassableRoles(ctx, launch.Draft.Roles, "ecs-tasks.amazonaws.com")
	if err != nil {
		preview.RolesUnknown = failure.Judge(err).Message
	}
	return preview, nil
}
