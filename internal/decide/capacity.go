package decide

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/interlock-ops/interlock/internal/model"
)

// slack absorbs the rounding in sums of fractional weights.
const slack = 1e-6

// Units returns what an instance counts for by its fleet's weights, or 0 if
// none fits. Of several that fit it takes the greatest, so that a scale-in errs
// towards keeping capacity.
func Units(instance model.Instance, weights []model.Weight) float64 {
	if !slices.ContainsFunc(weights, func(w model.Weight) bool { return w.Units != 1 }) {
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
func Fulfilled(fleet model.Fleet, target model.Target) model.Verdict {
	if !reaches(fleet.Fulfilled, target) {
		return model.Pendingf(model.CapacityPending, "%s has %v of %v", fleet.ID, fleet.Fulfilled, target)
	}
	return model.Metf("%s has its capacity of %v", fleet.ID, target)
}

// reaches holds each market to its target, since one cannot stand in for the other.
func reaches(have model.Capacity[float64], target model.Target) bool {
	return have.Spot+slack >= float64(target.Spot) && have.OnDemand+slack >= float64(target.OnDemand)
}

// Ready judges new capacity: the fleet is live and fulfilled, and enough of its
// instances are running, pass their status checks and have their volumes.
func Ready(fleet model.Fleet, instances []model.Instance, target model.Target) model.Verdict {
	if !fleet.State.Live() {
		return model.Mootf("%s is %s", fleet.ID, fleet.State)
	}
	if verdict := Fulfilled(fleet, target); verdict.State != model.Met {
		return verdict
	}
	var passing model.Capacity[float64]
	var behind []string
	for _, instance := range instances {
		switch {
		case Working(instance, nil).State == model.Met:
			*marketOf(&passing, instance) += cmp.Or(instance.Units, 1)
		case instance.Up():
			behind = append(behind, instance.ID)
		}
	}
	if reaches(passing, target) {
		return model.Metf("%s has its capacity of %v, running and passing status checks", fleet.ID, target)
	}
	verdict := model.Pendingf(model.ChecksPending, "%s has %v of %v passing status checks", fleet.ID, passing, target)
	if len(behind) > 0 {
		verdict.Message += "; not yet " + model.Some(behind)
	}
	return verdict
}

// ReadyInside is Ready, once the instances that fail a gate of the agent's are left out.
func ReadyInside(fleet model.Fleet, instances []model.Instance, target model.Target, gates map[string][]Gate) model.Verdict {
	var passing []model.Instance
	var shut []model.Verdict
	for _, instance := range instances {
		if len(gates[instance.ID]) == 0 {
			continue
		}
		if readiness := Readiness(instance, gates[instance.ID], nil); readiness.State == model.Met {
			passing = append(passing, instance)
		} else {
			shut = append(shut, readiness.Verdict)
		}
	}
	verdict := Ready(fleet, passing, target)
	if verdict.State == model.Met || len(shut) == 0 {
		return verdict
	}
	verdict = Gravest(shut)
	verdict.Message, verdict.Waivable = fmt.Sprintf("%s waits for the gates of %s: %s", fleet.ID, model.Count(len(shut), "instance"), verdict.Message), nil
	return verdict
}

// unitsOf adds up the instances that are up and pass a test. One of unknown weight counts for one.
func unitsOf(instances []model.Instance, counts func(model.Instance) bool) (units model.Capacity[float64]) {
	for _, instance := range instances {
		if instance.Up() && counts(instance) {
			*marketOf(&units, instance) += cmp.Or(instance.Units, 1)
		}
	}
	return units
}

func anyInstance(model.Instance) bool { return true }

// dependable reports whether an instance works, and is not known to be about to stop.
func dependable(instance model.Instance) bool {
	return instance.Fate == "" && Working(instance, nil).State == model.Met
}

// AllListed reports whether some instances come to all that EC2 counts in their fleet.
func AllListed(fleet model.Fleet, instances []model.Instance) bool {
	listed := unitsOf(instances, anyInstance).Total()
	// That EC2 counts nothing in a dead fleet does not show that nothing is left.
	return listed+slack >= fleet.Fulfilled.Total() && (listed > 0 || fleet.State.Live())
}

func roundUp(units float64) int { return int(math.Ceil(units - slack)) }

// needs reports whether a fleet would be short of its target without an instance of so many units.
func needs(fleet model.Fleet, instance model.Instance, units float64) bool {
	excess := model.Capacity[float64]{
		Spot:     fleet.Fulfilled.Spot - float64(fleet.Target.Spot),
		OnDemand: fleet.Fulfilled.OnDemand - float64(fleet.Target.OnDemand),
	}
	return fleet.State.Live() && units > *marketOf(&excess, instance)+slack
}

func marketOf(capacity *model.Capacity[float64], instance model.Instance) *float64 {
	if instance.Spot {
		return &capacity.Spot
	}
	return &capacity.OnDemand
}
