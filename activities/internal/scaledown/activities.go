// Package scaledown has the activities of the ScaleDown kind. The rules are in internal/domain/scaledown.
package scaledown

import (
	"go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/internal/domain/scaledown"
)

// Activities is what one worker's ScaleDown activities share.
type Activities struct{ *clients.Set }

// New makes no call.
func New(set *clients.Set) clients.Kind { return &Activities{set} }

// Register implements clients.Kind.
func (a *Activities) Register(registry worker.ActivityRegistry) {
	clients.Serve(registry, scaledown.ObserveSet, a.ObserveSet)
	clients.Serve(registry, scaledown.LowerReplicas, a.LowerReplicas)
	clients.Serve(registry, scaledown.RestoreReplica, a.RestoreReplica)
	clients.Serve(registry, scaledown.StartLock, a.StartLock)
	clients.Serve(registry, scaledown.SnapshotClaims, a.SnapshotClaims)
	clients.Serve(registry, scaledown.RetainClaims, a.RetainClaims)
	clients.Serve(registry, scaledown.DeleteProvenClaims, a.DeleteProvenClaims)
	clients.Serve(registry, scaledown.ReleaseLock, a.ReleaseLock)
	clients.Serve(registry, scaledown.ReadLogTail, a.ReadLogTail)
	clients.Serve(registry, scaledown.RecordSetEvent, a.RecordSetEvent)
}

// Jobs implements clients.Periodic.
func (a *Activities) Jobs() []clients.Job {
	if a.Cluster == nil {
		return nil
	}
	poll := a.Settings.Poll
	return []clients.Job{
		{Every: poll.Idle, Run: a.watchSets, Warning: "Cannot watch StatefulSets"},
		{Every: poll.Sweep, Run: a.sweepLocks, Warning: "Cannot sweep for lock pods that were left behind"},
	}
}
