// Package fleet has the activities of the Fleet kind. The rules are in internal/domain/fleet.
package fleet

import (
	"sync"

	"go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
)

// Activities is what one worker's Fleet activities share.
type Activities struct {
	*clients.Set
	// ordered holds a *poll.Batched of fleets' drains for each region.
	ordered sync.Map
	// notices holds a *poll.Shared of spot trouble for each region.
	notices     sync.Map
	namespaceID poll.Shared[string]
}

// New makes no call.
func New(set *clients.Set) clients.Kind { return newActivities(set) }

func newActivities(set *clients.Set) *Activities {
	f := &Activities{Set: set}
	f.namespaceID.Read = f.readNamespaceID
	return f
}

// Register implements clients.Kind.
func (a *Activities) Register(registry worker.ActivityRegistry) {
	clients.Serve(registry, fleet.ExportFleet, a.ExportFleet)
	clients.Serve(registry, fleet.FindNamedFleet, a.FindNamedFleet)
	clients.Serve(registry, fleet.PreviewAdoption, a.PreviewAdoption)
	clients.Serve(registry, fleet.AdoptFleet, a.AdoptFleet)
	clients.Serve(registry, fleet.CompareFleet, a.CompareFleet)
	clients.Serve(registry, fleet.LaunchFleet, a.LaunchFleet)
	clients.Serve(registry, fleet.ResizeFleet, a.ResizeFleet)
	clients.Serve(registry, fleet.CancelFleet, a.CancelFleet)
	clients.Serve(registry, fleet.RetireFleet, a.RetireFleet)
	clients.Serve(registry, fleet.DeleteTemplates, a.DeleteTemplates)
	clients.Serve(registry, fleet.ForecastFleetRole, a.ForecastFleetRole)
	clients.Serve(registry, fleet.FindUnrecorded, a.FindUnrecorded)
	clients.Serve(registry, fleet.ClaimFleet, a.ClaimFleet)
	clients.Serve(registry, fleet.FindLeaks, a.FindLeaks)
	clients.Serve(registry, fleet.ReadFleetRecord, a.ReadFleetRecord)
	clients.Serve(registry, fleet.TaintOutdatedNodes, a.TaintOutdatedNodes)
	clients.Serve(registry, fleet.ObserveFleet, a.ObserveFleet)
	clients.Serve(registry, fleet.ReadSpotMarks, a.ReadSpotMarks)
}
