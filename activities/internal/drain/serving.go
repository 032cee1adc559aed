package drain

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// serving answers whether an instance works everywhere it belongs, by asking each source of the drain's table.
type serving struct{ *Activities }

// NewServing lends the drain's table of sources to the other kinds.
func NewServing(drains *Activities) clients.Serving { return serving{drains} }

// Roles returns every role that any of some instances has now, well or badly.
func (s serving) Roles(ctx context.Context, region string, instances []observed.Instance, since time.Time) (roles observed.Roles, err error) {
	if len(instances) == 0 {
		return roles, nil
	}
	for _, name := range drain.SourceNames() {
		if roles, err = s.source(name).addRoles(ctx, region, roles, instances, since); err != nil {
			return observed.Roles{}, err
		}
	}
	return roles, nil
}

// Faults says, by instance id, why some instances do not serve in some roles.
func (s serving) Faults(ctx context.Context, region string, roles observed.Roles, instances []observed.Instance, since time.Time) (map[string]string, error) {
	faults := map[string]string{}
	if len(instances) == 0 {
		return faults, nil
	}
	// The earlier source has the last word, since its fault is the likelier cause.
	for _, name := range slices.Backward(drain.SourceNames()) {
		found, err := s.source(name).faults(ctx, region, roles, instances, since)
		if err != nil {
			return nil, err
		}
		maps.Copy(faults, found)
	}
	return faults, nil
}

// Judge is for an instance that replaces no other. It belongs where it is found, and in the clusters that it is tagged for.
func (s serving) Judge(ctx context.Context, region string, instance observed.Instance, since time.Time) (core.Verdict, error) {
	one := []observed.Instance{instance}
	roles, err := s.Roles(ctx, region, one, since)
	if err != nil {
		return core.Verdict{}, err
	}
	placement := drain.PlacementOf(drain.Instance{}, drain.Observed{Instance: &instance}, s.cluster(), since)
	roles.Node = roles.Node || placement.NodeTag != "" && !s.cluster().OptedOut
	if placement.ECSTag != "" && roles.ECSCluster == "" && !slices.Contains(s.Settings.ECS.Clusters, config.None) {
		return drain.Serves(instance.ID, roles, "is tagged "+placement.ECSTag+", and has joined no ECS cluster"), nil
	}
	faults, err := s.Faults(ctx, region, roles, one, since)
	return drain.Serves(instance.ID, roles, faults[instance.ID]), err
}

func idsOf(instances []observed.Instance) []string {
	ids := make([]string, len(instances))
	for i, instance := range instances {
		ids[i] = instance.ID
	}
	return ids
}
