package drain

import (
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// StepActivity takes one step for each instance of a batch.
type StepActivity = core.Activity[core.Wait[Batch], Results]

// The activities of the drain.
const (
	AdmitInstances          StepActivity = "AdmitInstances"
	PlaceInstances          StepActivity = "PlaceInstances"
	PermitDisruption        StepActivity = "PermitDisruption"
	ReserveBudgetSlots      StepActivity = "ReserveBudgetSlots"
	CountBudgetSlots        StepActivity = "CountBudgetSlots"
	ReleaseBudgetSlots      StepActivity = "ReleaseBudgetSlots"
	VerifyEmpty             StepActivity = "VerifyEmpty"
	CompleteTerminateHooks  StepActivity = "CompleteTerminateHooks"
	TerminateEmptyInstances StepActivity = "TerminateEmptyInstances"
	SendHookHeartbeats      StepActivity = "SendHookHeartbeats"
	CompleteLaunchHooks     StepActivity = "CompleteLaunchHooks"
	WatchInstanceStates     StepActivity = "WatchInstanceStates"
	AwaitTerminated         StepActivity = "AwaitTermination"
	OpenDrainOperations     StepActivity = "OpenDrainOperations"
	NotifyFleets            StepActivity = "NotifyFleets"
	AwaitRecovery           StepActivity = "AwaitRecovery"
	FindInSource            StepActivity = "FindInSource"
	CordonSource            StepActivity = "CordonSource"
	EvacuateSource          StepActivity = "EvacuateSource"
	GuardSource             StepActivity = "GuardSource"
	RestoreSource           StepActivity = "RestoreSource"

	RecoverHolders core.Activity[Budget, []string]                = "RecoverHolders"
	AuditHolders   core.Activity[Budget, []string]                = "AuditHolders"
	OrderDrains    core.Activity[Order, struct{}]                 = "OrderDrains"
	WatchDrain     core.Activity[core.Wait[config.Drain], Report] = "WatchDrain"
	FollowDrain    core.Activity[core.Wait[config.Drain], Report] = "FollowDrain"
	FindNodes      core.Activity[NodeQuery, FoundNodes]           = "FindNodes"
	PlanDrain      core.Activity[config.Drain, core.Plan]         = "PlanDrain"
)
