package decide

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/internal/model"
)

var drainProofs = []model.Proof{
	model.ProofOwned, model.ProofUnprotected, model.ProofWithinBudget, model.ProofNodeEmpty, model.ProofTasksStopped, model.ProofDeregistered, model.ProofDrained,
}

// PlanFleet adds to a plan what applying a Fleet spec would do, and reports
// whether that adds capacity, which needs egress. Adopted are the fleets that it would adopt.
func PlanFleet(plan *model.Plan, question model.FleetQuestion, survey model.FleetSurvey, adopted []model.Sighting) (addsCapacity bool) {
	for _, seen := range survey.Members {
		plan.Sees = append(plan.Sees, describe(seen, "is on record"))
	}
	for _, seen := range survey.Others {
		plan.Sees = append(plan.Sees, describe(seen, "has this owner and name, and is not on record"))
	}
	if survey.Pins == nil {
		plan.Halts = survey.Unresolved
		return false
	}
	plan.Sees = append(plan.Sees, "the request has the hash "+survey.Pins.Hash())
	if verdict := Comparable(question.Record, survey.Pins); verdict.State != model.Met {
		plan.Halts = &verdict
		return false
	}

	held, others := slices.Concat(survey.Members, adopted), slices.Clone(survey.Others)
	for _, seen := range adopted {
		plan.Changes = append(plan.Changes, model.Change{Action: "adopt " + seen.ID})
		others = slices.DeleteFunc(others, func(other model.Sighting) bool { return other.ID == seen.ID })
		if question.Demand != nil && seen.State.Live() {
			survey.Size.Target = max(survey.Size.Target, seen.Target.Total())
		}
	}
	wanted := slices.IndexFunc(held, func(seen model.Sighting) bool { return seen.Standing == model.Serving && survey.Pins.Match(seen.Hash) })
	if verdict := Accounted(question.FleetName, others); verdict.State == model.Blocked {
		// A live stranger stops a launch. Any other change is made before the halt.
		if plan.Halts = &verdict; wanted < 0 && Unrecorded(question.FleetName, others).State == model.Blocked {
			return false
		}
	}
	planDemand(plan, question, survey)
	target := question.Request.Split(survey.Size.Target)
	if wanted >= 0 && held[wanted].Aim != nil {
		target = held[wanted].Aim.Asked
	}
	proofs := drainProofs
	if question.Demand != nil {
		proofs = append(slices.Clone(proofs), model.ProofIdle)
	}
	addsCapacity = planCapacity(plan, held, wanted, target, proofs)
	if wanted < 0 && slices.ContainsFunc(held, func(seen model.Sighting) bool { return seen.Standing == model.Serving }) {
		planPace(plan, question, survey)
	}
	planRetirement(plan, held, wanted, proofs)
	return addsCapacity
}

func planDemand(plan *model.Plan, question model.FleetQuestion, survey model.FleetSurvey) {
	switch {
	case survey.Size.Sizing == model.SizedByDemand:
		plan.Sees = append(plan.Sees, fmt.Sprintf("%s, which asks for a capacity of %d", survey.Demand.Message, Asks(*question.Demand, survey.Size.Demand)))
	case survey.Demand.State != model.Met:
		plan.Halts = cmp.Or(plan.Halts, &survey.Demand)
	}
}

// planPace tells how, and when, a replacement would go.
func planPace(plan *model.Plan, question model.FleetQuestion, survey model.FleetSurvey) {
	if question.Replace.Rolling() && survey.Newcomer.Aim != nil {
		surge, unavailable := question.Replace.Limits(survey.Size.Target)
		plan.Sees = append(plan.Sees, fmt.Sprintf("the replacement rolls: the new fleet starts at %v and grows as old instances go, with at most %d over the capacity and %d under",
			survey.Newcomer.Aim.Asked, surge, unavailable))
	}
	if !survey.NextWindow.IsZero() {
		plan.Halts = cmp.Or(plan.Halts, new(AwaitingWindow("the replacement begins", survey.NextWindow)))
	}
}

func planCapacity(plan *model.Plan, held []model.Sighting, wanted int, target model.Target, toDrain []model.Proof) (adds bool) {
	needsEgress := []model.Proof{model.ProofEgress}
	if wanted < 0 {
		plan.Changes = append(plan.Changes, model.Change{Action: fmt.Sprintf("launch a fleet with a target of %v, and wait until it is ready", target), Proofs: needsEgress})
		return true
	}
	seen := held[wanted]
	if seen.Target == target {
		return false
	}
	resize := model.Change{Action: fmt.Sprintf("set the target of %s from %v to %v", seen.ID, seen.Target, target), Proofs: []model.Proof{model.ProofOwned}}
	if adds = target.Exceeds(seen.Target); adds {
		resize.Proofs = append(resize.Proofs, needsEgress...)
	}
	plan.Changes = append(plan.Changes, resize)
	if seen.Target.Exceeds(target) {
		plan.Changes = append(plan.Changes, model.Change{Action: "drain and terminate the surplus instances of " + seen.ID, Destroys: true, Proofs: toDrain})
	}
	return adds
}

// planRetirement tells what becomes of every fleet but the wanted one.
func planRetirement(plan *model.Plan, held []model.Sighting, wanted int, toDrain []model.Proof) {
	for i, seen := range held {
		if i == wanted {
			continue
		}
		if seen.Standing == model.Serving {
			plan.Changes = append(plan.Changes, model.Change{
				Action: "cancel " + seen.ID + ", leaving its instances running", Destroys: true, Proofs: []model.Proof{model.ProofOwned, model.ProofSuccessor},
			})
		}
		if seen.Standing == model.Serving || seen.Standing == model.Retiring {
			plan.Changes = append(plan.Changes, model.Change{Action: "drain and terminate each instance of " + seen.ID, Destroys: true, Proofs: toDrain})
		}
	}
}

func describe(seen model.Sighting, relation string) string {
	if seen.State == "" {
		return fmt.Sprintf("%s %s, and EC2 does not list it", cmp.Or(seen.ID, "a launch"), relation)
	}
	return fmt.Sprintf("%s %s: %s, target %v, hash %s", seen.ID, relation, seen.State, seen.Target, cmp.Or(seen.Hash, "unknown"))
}
