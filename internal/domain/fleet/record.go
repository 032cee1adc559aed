package fleet

import (
	"cmp"
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Former is a fleet that is a member no longer.
type Former struct {
	Member
	// Ended is its last Condition.
	Ended Condition `json:"ended"`
}

// Record is a Fleet operation's own account of what it holds and wants.
type Record struct {
	Members []Member `json:"members,omitempty"`
	Former  []Former `json:"former,omitempty"`
	// Capacity is wanted now. Declared is the spec's, which a scale leaves behind, or followsDemand.
	Capacity   int  `json:"capacity"`
	Declared   int  `json:"declared"`
	Destroying bool `json:"destroying,omitempty"`
	// Roles are those of the fleets that are being replaced.
	Roles observed.Roles `json:"roles,omitzero"`
}

// followsDemand is stored in place of the capacity of a spec that has a demand source.
const followsDemand = -1

// Declare takes a spec's capacity. One that has not changed keeps a later scale, and demand starts from what there is.
func (r *Record) Declare(spec *config.Fleet) {
	if spec.Demand != nil {
		r.Declared = followsDemand
	} else if capacity := spec.DesiredCapacity(); capacity != r.Declared {
		r.Capacity, r.Declared = capacity, capacity
	}
}

// Knows reports whether a fleet is, or was, a member.
func (r *Record) Knows(fleet observed.Fleet) bool {
	return slices.ContainsFunc(r.Members, func(m Member) bool { return m.Is(fleet) }) ||
		slices.ContainsFunc(r.Former, func(f Former) bool { return f.Is(fleet) })
}

// Wanted returns the member that runs, or else will run, the resolved request. It is nil if there is none.
// One that exists comes first, so that an adopted fleet makes a launch needless.
func (r *Record) Wanted(resolved *ResolvedVersions) *Member {
	if r.Destroying {
		return nil
	}
	var unlaunched *Member
	for i := range r.Members {
		member := &r.Members[i]
		if member.IsCancelled() || !resolved.Match(member.Hash) {
			continue
		}
		if member.ID != "" {
			return member
		}
		unlaunched = cmp.Or(unlaunched, member)
	}
	return unlaunched
}

// Member returns the member that has a fleet id, or nil.
func (r *Record) Member(fleetID string) *Member {
	for i := range r.Members {
		if r.Members[i].ID == fleetID {
			return &r.Members[i]
		}
	}
	return nil
}
