package migration

import (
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
