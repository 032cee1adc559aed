package scaledown

import (
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// The activities of a ScaleDown.
const (
	ObserveSet         core.Activity[core.Wait[config.ScaleDown], observed.StatefulSet] = "SurveySet"
	LowerReplicas      core.Activity[ScaleRequest, core.Evidence]                       = "LowerReplicas"
	RestoreReplica     core.Activity[ScaleRequest, struct{}]                            = "RestoreReplica"
	StartLock          core.Activity[LockRequest, struct{}]                             = "StartLock"
	SnapshotClaims     core.Activity[LockRequest, struct{}]                             = "SnapshotClaims"
	RetainClaims       core.Activity[RetainRequest, struct{}]                           = "RetainClaims"
	DeleteProvenClaims core.Activity[LockRequest, core.Act]                             = "DeleteProvenClaims"
	ReleaseLock        core.Activity[LockRef, struct{}]                                 = "ReleaseLock"
	ReadLogTail        core.Activity[LockRef, string]                                   = "ReadLogTail"
	RecordSetEvent     core.Activity[SetEvent, struct{}]                                = "TellSet"
)
