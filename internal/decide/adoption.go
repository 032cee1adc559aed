package decide

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/internal/model"
)

// AdoptedHash is the hash for a fleet that is adopted. Runs are the pins of the request that EC2
// describes, and wanted the spec's; either is nil if it cannot be resolved.
func AdoptedHash(tagged string, runs, wanted *model.Pins) string {
	// EC2 adds defaults to what it was sent, so of the two a tag is the better witness for the spec that launched the fleet.
	if runs == nil || wanted.Match(tagged) || tagged != "" && !wanted.Match(runs.Hash()) {
		return tagged
	}
	return runs.Hash()
}

// Named judges the fleet that a spec's adoptFleet names, which is nil if EC2 is sure that there is
// none. One that is Serving is to be adopted. One that has ended is passed over only on a sign that
// it has been adopted before, since to a wrong id the answer is the same.
func Named(named model.NamedFleet, fleet *model.Fleet, listed []model.Fleet, owner string) (model.Sighting, model.Verdict) {
	seen, what := model.Sighting{ID: named.ID, Standing: model.Vanished}, "which EC2 does not know in "+named.Region
	if fleet != nil {
		if seen, what = Describe(*fleet), "which is "+string(fleet.State); !fleet.State.Dead() {
			return seen, Adoptable(named.FleetRef, fleet, owner)
		}
	}
	if fleet != nil && Tagged(*fleet, owner, named.Name) || ranBefore(named, listed, owner) {
		return seen, model.Metf("")
	}
	return seen, model.Blockedf(model.NotOwned, "adoptFleet names %s, %s, and nothing shows that it was ever adopted", named.ID, what).
		WithRemedy("Check the id, the region and the account. To launch a new fleet, remove `adoptFleet` from the spec.")
}

// ranBefore reports whether this name has run the spec's request, or has a live fleet that it cannot
// launch beside anyway.
func ranBefore(named model.NamedFleet, listed []model.Fleet, owner string) bool {
	record, runs := named.Record, named.Pins.Match
	return slices.ContainsFunc(record.Members, func(member model.Member) bool { return runs(member.Hash) }) ||
		slices.ContainsFunc(record.Former, func(former model.Former) bool { return runs(former.Hash) }) ||
		slices.ContainsFunc(listed, func(fleet model.Fleet) bool {
			return Tagged(fleet, owner, named.Name) && (runs(fleet.Tags[model.TagHash]) || fleet.State.Live() && !record.Knows(fleet))
		})
}

// Export says what a spec needs to know of a fleet, which is nil if EC2 does not list it.
func Export(ref model.FleetRef, fleet *model.Fleet, request model.FleetRequest, owner string) model.FleetExport {
	if fleet != nil {
		ref.Name = cmp.Or(ref.Name, fleet.Tags[model.TagName])
	}
	export := model.FleetExport{FleetName: ref.FleetName}
	switch verdict := Adoptable(ref, fleet, owner); {
	case fleet != nil && !fleet.State.Live():
		export.Refusal = fmt.Sprintf("%s is %s, and only a live fleet can be imported", ref.ID, fleet.State)
	case verdict.State != model.Met:
		export.Refusal = verdict.Message
	default:
		export.NameTag, export.Capacity, export.Request = fleet.Tags["Name"], fleet.Target.Total(), request
		export.Notes = exportNotes(Describe(*fleet))
	}
	return export
}

func exportNotes(seen model.Sighting) (notes []string) {
	if seen.Hash != "" {
		notes = append(notes, "Interlock has run this fleet before. If you have its spec, apply that with --adopt: after this one, it would replace the fleet")
	}
	if seen.Templates {
		notes = append(notes, "the spec names launch templates that are deleted when this fleet ends; put your own in their place")
	}
	if seen.Detoured {
		notes = append(notes, "the spec may lack overrides whose spot pools the fleet was avoiding")
	}
	return notes
}
