package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/observed"
)

var drainProofs = []core.Proof{
	core.ProofOwned, core.ProofUnprotected, core.ProofWithinBudget, core.ProofNodeEmpty, core.ProofTasksStopped, core.ProofDeregistered, core.ProofDrained,
}

// Plan adds to a plan what applying a Fleet spec would do, and reports
// whether that adds capacity, which needs egress. Adopted are the fleets that it would adopt.
func Plan(plan *core.Plan, request ObserveRequest, state Observation, adopted []Observed) (addsCapacity bool) {
	for _, seen := range state.Members {
		plan.Sees = append(plan.Sees, describe(seen, "is on record"))
	}
	for _, seen := range state.Others {
		plan.Sees = append(plan.Sees, describe(seen, "has this owner and name, and is not on record"))
	}
	if state.Resolved == nil {
		plan.Halts = state.Unresolved
		return false
	}
	plan.Sees = append(plan.Sees, "the request has the hash "+state.Resolved.Hash())
	if verdict := Comparable(request.Record, state.Resolved); verdict.State != core.Met {
		plan.Halts = &verdict
		return false
	}

	held, others := slices.Concat(state.Members, adopted), slices.Clone(state.Others)
	for _, seen := range adopted {
		plan.Changes = append(plan.Changes, core.Change{Action: "adopt " + seen.ID})
		others = slices.DeleteFunc(others, func(other Observed) bool { return other.ID == seen.ID })
		if request.Demand != nil && seen.State.Live() {
			state.Size.Target = max(state.Size.Target, seen.Target.Total())
		}
	}
	wanted := servingWith(held, state.Resolved)
	if verdict := Accounted(request.FleetName, others); verdict.State == core.Blocked {
		// A live stranger stops a launch. Any other change is made before the halt.
		plan.Halts = &verdict
		if wanted == nil && Unrecorded(request.FleetName, others).State == core.Blocked {
			return false
		}
	}
	planDemand(plan, request, state)
	target := request.Request.Split(state.Size.Target)
	if wanted != nil && wanted.Desired != nil {
		target = wanted.Desired.Asked
	}
	proofs := drainProofs
	if request.Demand != nil {
		proofs = append(slices.Clone(proofs), core.ProofIdle)
	}
	addsCapacity = planCapacity(plan, wanted, target, proofs)
	if wanted == nil && slices.ContainsFunc(held, func(seen Observed) bool { return seen.Condition == Serving }) {
		planPace(plan, request, state)
	}
	if state.Checks != nil {
		proofs = append(slices.Clone(proofs), checks.Proof)
	}
	planRetirement(plan, held, wanted, proofs)
	return addsCapacity
}

// servingWith returns the live fleet that runs the resolved request, or nil.
func servingWith(fleets []Observed, resolved *ResolvedVersions) *Observed {
	for i, seen := range fleets {
		if seen.Condition == Serving && resolved.Match(seen.Hash) {
			return &fleets[i]
		}
	}
	return nil
}

func planDemand(plan *core.Plan, request ObserveRequest, state Observation) {
	switch {
	case state.Size.Sizing == core.SizedByDemand:
		plan.Sees = append(plan.Sees, fmt.Sprintf("%s, which asks for a capacity of %d", state.Demand.Message, Asks(*request.Demand, state.Size.Demand)))
	case state.Demand.State != core.Met:
		plan.Halts = cmp.Or(plan.Halts, &state.Demand)
	}
}

// planPace tells how, and when, a replacement would go.
func planPace(plan *core.Plan, request ObserveRequest, state Observation) {
	if request.Replace.Rolling() && state.NewFleet.Desired != nil {
		surge, unavailable := request.Replace.Limits(state.Size.Target)
		plan.Sees = append(plan.Sees, fmt.Sprintf("the replacement rolls: the new fleet starts at %v and grows as old instances go, with at most %d over the capacity and %d under",
			state.NewFleet.Desired.Asked, surge, unavailable))
	}
	if state.Checks != nil {
		plan.Expect(*state.Checks)
	}
	if !state.NextWindow.IsZero() {
		plan.Halts = cmp.Or(plan.Halts, new(AwaitingWindow("the replacement begins", state.NextWindow)))
	}
}

const launchAction = "launch a fleet"

// IsLaunch reports whether a change of a plan launches a fleet.
func IsLaunch(change core.Change) bool { return strings.HasPrefix(change.Action, launchAction) }

func planCapacity(plan *core.Plan, wanted *Observed, target observed.Target, toDrain []core.Proof) (adds bool) {
	needsEgress := []core.Proof{core.ProofEgress}
	if wanted == nil {
		plan.Changes = append(plan.Changes, core.Change{Action: fmt.Sprintf("%s with a target of %v, and wait until it is ready", launchAction, target), Proofs: needsEgress})
		return true
	}
	seen := *wanted
	if seen.Target == target {
		return false
	}
	resize := core.Change{Action: fmt.Sprintf("set the target of %s from %v to %v", seen.ID, seen.Target, target), Proofs: []core.Proof{core.ProofOwned}}
	if adds = target.Exceeds(seen.Target); adds {
		resize.Proofs = append(resize.Proofs, needsEgress...)
	}
	plan.Changes = append(plan.Changes, resize)
	if seen.Target.Exceeds(target) {
		plan.Changes = append(plan.Changes, core.Change{Action: "drain and terminate the surplus instances of " + seen.ID, Destroys: true, Proofs: toDrain})
	}
	return adds
}

// planRetirement tells what becomes of every fleet but the wanted one.
func planRetirement(plan *core.Plan, held []Observed, wanted *Observed, toDrain []core.Proof) {
	for i, seen := range held {
		if &held[i] == wanted {
			continue
		}
		if seen.Condition == Serving {
			plan.Changes = append(plan.Changes, core.Change{
				Action: "cancel " + seen.ID + ", leaving its instances running", Destroys: true, Proofs: []core.Proof{core.ProofOwned, core.ProofSuccessor},
			})
		}
		if seen.Condition == Serving || seen.Condition == Retiring {
			plan.Changes = append(plan.Changes, core.Change{Action: "drain and terminate each instance of " + seen.ID, Destroys: true, Proofs: toDrain})
		}
	}
}

func describe(seen Observed, relation string) string {
	if seen.State == "" {
		return fmt.Sprintf("%s %s, and EC2 does not list it", cmp.Or(seen.ID, "a launch"), relation)
	}
	return fmt.Sprintf("%s %s: %s, target %v, hash %s", seen.ID, relation, seen.State, seen.Target, cmp.Or(seen.Hash, "unknown"))
}
