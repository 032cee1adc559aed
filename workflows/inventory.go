package workflows

import (
	"cmp"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// The workflows in this file read what is in the account, whether or not an operation has it.

func (w workflows) exportFleet(ctx workflow.Context, ref model.FleetRef) (model.FleetExport, error) {
	if ref.Region = cmp.Or(ref.Region, w.host.Region); ref.Region == "" {
		return model.FleetExport{Refusal: "no region is known; give --region, or set AWS_REGION"}, nil
	}
	return op.Try(ctx, "read "+ref.ID, fleets.ExportFleet, ref)
}

func (w workflows) findLeaks(ctx workflow.Context, regions []string) (model.LeakReport, error) {
	if w.host.Region != "" {
		regions = append(regions, w.host.Region)
	}
	if len(regions) == 0 {
		return model.LeakReport{Unchecked: []string{"the worker has no AWS region"}}, nil
	}
	slices.Sort(regions)
	return op.Try(ctx, "look for leaks", fleets.FindLeaks, slices.Compact(regions))
}
