package fleet

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// ActiveThreats returns the threats that count at a time. A failed status check does only after its grace.
func ActiveThreats(threats []drain.Threat, health config.Health, now time.Time) []drain.Threat {
	return slices.DeleteFunc(slices.Clone(threats), func(threat drain.Threat) bool {
		return !threat.Holds(now) || threat.Risk == observed.Sick && now.Sub(threat.Since) < time.Duration(health.Grace)
	})
}

// MarkRisks gives instances their risks. A warning outranks any other, and one from before an instance's start is void.
func MarkRisks(instances []observed.Instance, threats []drain.Threat) {
	byID := map[string]drain.Threat{}
	for _, threat := range threats {
		if byID[threat.InstanceID].Risk != observed.Warned {
			byID[threat.InstanceID] = threat
		}
	}
	for i, instance := range instances {
		if threat := byID[instance.ID]; instance.Up() && !instance.Launched.Truncate(time.Second).After(threat.Since) {
			instances[i].Risk = threat.Risk
		}
	}
}

// Avoid returns the offers to leave out for some marks. It is nil if they touch no offer, or would leave none.
func Avoid(offers []Offer, marks []drain.SpotMark) *ExcludedPools {
	var excluded ExcludedPools
	for place, offer := range offers {
		excluded.Weights = append(excluded.Weights, offer.Weight)
		if slices.ContainsFunc(marks, func(mark drain.SpotMark) bool { return touches(mark, offer) }) {
			excluded.Skipped = append(excluded.Skipped, place)
		}
	}
	if len(excluded.Skipped) == 0 || len(excluded.Skipped) == len(offers) {
		return nil
	}
	excluded.Marks = slices.DeleteFunc(slices.Clone(marks), func(mark drain.SpotMark) bool {
		return !slices.ContainsFunc(offers, func(offer Offer) bool { return touches(mark, offer) })
	})
	return &excluded
}

// DescribeExclusion words a change to the pools that a fleet leaves out.
func DescribeExclusion(fleetID string, excluded *ExcludedPools) string {
	if excluded == nil {
		return "let " + fleetID + " launch in all its pools again"
	}
	return "had " + fleetID + " avoid " + ExcludedNames(*excluded)
}

// ExcludedNames names the pools that are left out.
func ExcludedNames(excluded ExcludedPools) string {
	pools := make([]string, len(excluded.Marks))
	for i, mark := range excluded.Marks {
		pools[i] = mark.String()
	}
	return core.Some(pools)
}

func touches(mark drain.SpotMark, offer Offer) bool {
	return offer.InstanceType != "" && offer.InstanceType == mark.Type && (len(offer.Zones) == 0 || slices.Contains(offer.Zones, mark.Zone))
}

// ExcludedPools keeps a fleet out of spot pools that are best avoided.
type ExcludedPools struct {
	// Skipped are the places, among the request's offers, of those left out. Without any, which are is not known.
	Skipped []int            `json:"skipped,omitempty"`
	Marks   []drain.SpotMark `json:"marks,omitempty"`
	// Weights are the whole request's, since EC2 shows only those of the offers that are left.
	Weights []observed.Weight `json:"weights,omitempty"`
}

// Same reports whether two exclusions, of which a nil one is none, leave out the same offers.
func (d *ExcludedPools) Same(other *ExcludedPools) bool {
	if d == nil || other == nil {
		return d == other
	}
	return slices.Equal(d.Skipped, other.Skipped)
}

// Skips is Skipped, or nothing for nil.
func (d *ExcludedPools) Skips() []int {
	if d == nil {
		return nil
	}
	return d.Skipped
}

// Or is the exclusion of a fleet that may have either of two that differ. It is the Same as neither.
func (d *ExcludedPools) Or(other *ExcludedPools) *ExcludedPools {
	return &ExcludedPools{Weights: cmp.Or(other, d).Weights}
}

// Offer is one of the ways in which a request lets its fleet launch: an override of a launch template.
type Offer struct {
	observed.Weight
	// Zones is empty if it names none.
	Zones []string
}
