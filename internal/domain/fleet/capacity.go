package fleet

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Units returns what an instance counts for by its fleet's weights, or 0 if
// none fits. Of several that fit it takes the greatest, so that a scale-in errs
// towards keeping capacity.
func Units(instance observed.Instance, weights []observed.Weight) float64 {
	if !slices.ContainsFunc(weights, func(w observed.Weight) bool { return w.Units != 1 }) {
		return 1
	}
	var units float64
	for _, weight := range weights {
		fits := (weight.InstanceType == "" || weight.InstanceType == instance.Type) &&
			(len(weight.SubnetIDs) == 0 || slices.Contains(weight.SubnetIDs, instance.SubnetID))
		if fits {
			units = max(units, weight.Units)
		}
	}
	return units
}

// Fulfilled judges a fleet by EC2's own count.
func Fulfilled(fleet observed.Fleet, target observed.Target) core.Verdict {
	if !reaches(fleet.Fulfilled, target) {
		return core.Pendingf(core.CapacityPending, "%s has %v of %v", fleet.ID, fleet.Fulfilled, target)
	}
	return core.Metf("%s has its capacity of %v", fleet.ID, target)
}

// reaches holds each market to its target, since one cannot stand in for the other.
func reaches(have observed.Capacity[float64], target observed.Target) bool {
	return have.Spot+observed.Slack >= float64(target.Spot) && have.OnDemand+observed.Slack >= float64(target.OnDemand)
}

// Ready judges new capacity: the fleet is live and fulfilled, and enough of its
// instances are [Working].
func Ready(fleet observed.Fleet, instances []observed.Instance, target observed.Target) core.Verdict {
	if !fleet.State.Live() {
		return core.Stalef("%s is %s", fleet.ID, fleet.State)
	}
	if verdict := Fulfilled(fleet, target); verdict.State != core.Met {
		return verdict
	}
	var passing observed.Capacity[float64]
	var behind, faults []string
	for _, instance := range instances {
		switch working := ready.Working(instance, nil); {
		case working.State == core.Met:
			*observed.MarketOf(&passing, instance) += cmp.Or(instance.Units, 1)
		case working.Reason == core.NotServing:
			faults = append(faults, working.Message)
		case instance.Up():
			behind = append(behind, instance.ID)
		}
	}
	if reaches(passing, target) {
		return core.Metf("%s has its capacity of %v, running and passing status checks", fleet.ID, target)
	}
	if len(faults) > 0 {
		return core.Pendingf(core.NotServing, "%s has %v of %v in service: %s", fleet.ID, passing, target, core.Some(faults))
	}
	verdict := core.Pendingf(core.ChecksPending, "%s has %v of %v passing status checks", fleet.ID, passing, target)
	if len(behind) > 0 {
		verdict.Message += "; not yet " + core.Some(behind)
	}
	return verdict
}

// ReadyInside is Ready, once the instances that fail a gate of the agent's are left out.
func ReadyInside(fleet observed.Fleet, instances []observed.Instance, target observed.Target, gates map[string][]ready.Gate) core.Verdict {
	var passing []observed.Instance
	var shut []core.Verdict
	for _, instance := range instances {
		if len(gates[instance.ID]) == 0 {
			continue
		}
		if readiness := ready.Judge(instance, gates[instance.ID], nil); readiness.State == core.Met {
			passing = append(passing, instance)
		} else {
			shut = append(shut, readiness.Verdict)
		}
	}
	verdict := Ready(fleet, passing, target)
	if verdict.State == core.Met || len(shut) == 0 {
		return verdict
	}
	verdict = core.MostSevere(shut)
	verdict.Message, verdict.Waivable = fmt.Sprintf("%s waits for the gates of %s: %s", fleet.ID, core.Count(len(shut), "instance"), verdict.Message), nil
	return verdict
}

// Inherited returns the roles that a successor has to take over from a fleet whose instances have these.
// The load balancers that a request itself names are replaced with it.
func Inherited(roles observed.Roles, old, successor observed.Fleet) observed.Roles {
	roles.TargetGroups = slices.DeleteFunc(slices.Clone(roles.TargetGroups), func(group string) bool { return slices.Contains(old.TargetGroups, group) })
	return roles.With(observed.Roles{TargetGroups: successor.TargetGroups})
}

// unitsOf adds up the instances that are up and pass a test. One of unknown weight counts for one.
func unitsOf(instances []observed.Instance, counts func(observed.Instance) bool) (units observed.Capacity[float64]) {
	for _, instance := range instances {
		if instance.Up() && counts(instance) {
			*observed.MarketOf(&units, instance) += cmp.Or(instance.Units, 1)
		}
	}
	return units
}

func anyInstance(observed.Instance) bool { return true }

// dependable reports whether an instance works, and is not known to be about to stop.
func dependable(instance observed.Instance) bool {
	return instance.Risk == "" && ready.Working(instance, nil).State == core.Met
}

// AllListed reports whether some instances come to all that EC2 counts in their fleet.
func AllListed(fleet observed.Fleet, instances []observed.Instance) bool {
	listed := unitsOf(instances, anyInstance).Total()
	// That EC2 counts nothing in a dead fleet does not show that nothing is left.
	return listed+observed.Slack >= fleet.Fulfilled.Total() && (listed > 0 || fleet.State.Live())
}

func roundUp(units float64) int { return int(math.Ceil(units - observed.Slack)) }

// WithinLimit judges a target that is to be sent to EC2.
func WithinLimit(target observed.Target, unit string) core.Verdict {
	if most := config.MaxCapacity(unit); target.Total() > most {
		return core.Blockedf(core.RequestRefused, "a capacity of %d is above the limit of %d", target.Total(), most).WithRemedy("Ask for less.")
	}
	return core.Metf("")
}

// Launchable judges what a spec's own checks cannot, for one that did not come through the command line or has aged since.
func Launchable(request Request, target observed.Target, now time.Time) core.Verdict {
	var dates struct{ ValidUntil time.Time }
	if json.Unmarshal(request.JSON(), &dates) == nil && !dates.ValidUntil.IsZero() && dates.ValidUntil.Before(now) {
		return core.Blockedf(core.RequestRefused, "the request expired at %s", dates.ValidUntil.Format(time.RFC3339)).WithRemedy("Apply the spec without `ValidUntil`.")
	}
	spec := config.Fleet{SpotFleet: request.SpotFleet, EC2Fleet: request.EC2Fleet}
	return WithinLimit(target, spec.Unit())
}
