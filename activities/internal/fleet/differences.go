package fleet

import (
	"context"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
)

// CompareFleet returns how a request differs from the one that EC2 describes for a fleet, with secrets hidden.
func (a *Activities) CompareFleet(ctx context.Context, request fleet.ComparisonRequest) ([]core.Difference, error) {
	region := a.Account.Region(request.Region)
	described, runs, err := region.Export(ctx, request.ID)
	if err != nil {
		return nil, err
	}
	if described == nil {
		return nil, core.Pendingf(core.FleetUnconfirmed, "EC2 does not list %s", request.ID).Err()
	}
	resolved, err := region.Resolve(ctx, runs)
	if err != nil {
		return nil, err
	}
	from, err := region.Contents(ctx, runs, resolved)
	if err != nil {
		return nil, err
	}
	to, err := region.Contents(ctx, request.Request, request.Resolved)
	if err != nil {
		return nil, err
	}
	return fleet.Compare(from, to)
}
