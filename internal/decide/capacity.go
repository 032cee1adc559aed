package decide

import (
	"cmp"
	"fmt"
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

// HasExcess reports whether a fleet may have an instance to spare.
func HasExcess(fleet model.Fleet) bool {
	least := 1.0
	if len(fleet.Weights) > 0 {
		least = slices.MinFunc(fleet.Weights, func(a, b model.Weight) int { return cmp.Compare(a.Units, b.Units) }).Units
	}
	return fleet.Fulfilled.Spot-float64(fleet.Target.Spot)+slack >= least ||
		fleet.Fulfilled.OnDemand-float64(fleet.Target.OnDemand)+slack >= least
}

// Surplus picks the instances that a fleet can lose without falling below its
// target, in its market or in all. It keeps to those whose drains have begun.
func Surplus(fleet model.Fleet, instances []model.Instance, open map[string]model.FleetDrain) ([]model.Instance, model.Verdict) {
	candidates := slices.DeleteFunc(slices.Clone(instances), func(i model.Instance) bool { return !i.Up() })
	var listed model.Capacity[float64]
	for _, instance := range candidates {
		if instance.Units == 0 {
			return nil, model.Blockedf(model.WeightUnknown, "%s is a %s, which no weight of %s fits, so no instance can be picked to go",
				instance.ID, instance.Type, fleet.ID).WithRemedy("Terminate the surplus instances yourself.")
		}
		*marketOf(&listed, instance) += instance.Units
	}
	// Either count may lag behind a termination, so the lesser is believed.
	excess := model.Capacity[float64]{
		Spot:     min(listed.Spot, fleet.Fulfilled.Spot) - float64(fleet.Target.Spot),
		OnDemand: min(listed.OnDemand, fleet.Fulfilled.OnDemand) - float64(fleet.Target.OnDemand),
	}
	slices.SortFunc(candidates, func(a, b model.Instance) int {
		return cmp.Or(
			trueFirst(open[a.ID].Begun, open[b.ID].Begun),
			trueFirst(!a.Protected(), !b.Protected()),
			trueFirst(open[a.ID].Granted, open[b.ID].Granted),
			b.Launched.Compare(a.Launched), // the newest has the least work to lose
			cmp.Compare(a.ID, b.ID),
		)
	})
	var surplus []model.Instance
	for _, instance := range candidates {
		if left := marketOf(&excess, instance); open[instance.ID].Begun || instance.Units <= min(*left, excess.Total())+slack {
			*left -= instance.Units
			surplus = append(surplus, instance)
		}
	}
	return surplus, model.Metf("")
}

func marketOf(capacity *model.Capacity[float64], instance model.Instance) *float64 {
	if instance.Spot {
		return &capacity.Spot
	}
	return &capacity.OnDemand
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
