package guarantees

import (
	"fmt"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// isRun reports whether a task came from RunTask, which Interlock calls only for a migration.
func isRun(task *sandbox.Task) bool { return task != nil && task.Run != nil }

// migrationIn returns the run of a migration that a change is about, or nil. A task stands there as the command
// that it would have been, so that both answer to the same ledger. It has succeeded only if it came to its own end.
func migrationIn(change sandbox.Change) *sandbox.Command {
	if migrates(change.Command) {
		return change.Command
	}
	if !isRun(change.Task) {
		return nil
	}
	run := change.Task.Run
	command := &sandbox.Command{ID: change.Task.ARN, Comment: run.StartedBy, Status: "Failed"}
	switch {
	case change.Task.Last != "STOPPED":
		command.Status = "InProgress"
	case run.Completed && *run.ExitCode == 0:
		command.Status = "Success"
	}
	return command
}

// sends is migrationIn for a call that starts a run.
func sends(change sandbox.Change) *sandbox.Command {
	if change.By == "StopTask" {
		return nil
	}
	return migrationIn(change)
}

// provenTimedOut: a migration's task is stopped only once it has had all the time that its claim gives it.
func provenTimedOut(w *world, task sandbox.Task, at time.Time) string {
	claim := w.ledger.byMarker[task.Run.StartedBy]
	if claim == nil {
		return task.ARN + " was stopped, though no claim had started it"
	}
	timeout, err := time.ParseDuration(claim.Timeout)
	if err != nil || task.Age(at) < timeout {
		return fmt.Sprintf("%s was stopped before its timeout of %q", task.ARN, claim.Timeout)
	}
	return ""
}
