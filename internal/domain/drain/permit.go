package drain

import (
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Permitted proves that an instance may be disrupted by choice: it is not protected, and if a fleet wants it gone,
// that fleet is ours, has it and does not need it. Every step that touches the instance asks again. The node may be nil.
func Permitted(in Instance, seen Observed, node *observed.Node, owner string) Result {
	if seen.State().Gone() {
		return restart(core.Stalef("%s has gone", in.ID), Restart{})
	}
	if seen.Instance == nil {
		return Departed(in.ID, seen)
	}
	return AllOf(fleetAgrees(in, seen, owner), unprotected(in, *seen.Instance, node))
}

func fleetAgrees(in Instance, seen Observed, owner string) Result {
	cause, ordered := in.Causes.Latest(CauseFleet)
	if !ordered {
		return Passed()
	}
	owned, verdict := observed.Owned(*cause.Fleet, seen.Fleet, owner)
	if verdict.State != core.Met {
		return Result{Verdict: verdict}
	}
	if seen.Instance.FleetID != cause.Fleet.ID {
		return Result{Verdict: core.Pendingf(core.NotOwned, "EC2 does not show %s as an instance of %s", in.ID, cause.Fleet.ID)}
	}
	// The fleet's own recall may come too late. If it still wants the instance gone, it orders that again.
	if NeededAgain(in, seen) {
		return Result{
			Verdict: core.Pendingf(core.Draining, "%s can no longer do without %s", cause.Fleet.ID, in.ID),
			Updates: []Update{{Cause: cause.ID(), Close: "its fleet needs it again"}},
		}
	}
	return Passed(owned)
}

// NeededAgain reports whether a fleet can no longer do without a surplus instance whose drain is not known to have begun.
func NeededAgain(in Instance, seen Observed) bool {
	cause, _ := in.Causes.Latest(CauseFleet)
	if cause.Spare == 0 || seen.Fleet == nil || seen.Instance == nil {
		return false
	}
	return !in.SurelyTouched() && !seen.CommandsArrived && observed.Needs(*seen.Fleet, *seen.Instance, cause.Spare)
}

func unprotected(in Instance, instance observed.Instance, node *observed.Node) Result {
	if _, waived := in.Waiver(core.ProofUnprotected); !waived && instance.Protected() {
		return protected(in, "is tagged "+observed.TagProtect, "Remove the tag when the instance may go.")
	}
	return NodeUnprotected(in, node)
}

// NodeUnprotected is the part of [Permitted] that depends on the node, which may be nil.
func NodeUnprotected(in Instance, node *observed.Node) Result {
	if waiver, waived := in.Waiver(core.ProofUnprotected); waived {
		return Passed(waiver.Evidence())
	}
	if node != nil && node.DoNotDisrupt {
		return protected(in, "its node "+node.Name+" is annotated do-not-disrupt", "Remove the annotation when the node may go.")
	}
	return proven(core.ProofUnprotected, "no %s tag", observed.TagProtect)
}

func protected(in Instance, how, remedy string) Result {
	verdict := core.Blockedf(core.InstanceProtected, "%s has to go for %s, but %s", in.ID, in.Causes, how)
	return Result{Verdict: verdict.WithRemedy(remedy, core.ProofUnprotected)}
}

// MayJoin reports whether the instance could be in one of a source's clusters without its drain's knowing.
func (in Instance) MayJoin(source Source) bool {
	_, waived := in.Waiver(source.Proof)
	return source.Member != nil && !source.Member(in.Served.Roles) && !waived
}

// StillOutside judges a new search for such an instance. If it has joined a cluster,
// its drain goes back for a slot in that cluster's budget, and empties it there.
func StillOutside(in Instance, source Source, located Result) Result {
	if !located.Passed() {
		return Result{Verdict: located.Verdict}
	}
	if !source.Member(located.Served.Roles) {
		return Passed()
	}
	result := restart(core.Stalef("%s has joined a cluster since its drain began", in.ID), Restart{Source: source.Name})
	result.Served.Roles = located.Served.Roles
	return result
}
