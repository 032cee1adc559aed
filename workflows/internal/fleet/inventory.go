package fleet

import (
	"cmp"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// inventory has the workflows that read what is in the account, whether or not an operation has it.
type inventory struct {
	// region is the worker's, and may be empty.
	region string
}

func (i inventory) exportFleet(ctx workflow.Context, ref observed.FleetRef) (fleet.Export, error) {
	if ref.Region = cmp.Or(ref.Region, i.region); ref.Region == "" {
		return fleet.Export{Refusal: "no region is known; give --region, or set AWS_REGION"}, nil
	}
	return op.Try(ctx, "read "+ref.ID, fleet.ExportFleet, ref)
}

func (i inventory) findLeaks(ctx workflow.Context, regions []string) (fleet.LeakReport, error) {
	if i.region != "" {
		regions = append(regions, i.region)
	}
	if len(regions) == 0 {
		return fleet.LeakReport{Unchecked: []string{"the worker has no AWS region"}}, nil
	}
	slices.Sort(regions)
	return op.Try(ctx, "look for leaks", fleet.FindLeaks, slices.Compact(regions))
}

func findFleets(ctx workflow.Context, name observed.FleetName) (core.Verdict, error) {
	return op.Try(ctx, "look for unrecorded fleets", fleet.FindUnrecorded, name)
}
