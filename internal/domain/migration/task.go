package migration

import (
	"cmp"
	"fmt"
	"path"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
)

// The stop codes of ECS that say something about how a migration ended.
const (
	stopExited        = "EssentialContainerExited"
	stopFailedToStart = "TaskFailedToStart"
	stopRequested     = "UserInitiated"
)

// Task is what ECS says of a migration's task, and of the container that migrates.
type Task struct {
	ARN       string `json:"arn"`
	StartedBy string `json:"startedBy"`
	// Status is its lastStatus. Stopping is set once its desiredStatus is STOPPED.
	Status   string `json:"status"`
	Stopping bool   `json:"stopping,omitempty"`
	StopCode string `json:"stopCode,omitempty"`
	// StopReason has the task's reason, and then the container's.
	StopReason string    `json:"stopReason,omitempty"`
	CreatedAt  time.Time `json:"createdAt,omitzero"`
	StartedAt  time.Time `json:"startedAt,omitzero"`
	StoppedAt  time.Time `json:"stoppedAt,omitzero"`
	// ExitCode is nil unless ECS saw the container exit.
	ExitCode  *int   `json:"exitCode,omitempty"`
	RuntimeID string `json:"runtimeId,omitempty"`
}

// Stopped reports whether ECS will say no more about it.
func (t Task) Stopped() bool { return t.Status == "STOPPED" || t.Status == "DELETED" }

// TaskName names a task in a sentence.
func TaskName(arn string) string { return "ECS task " + path.Base(arn) }

// neverStarted is true only of a task that ECS itself held back. One whose host died may have started unreported.
func (t Task) neverStarted() bool {
	return t.ExitCode == nil && t.StartedAt.IsZero() && (t.StopCode == stopFailedToStart || t.StopCode == stopRequested)
}

// ending says how a task that has stopped did so.
func (t Task) ending(container string) string {
	name, why := TaskName(t.ARN), cmp.Or(t.StopReason, t.StopCode, "ECS gives no reason")
	switch {
	case t.neverStarted():
		return fmt.Sprintf("%s did not start: %s", name, why)
	case t.ExitCode == nil:
		return fmt.Sprintf("%s stopped with no exit code for the container %s (%s)", name, container, why)
	case t.StopCode == stopExited && t.StopReason == "Essential container in task exited":
		return fmt.Sprintf("the container %s of %s exited %d", container, name, *t.ExitCode)
	}
	return fmt.Sprintf("the container %s of %s exited %d (%s)", container, name, *t.ExitCode, why)
}

// unseenTask is [Unseen] for a task.
func unseenTask(open LedgerEntry, run Run) core.Verdict {
	const memory = "ECS forgets a task about an hour after it stops"
	switch {
	case run.TaskARN == "":
		verdict := core.Pendingf(TaskUnconfirmed, "ECS lists no task that was started by %s (%s)", open.Claim.Marker, memory)
		return unknown(open, verdict)
	case run.Task == nil:
		verdict := core.Pendingf(TaskUnconfirmed, "ECS does not show %s (%s)%s", TaskName(run.TaskARN), memory, run.Output())
		return unknown(open, verdict)
	}
	return core.Metf("ECS has the task")
}

// taskOutcome is [RunOutcome] for a task.
func taskOutcome(open LedgerEntry, run Run) (*LedgerOutcome, core.Verdict) {
	task := *run.Task
	if !task.Stopped() {
		verdict := core.Pendingf(core.MigrationRunning, "%s has not ended: %s is %s", RunName(open.Claim), TaskName(task.ARN), task.Status)
		return nil, verdict.WithRemedy("ECS has not stopped the task. A retry goes on waiting for it.")
	}
	outcome := &LedgerOutcome{Result: RunFailed, TaskARN: task.ARN, Detail: task.ending(open.Claim.Task.Container)}
	switch {
	case task.neverStarted():
	case task.ExitCode == nil:
		return nil, Unknown(open, core.Verdict{Message: outcome.Detail + run.Output()})
	case *task.ExitCode != 0:
	// A program that is told to stop may exit 0 with its work half done.
	case task.StopCode != stopExited:
		return nil, Unknown(open, core.Verdict{Message: outcome.Detail + ", but only after it was told to stop" + run.Output()})
	default:
		outcome.Result = RunSucceeded
	}
	return outcome, core.Metf("%s", outcome.Detail)
}

// MayStop judges whether an entry's task, which is nil if ECS does not show it, is to be stopped for its timeout.
func MayStop(entry LedgerEntry, task *Task, now time.Time) core.Verdict {
	claim := entry.Claim
	switch {
	case task == nil:
		return core.Stalef("ECS does not show the task of entry %d", entry.Number)
	case task.StartedBy != claim.Marker:
		return core.Stalef("%s is not the task of entry %d", TaskName(task.ARN), entry.Number)
	case entry.Outcome != nil, task.Stopping, task.ExitCode != nil:
		return core.Stalef("the run of %s has ended, or is ending", TaskName(task.ARN))
	}
	// Two clocks have dated the start, and the task gets the benefit of the later one.
	age := min(now.Sub(claim.At), now.Sub(task.CreatedAt))
	if age < time.Duration(claim.Timeout) {
		return core.Stalef("%s has time left", TaskName(task.ARN))
	}
	return core.Metf("%s has not ended within its timeout of %s", RunName(claim), claim.Timeout)
}
