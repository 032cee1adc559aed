package fleet

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

func compare(ctx workflow.Context, spec *config.Fleet, resolved *fleet.ResolvedVersions, fleetID string) ([]core.Difference, error) {
	old := observed.FleetRef{FleetName: nameOf(spec), ID: fleetID}
	request := fleet.ComparisonRequest{FleetRef: old, Request: requestOf(spec), Resolved: *resolved}
	return op.Try(ctx, "compare the requests", fleet.CompareFleet, request)
}

// noteReplacement records why a fleet that was just launched replaces another. It only informs, so nothing waits for it to work.
func (r reconciler) noteReplacement(newID string) {
	old := r.fallback()
	if old == nil || !has(r.o, comparesRequests) {
		return
	}
	differences, err := compare(r.o.Context(), r.spec, r.Resolved, old.ID)
	r.o.Note(core.EventNoticed, newID+" is to replace "+old.ID+", whose request differs: "+core.SomeDifferences(differences, err))
}

// planDifferences adds to a plan's launch how its request differs from that of the fleet which it would replace.
func planDifferences(ctx workflow.Context, plan *core.Plan, spec *config.Fleet, resolved *fleet.ResolvedVersions, held []fleet.Observed) {
	launch := slices.IndexFunc(plan.Changes, fleet.IsLaunch)
	old := slices.IndexFunc(held, func(seen fleet.Observed) bool { return seen.Condition == fleet.Serving })
	if launch < 0 || old < 0 || workflow.GetVersion(ctx, comparesRequests, workflow.DefaultVersion, 1) == workflow.DefaultVersion {
		return
	}
	differences, err := compare(ctx, spec, resolved, held[old].ID)
	plan.Changes[launch].Differences = differences
	if len(differences) == 0 {
		plan.Sees = append(plan.Sees, "the request of "+held[old].ID+" differs: "+core.SomeDifferences(nil, err))
	}
}
