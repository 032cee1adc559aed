package deploy

import (
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// The activities of a Deploy.
const (
	ClearStuckTasks  core.Activity[EscalationRequest, EscalationResult]    = "ClearStuckTasks"
	EscalateV1       core.Activity[EscalationRequest, EscalationResult]    = "UseRung"
	ReadStopTimeouts core.Activity[HostsRequest, map[string]time.Duration] = "ReadStopTimeouts"
	ObserveService   core.Activity[core.Wait[ObserveRequest], Observation] = "SurveyService"
	PrepareRevision  core.Activity[config.Deploy, string]                  = "PrepareRevision"
	PreviewRevision  core.Activity[config.Deploy, RevisionPreview]         = "PreviewRevision"
	FindWayBack      core.Activity[UndoRequest, WayBack]                   = "FindWayBack"
	FindLastServed   core.Activity[observed.ServiceName, string]           = "FindLastServed"
	CompareRevisions core.Activity[ComparisonRequest, []core.Difference]   = "CompareRevisions"
	UpdateService    core.Activity[UpdateRequest, string]                  = "UpdateService"
	DeregisterHost   core.Activity[DeregisterRequest, core.Act]            = "DeregisterHost"
)
