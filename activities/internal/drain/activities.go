// Package drain has the activities of the one drain. Each step takes a batch of instances and returns
// a verdict for each, so that one that is blocked delays no other. The rules are in internal/domain/drain.
package drain

import (
	"sync"

	"go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

// Activities is what one worker's drain activities share.
type Activities struct {
	*clients.Set
	inventory inventory
	// reports holds a *poll.Batched of drain reports for each region.
	reports sync.Map
}

// New makes no call.
func New(set *clients.Set) *Activities { return &Activities{Set: set} }

// Register implements clients.Kind.
func (a *Activities) Register(registry worker.ActivityRegistry) {
	clients.Serve(registry, drain.AdmitInstances, a.AdmitInstances)
	clients.Serve(registry, drain.PlaceInstances, a.PlaceInstances)
	clients.Serve(registry, drain.PermitDisruption, a.PermitDisruption)
	clients.Serve(registry, drain.ReserveBudgetSlots, a.ReserveBudgetSlots)
	clients.Serve(registry, drain.CountBudgetSlots, a.CountBudgetSlots)
	clients.Serve(registry, drain.ReleaseBudgetSlots, a.ReleaseBudgetSlots)
	clients.Serve(registry, drain.VerifyEmpty, a.VerifyEmpty)
	clients.Serve(registry, drain.CompleteTerminateHooks, a.CompleteTerminateHooks)
	clients.Serve(registry, drain.TerminateEmptyInstances, a.TerminateEmptyInstances)
	clients.Serve(registry, drain.SendHookHeartbeats, a.SendHookHeartbeats)
	clients.Serve(registry, drain.CompleteLaunchHooks, a.CompleteLaunchHooks)
	clients.Serve(registry, drain.WatchInstanceStates, a.WatchInstanceStates)
	clients.Serve(registry, drain.AwaitTerminated, a.AwaitTermination)
	clients.Serve(registry, drain.OpenDrainOperations, a.OpenDrainOperations)
	clients.Serve(registry, drain.NotifyFleets, a.NotifyFleets)
	clients.Serve(registry, drain.AwaitRecovery, a.AwaitRecovery)
	clients.Serve(registry, drain.FindInSource, a.FindInSource)
	clients.Serve(registry, drain.CordonSource, a.CordonSource)
	clients.Serve(registry, drain.EvacuateSource, a.EvacuateSource)
	clients.Serve(registry, drain.GuardSource, a.GuardSource)
	clients.Serve(registry, drain.RestoreSource, a.RestoreSource)
	clients.Serve(registry, drain.RecoverHolders, a.RecoverHolders)
	clients.Serve(registry, drain.AuditHolders, a.AuditHolders)
	clients.Serve(registry, drain.OrderDrains, a.OrderDrains)
	clients.Serve(registry, drain.WatchDrain, a.WatchDrain)
	clients.Serve(registry, drain.FollowDrain, a.FollowDrain)
	clients.Serve(registry, drain.FindNodes, a.FindNodes)
	clients.Serve(registry, drain.PlanDrain, a.PlanDrain)
}

// Jobs implements clients.Periodic.
func (a *Activities) Jobs() []clients.Job {
	const delay = ", so a warning may have to wait for EC2"
	poll := a.Settings.Poll
	jobs := []clients.Job{
		{Every: poll.Sweep, Run: a.sweep, Warning: "Cannot sweep for hooks and taints that were left behind"},
		// A warning lasts only two sweeps by default.
		{Every: poll.Sweep / 4, Run: a.openPages, Warning: "Cannot give drains their pages in the Web UI"},
	}
	if a.Settings.Interruptions.Queue == "" {
		return jobs
	}
	return append(jobs,
		clients.Job{AtOnce: true, Every: poll.Sweep, Run: a.learnInstances, Warning: "Cannot list our instances" + delay},
		clients.Job{AtOnce: true, Every: poll.Active, Run: a.learnNewNodes, Warning: "Cannot read the instances of new nodes" + delay},
	)
}
