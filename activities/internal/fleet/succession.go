package fleet

import (
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
)

// This file holds a new fleet to serving wherever the old one does.

// rolesToInherit reads where a fleet's instances serve, and returns what that asks of its successor.
func (a *Activities) rolesToInherit(ctx context.Context, region string, old, successor observed.Fleet, since time.Time) (observed.Roles, error) {
	instances, err := a.Account.Region(region).FleetInstances(ctx, old)
	if err != nil {
		return observed.Roles{}, err
	}
	if len(instances) == 0 && old.State.Live() && old.Fulfilled.Total() > 0 {
		return observed.Roles{}, core.Pendingf(core.InstanceNotListed, "EC2 lists no instance of %s, so it is not known where they serve", old.ID).Err()
	}
	instances = slices.DeleteFunc(instances, func(instance observed.Instance) bool { return !instance.Up() })
	roles, err := a.Serving.Roles(ctx, region, instances, since)
	return fleet.Inherited(roles, old, successor), err
}

// addFaults sets the Fault of each instance that does not serve in some roles.
func (a *Activities) addFaults(ctx context.Context, region string, roles observed.Roles, instances []observed.Instance, since time.Time) error {
	faults, err := a.Serving.Faults(ctx, region, roles, instances, since)
	for i := range instances {
		instances[i].Fault = faults[instances[i].ID]
	}
	return err
}

// findRoles adds to the roles on record, since a predecessor gives its own up as it is drained.
func (o *observation) findRoles(ctx context.Context) error {
	if o.Wanted == nil || o.input.AnyRoles {
		return nil
	}
	predecessors := o.Predecessors()
	if len(predecessors) == 0 {
		o.roles = observed.Roles{}
	}
	for _, old := range predecessors {
		if old.Fleet.ID == "" {
			continue // EC2 does not list it, and its cancel will read it again.
		}
		roles, err := o.rolesToInherit(ctx, o.input.Region, old.Fleet, o.Wanted.Fleet, o.Recently())
		if err != nil {
			return err
		}
		o.roles = o.roles.With(roles)
	}
	o.result.Roles = o.roles
	return nil
}

// checkServing is check for the wanted member, with its roles.
func (o *observation) checkServing(ctx context.Context) error {
	if err := o.check(ctx, o.Wanted); err != nil {
		return err
	}
	member, roles := o.Wanted, o.result.Roles
	// That says whether the image can be drained. One agent that goes offline later is for its own drain to report.
	roles.Agent = o.input.Drain.Graceful && !o.input.AnyRoles && member.State() != fleet.MemberActive
	return o.addFaults(ctx, o.input.Region, roles, member.Instances, o.since)
}

// successorServes proves again, just before a fleet is cancelled, that another does its work.
func (a *Activities) successorServes(ctx context.Context, cancel fleet.CancelRequest, old, successor observed.Fleet) (core.Evidence, error) {
	region, now := a.Account.Region(cancel.Region), time.Now()
	var roles observed.Roles
	if !cancel.AnyRoles {
		found, err := a.rolesToInherit(ctx, cancel.Region, old, successor, now)
		if err != nil {
			return core.Evidence{}, err
		}
		roles = cancel.Roles.With(found)
	}
	instances, err := region.FleetInstances(ctx, successor)
	if err != nil {
		return core.Evidence{}, err
	}
	if err := region.AddChecks(ctx, instances); err != nil {
		return core.Evidence{}, err
	}
	if err := a.addFaults(ctx, cancel.Region, roles, instances, now); err != nil {
		return core.Evidence{}, err
	}
	verdict := fleet.Ready(successor, instances, cancel.Target)
	evidence := core.Evidence{Proof: core.ProofSuccessor, Detail: verdict.Message}
	if names := roles.Names(); len(names) > 0 {
		evidence.Detail += "; each is " + core.Some(names)
	}
	return evidence, verdict.Err()
}
