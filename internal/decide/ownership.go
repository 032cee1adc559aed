package decide

import (
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/internal/model"
)

// Tagged reports whether a fleet carries an installation's tags for this name.
func Tagged(fleet model.Fleet, owner, name string) bool {
	return fleet.Tags[model.TagOwner] == owner && fleet.Tags[model.TagName] == name
}

// Owned proves that a recorded fleet may be changed: its tags must agree with the record.
func Owned(ref model.FleetRef, fleet *model.Fleet, owner string) (model.Evidence, model.Verdict) {
	if fleet == nil {
		return model.Evidence{}, model.Pendingf(model.FleetUnconfirmed, "EC2 does not list %s", ref.ID)
	}
	tags := fmt.Sprintf("%s=%s, %s=%s", model.TagOwner, owner, model.TagName, ref.Name)
	if !Tagged(*fleet, owner, ref.Name) {
		return model.Evidence{}, model.Blockedf(model.NotOwned, "%s is no longer tagged %s", ref.ID, tags).
			WithRemedy(fmt.Sprintf("Put the tags back, or type `interlock adopt %s %s`.", ref.OperationID(), ref.ID))
	}
	return model.Evidence{Proof: model.ProofOwned, Detail: ref.ID + " is on record, and tagged " + tags}, model.Metf("")
}

// Adoptable judges whether an operation may take a fleet that it was told to.
func Adoptable(ref model.FleetRef, fleet *model.Fleet, owner string) model.Verdict {
	if fleet == nil {
		// One read that shows nothing may be lagging, or empty.
		return model.Pendingf(model.NotOwned, "there is no fleet %s in %s", ref.ID, ref.Region)
	}
	theirOwner, theirName := fleet.Tags[model.TagOwner], fleet.Tags[model.TagName]
	switch {
	case theirOwner != "" && theirOwner != owner, theirName != "" && theirName != ref.Name:
		return model.Blockedf(model.NotOwned, "%s is tagged as %q of owner %q; remove its %s and %s tags once nothing else manages it",
			ref.ID, theirName, theirOwner, model.TagOwner, model.TagName)
	case fleet.Type != "" && fleet.Type != "maintain":
		return model.Blockedf(model.NotOwned, "%s is of type %s, and only a maintain fleet can be managed", ref.ID, fleet.Type)
	case !fleet.State.Live() && !fleet.State.Lingering():
		return model.Blockedf(model.NotOwned, "%s is %s, so there is nothing to adopt", ref.ID, fleet.State)
	}
	return model.Metf("")
}

// Others returns the fleets that carry an operation's tags, are not members of
// its record, and are live or have instances left.
func Others(name model.FleetName, record model.FleetRecord, fleets []model.Fleet, owner string) []model.Sighting {
	var others []model.Sighting
	for _, fleet := range fleets {
		if !Tagged(fleet, owner, name.Name) || !fleet.State.Live() && !fleet.State.Lingering() {
			continue
		}
		seen := Describe(fleet)
		seen.Unfinished = fleet.State.Lingering() && fleet.Tags[model.TagRetired] != ""
		if record.Knows(fleet) {
			i := slices.IndexFunc(record.Former, func(former model.Former) bool { return former.Is(fleet) })
			if i < 0 {
				continue
			}
			// A fleet that was once seen dead and now shows as live is a lagging read.
			ended := record.Former[i].Ended
			if ended == model.Retired || ended == model.Lost && fleet.State.Live() {
				continue
			}
			seen.Returned = fleet.State.Live()
		}
		others = append(others, seen)
	}
	return others
}

// Unrecorded judges whether an operation may launch with these other fleets about. No dead one stops it.
func Unrecorded(name model.FleetName, others []model.Sighting) model.Verdict {
	var live []string
	for _, other := range others {
		if other.Returned {
			return model.Mootf("%s has come back", other.ID)
		}
		if other.State.Live() {
			live = append(live, other.ID)
		}
	}
	if len(live) == 0 {
		return model.Metf("")
	}
	verdict := model.Blockedf(model.AdoptionRequired,
		"%s is live and tagged with this owner and name, but this Temporal has no record of it", model.Some(live))
	verdict.Subjects = live
	return verdict.WithRemedy(fmt.Sprintf(
		"If nothing else manages it, type `interlock adopt %s %s`, or apply with `--adopt`. If it belongs to another installation, set another `owner`.",
		name.OperationID(), live[0]))
}

// Accounted judges whether an operation may call itself steady, or destroyed,
// with these other fleets about.
func Accounted(name model.FleetName, others []model.Sighting) model.Verdict {
	verdict := Unrecorded(name, others)
	i := slices.IndexFunc(others, model.Sighting.Orphaned)
	if verdict.State != model.Met || i < 0 {
		return verdict
	}
	id := others[i].ID
	verdict = model.Blockedf(model.AdoptionRequired, "%s still has instances: an earlier operation cancelled it, and did not finish draining them", id)
	verdict.Subjects = []string{id}
	return verdict.WithRemedy(fmt.Sprintf("To drain them, type `interlock adopt %s %s`, or apply with `--adopt`. To keep them, remove the fleet's `%s` tag.",
		name.OperationID(), id, model.TagRetired))
}

// NoneLeft words the end of a destroy, and names what is not ours to end.
func NoneLeft(name string, others []model.Sighting) string {
	message := "no fleet of " + name + " is left"
	for _, other := range others {
		message += "; " + other.ID + ", which somebody else cancelled, keeps its instances"
	}
	return message
}

// Unused proves that no fleet will launch from a former member's templates again.
func Unused(former model.Former, fleets []model.Fleet) (model.Evidence, model.Verdict) {
	i := slices.IndexFunc(fleets, former.Is)
	switch {
	case i >= 0 && fleets[i].State.Dead():
		return model.Evidence{Proof: model.ProofUnused, Detail: fleets[i].ID + " is " + string(fleets[i].State)}, model.Metf("")
	case i >= 0:
		return model.Evidence{}, model.Mootf("%s shows as %s", fleets[i].ID, fleets[i].State)
	case former.Ended == model.Unlaunched:
		return model.Evidence{Proof: model.ProofUnused, Detail: "EC2 refused every launch from them"}, model.Metf("")
	}
	return model.Evidence{}, model.Blockedf(model.FleetUnconfirmed, "EC2 does not show that their fleet has ended")
}
