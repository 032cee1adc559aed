package migration

import (
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// The activities of a Migration.
const (
	ObserveLedger   core.Activity[core.Wait[ObserveRequest], Observation] = "SurveyMigration"
	ClaimAndSendRun core.Activity[RunRequest, Dispatch]                   = "ClaimAndSendRun"
	RecordOutcome   core.Activity[OutcomeRequest, struct{}]               = "RecordOutcome"
	TakeSnapshots   core.Activity[SnapshotRequest, []string]              = "TakeSnapshots"
	AwaitSnapshots  core.Activity[core.Wait[SnapshotWait], core.Verdict]  = "AwaitSnapshots"
)

// The activities of a Migration that runs as an ECS task.
const (
	// ObserveTaskLedger is ObserveLedger by a name that no earlier release has. A worker of one can then
	// neither take the activity, nor replay the workflow and go on as if its spec had no task.
	ObserveTaskLedger core.Activity[core.Wait[ObserveRequest], Observation] = "ObserveTaskMigration"
	ClaimAndRunTask   core.Activity[RunRequest, Dispatch]                   = "ClaimAndRunTask"
	StopTimedOutTask  core.Activity[StopRequest, core.Act]                  = "StopTimedOutTask"
	PreviewTask       core.Activity[config.Migration, TaskPreview]          = "PreviewMigrationTask"
)
