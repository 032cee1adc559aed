package fleet

import (
	"context"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/remote"
)

// ReadFleetRecord returns a Fleet operation's record, which is empty if it is not running.
func (a *Activities) ReadFleetRecord(ctx context.Context, name observed.FleetName) (fleet.Record, error) {
	record, err := remote.QueryOpen[fleet.Record](ctx, a.Temporal, name.OperationID(), core.QueryFleet)
	return record, remote.IgnoreNotFound(err)
}
