package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// AdoptedHash is the hash for a fleet that is adopted. Runs are the resolved versions of the request that EC2
// describes, and wanted the spec's; either is nil if it cannot be resolved.
func AdoptedHash(tagged string, runs, wanted *ResolvedVersions) string {
	// EC2 adds defaults to what it was sent, so of the two a tag is the better witness for the spec that launched the fleet.
	if runs == nil || wanted.Match(tagged) || tagged != "" && !wanted.Match(runs.Hash()) {
		return tagged
	}
	return runs.Hash()
}

// Named judges the fleet that a spec's adoptFleet names, which is nil if EC2 is sure that there is
// none. One that is Serving is to be adopted. One that has ended is passed over only on a sign that
// it has been adopted before, since to a wrong id the answer is the same.
func Named(named NamedFleetRequest, fleet *observed.Fleet, listed []observed.Fleet, owner string) (Observed, core.Verdict) {
	seen, what := Observed{ID: named.ID, Condition: Vanished}, "which EC2 does not know in "+named.Region
	if fleet != nil {
		if seen, what = Describe(*fleet), "which is "+string(fleet.State); !fleet.State.Dead() {
			return seen, Adoptable(named.FleetRef, fleet, owner)
		}
	}
	if fleet != nil && observed.Tagged(*fleet, owner, named.Name) || ranBefore(named, listed, owner) {
		return seen, core.Metf("")
	}
	return seen, core.Blockedf(core.NotOwned, "adoptFleet names %s, %s, and nothing shows that it was ever adopted", named.ID, what).
		WithRemedy("Check the id, the region and the account. To launch a new fleet, remove `adoptFleet` from the spec.")
}

// ranBefore reports whether this name has run the spec's request, or has a live fleet that it cannot
// launch beside anyway.
func ranBefore(named NamedFleetRequest, listed []observed.Fleet, owner string) bool {
	record, runs := named.Record, named.Resolved.Match
	return slices.ContainsFunc(record.Members, func(member Member) bool { return runs(member.Hash) }) ||
		slices.ContainsFunc(record.Former, func(former Former) bool { return runs(former.Hash) }) ||
		slices.ContainsFunc(listed, func(fleet observed.Fleet) bool {
			return observed.Tagged(fleet, owner, named.Name) && (runs(fleet.Tags[observed.TagHash]) || fleet.State.Live() && !record.Knows(fleet))
		})
}

// ExportOf says what a spec needs to know of a fleet, which is nil if EC2 does not list it.
func ExportOf(ref observed.FleetRef, fleet *observed.Fleet, request Request, owner string) Export {
	if fleet != nil {
		ref.Name = cmp.Or(ref.Name, fleet.Tags[observed.TagName])
	}
	export := Export{FleetName: ref.FleetName}
	switch verdict := Adoptable(ref, fleet, owner); {
	case fleet != nil && !fleet.State.Live():
		export.Refusal = fmt.Sprintf("%s is %s, and only a live fleet can be imported", ref.ID, fleet.State)
	case verdict.State != core.Met:
		export.Refusal = verdict.Message
	default:
		export.NameTag, export.Capacity, export.Request = fleet.Tags["Name"], fleet.Target.Total(), request
		export.Notes = exportNotes(Describe(*fleet))
	}
	return export
}

func exportNotes(seen Observed) (notes []string) {
	if seen.Hash != "" {
		notes = append(notes, "Interlock has run this fleet before. If you have its spec, apply that with --adopt: after this one, it would replace the fleet")
	}
	if seen.Templates {
		notes = append(notes, "the spec names launch templates that are deleted when this fleet ends; put your own in their place")
	}
	if seen.HasExclusions {
		notes = append(notes, "the spec may lack overrides whose spot pools the fleet was avoiding")
	}
	return notes
}

// AdoptRequest asks for a fleet to be tagged as an operation's own.
type AdoptRequest struct {
	observed.FleetRef
	// Token is for a fleet that has none.
	Token string `json:"token"`
	// Request is the spec's, which the fleet may turn out to run. It is empty if the fleet is only to be drained.
	Request Request `json:"request,omitzero"`
}

// NamedFleetRequest asks what to make of the fleet that a spec's adoptFleet names.
type NamedFleetRequest struct {
	observed.FleetRef
	Record Record `json:"record"`
	// Resolved are the spec's.
	Resolved *ResolvedVersions `json:"pins,omitempty"`
}

// Export is what a spec needs to know of a live fleet.
type Export struct {
	// FleetName has the name that was asked for, or else the one that the fleet is tagged with.
	observed.FleetName
	// Refusal, if set, is why no operation could adopt the fleet.
	Refusal  string  `json:"refusal,omitempty"`
	NameTag  string  `json:"nameTag,omitempty"`
	Capacity int     `json:"capacity"`
	Request  Request `json:"request"`
	// Notes tell how the request may differ from the one that Interlock launched the fleet with.
	Notes []string `json:"notes,omitempty"`
}
