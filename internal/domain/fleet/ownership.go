package fleet

import (
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Foreign reports whether a fleet is tagged as another installation's.
func Foreign(fleet observed.Fleet, installation string) bool {
	theirs := fleet.Tags[observed.TagInstallation]
	return theirs != "" && theirs != installation
}

// StillHeld judges a fleet on an operation's record. Whichever installation adopted it last has it.
func StillHeld(name observed.FleetName, fleet observed.Fleet, installation string) core.Verdict {
	if !Foreign(fleet, installation) {
		return core.Metf("")
	}
	return core.Blockedf(core.NotOwned, "another installation with the same owner has adopted %s", fleet.ID).WithRemedy(fmt.Sprintf(
		"Give each installation its own `owner`. To take the fleet back, type `interlock adopt %s %s`.", name.OperationID(), fleet.ID))
}

// Cancellable proves that a cancel would terminate none of a fleet's instances.
func Cancellable(fleet observed.Fleet, instances []observed.Instance) core.Verdict {
	var stopped []string
	for _, instance := range instances {
		if instance.Spot && !instance.Up() && !instance.Gone() {
			stopped = append(stopped, instance.ID)
		}
	}
	if len(instances) == 0 && fleet.Fulfilled.Total() > 0 {
		return core.Pendingf(core.InstanceNotListed, "EC2 lists no instance of %s, so it is not known whether any is stopped", fleet.ID)
	}
	if len(stopped) == 0 {
		return core.Metf("")
	}
	return core.Blockedf(core.StoppedInstances, "to cancel %s would have EC2 terminate its stopped instances undrained: %s", fleet.ID, core.Some(stopped)).
		WithRemedy("Wait until EC2 starts them again. Or save what is on their disks, and terminate them.")
}

// Adoptable judges whether an operation may take a fleet that it was told to.
func Adoptable(ref observed.FleetRef, fleet *observed.Fleet, owner string) core.Verdict {
	if fleet == nil {
		// One read that shows nothing may be lagging, or empty.
		return core.Pendingf(core.NotOwned, "there is no fleet %s in %s", ref.ID, ref.Region)
	}
	theirOwner, theirName := fleet.Tags[observed.TagOwner], fleet.Tags[observed.TagName]
	switch {
	case theirOwner != "" && theirOwner != owner, theirName != "" && theirName != ref.Name:
		return core.Blockedf(core.NotOwned, "%s is tagged as %q of owner %q; remove its %s and %s tags once nothing else manages it",
			ref.ID, theirName, theirOwner, observed.TagOwner, observed.TagName)
	case fleet.Type != "" && fleet.Type != "maintain":
		return core.Blockedf(core.NotOwned, "%s is of type %s, and only a maintain fleet can be managed", ref.ID, fleet.Type)
	case !fleet.State.Live() && !fleet.State.Lingering():
		return core.Blockedf(core.NotOwned, "%s is %s, so there is nothing to adopt", ref.ID, fleet.State)
	}
	return core.Metf("")
}

// Others returns the fleets that carry an operation's tags, are not members of
// its record, and are live or have instances left.
func Others(name observed.FleetName, record Record, fleets []observed.Fleet, owner string) []Observed {
	var others []Observed
	for _, fleet := range fleets {
		if !observed.Tagged(fleet, owner, name.Name) || !fleet.State.Live() && !fleet.State.Lingering() {
			continue
		}
		seen := Describe(fleet)
		seen.Unfinished = fleet.State.Lingering() && fleet.Tags[observed.TagRetired] != ""
		if record.Knows(fleet) {
			i := slices.IndexFunc(record.Former, func(former Former) bool { return former.Is(fleet) })
			if i < 0 {
				continue
			}
			// A fleet that was once seen dead and now shows as live is a lagging read.
			ended := record.Former[i].Ended
			if ended == Retired || ended == Lost && fleet.State.Live() {
				continue
			}
			seen.Returned = fleet.State.Live()
		}
		others = append(others, seen)
	}
	return others
}

// Unrecorded judges whether an operation may launch with these other fleets about. No dead one stops it.
func Unrecorded(name observed.FleetName, others []Observed) core.Verdict {
	var live []string
	for _, other := range others {
		if other.Returned {
			return core.Stalef("%s has come back", other.ID)
		}
		if other.State.Live() {
			live = append(live, other.ID)
		}
	}
	if len(live) == 0 {
		return core.Metf("")
	}
	verdict := core.Blockedf(core.AdoptionRequired,
		"this Temporal has no record of %s with this owner and name: %s", core.Count(len(live), "live fleet"), core.Some(live))
	verdict.Subjects = live
	return verdict.WithRemedy(fmt.Sprintf(
		"If nothing else manages it, type `interlock adopt %s %s`, or apply with `--adopt`. If it belongs to another installation, set another `owner`.",
		name.OperationID(), live[0]))
}

// Accounted judges whether an operation may call itself steady, or destroyed,
// with these other fleets about.
func Accounted(name observed.FleetName, others []Observed) core.Verdict {
	verdict := Unrecorded(name, others)
	i := slices.IndexFunc(others, Observed.Orphaned)
	if verdict.State != core.Met || i < 0 {
		return verdict
	}
	id := others[i].ID
	verdict = core.Blockedf(core.AdoptionRequired, "%s still has instances: an earlier operation cancelled it, and did not finish draining them", id)
	verdict.Subjects = []string{id}
	return verdict.WithRemedy(fmt.Sprintf("To drain them, type `interlock adopt %s %s`, or apply with `--adopt`. To keep them, remove the fleet's `%s` tag.",
		name.OperationID(), id, observed.TagRetired))
}

// NoneLeft words the end of a destroy, and names what is not ours to end.
func NoneLeft(name string, others []Observed) string {
	message := "no fleet of " + name + " is left"
	for _, other := range others {
		message += "; " + other.ID + ", which somebody else cancelled, keeps its instances"
	}
	return message
}

// Unused proves that no fleet will launch from a former member's templates again.
func Unused(former Former, fleets []observed.Fleet) (core.Evidence, core.Verdict) {
	i := slices.IndexFunc(fleets, former.Is)
	switch {
	case i >= 0 && fleets[i].State.Dead():
		return core.Evidence{Proof: core.ProofUnused, Detail: fleets[i].ID + " is " + string(fleets[i].State)}, core.Metf("")
	case i >= 0:
		return core.Evidence{}, core.Stalef("%s shows as %s", fleets[i].ID, fleets[i].State)
	case former.Ended == Unlaunched:
		return core.Evidence{Proof: core.ProofUnused, Detail: "EC2 refused every launch from them"}, core.Metf("")
	}
	return core.Evidence{}, core.Blockedf(core.FleetUnconfirmed, "EC2 does not show that their fleet has ended")
}
