// Package deploy has the activities of the Deploy kind. The rules are in internal/domain/deploy.
package deploy

import (
	"go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/internal/domain/deploy"
)

// Activities is what one worker's Deploy activities share.
type Activities struct{ *clients.Set }

// New makes no call.
func New(set *clients.Set) clients.Kind { return &Activities{set} }

// Register implements clients.Kind.
func (a *Activities) Register(registry worker.ActivityRegistry) {
	clients.Serve(registry, deploy.ClearStuckTasks, a.ClearStuckTasks)
	clients.Serve(registry, deploy.EscalateV1, a.EscalateV1)
	clients.Serve(registry, deploy.ReadStopTimeouts, a.ReadStopTimeouts)
	clients.Serve(registry, deploy.ObserveService, a.ObserveService)
	clients.Serve(registry, deploy.PrepareRevision, a.PrepareRevision)
	clients.Serve(registry, deploy.PreviewRevision, a.PreviewRevision)
	clients.Serve(registry, deploy.FindWayBack, a.FindWayBack)
	clients.Serve(registry, deploy.FindLastServed, a.FindLastServed)
	clients.Serve(registry, deploy.CompareRevisions, a.CompareRevisions)
	clients.Serve(registry, deploy.UpdateService, a.UpdateService)
	clients.Serve(registry, deploy.DeregisterHost, a.DeregisterHost)
}

// Jobs implements clients.Periodic.
func (a *Activities) Jobs() []clients.Job {
	return []clients.Job{{Every: a.Settings.Poll.Sweep, Run: a.watchServices, Warning: "Cannot watch ECS services"}}
}
