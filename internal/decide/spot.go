package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// threatens reports whether a cause leaves a fleet an instance short, sooner or later.
func threatens(c model.Cause) bool {
	return c.Admitted && c.Outcome != model.DrainWithdrawn && (c.Kind == model.CauseSpot || c.Kind == model.CauseRebalance && !c.CordonOnly)
}

// SpotTrouble gathers what some drains' notices say of spot capacity, and of fleets' instances.
func SpotTrouble(drains []*model.Drain, now time.Time) (trouble model.SpotTrouble) {
	// A lagging read may show an instance as up for a while after it has gone.
	const afterlife = 2 * time.Minute
	for _, d := range drains {
		for _, c := range d.Causes.Where(threatens) {
			threat := model.Threat{InstanceID: d.InstanceID, FleetID: d.Place.Pool, Fate: model.AtRisk, Since: c.At, Until: c.Until}
			if c.Kind == model.CauseSpot {
				threat.Fate = model.Warned
				trouble.Marks = append(trouble.Marks, model.SpotMark{Type: d.Place.Type, Zone: d.Place.Zone, Until: c.At.Add(model.SpotUnavailability)})
			}
			if d.Life.Gone() && !d.Ended.IsZero() {
				threat.Until = model.Earliest(threat.Until, d.Ended.Add(afterlife))
			}
			if config.IsFleetID(threat.FleetID) && holds(threat, now) {
				trouble.Threats = append(trouble.Threats, threat)
			}
		}
	}
	trouble.Marks = Unavailable(trouble.Marks, now)
	return trouble
}

func holds(threat model.Threat, now time.Time) bool {
	return threat.Until.IsZero() || threat.Until.After(now)
}

// Looming returns the threats that count at a time. A failed status check does only after its grace.
func Looming(threats []model.Threat, health config.Health, now time.Time) []model.Threat {
	return slices.DeleteFunc(slices.Clone(threats), func(threat model.Threat) bool {
		return !holds(threat, now) || threat.Fate == model.Sick && now.Sub(threat.Since) < time.Duration(health.Grace)
	})
}

// Doom gives instances their fates. A warning outranks any other, and one from before an instance's start is void.
func Doom(instances []model.Instance, threats []model.Threat) {
	byID := map[string]model.Threat{}
	for _, threat := range threats {
		if byID[threat.InstanceID].Fate != model.Warned {
			byID[threat.InstanceID] = threat
		}
	}
	for i, instance := range instances {
		if threat := byID[instance.ID]; instance.Up() && !instance.Launched.Truncate(time.Second).After(threat.Since) {
			instances[i].Fate = threat.Fate
		}
	}
}

// Avoid returns the detour round some marks. It is nil if they touch no offer, or would leave none.
func Avoid(offers []model.Offer, marks []model.SpotMark) *model.Detour {
	var detour model.Detour
	for place, offer := range offers {
		detour.Weights = append(detour.Weights, offer.Weight)
		if slices.ContainsFunc(marks, func(mark model.SpotMark) bool { return touches(mark, offer) }) {
			detour.Skipped = append(detour.Skipped, place)
		}
	}
	if len(detour.Skipped) == 0 || len(detour.Skipped) == len(offers) {
		return nil
	}
	detour.Marks = slices.DeleteFunc(slices.Clone(marks), func(mark model.SpotMark) bool {
		return !slices.ContainsFunc(offers, func(offer model.Offer) bool { return touches(mark, offer) })
	})
	return &detour
}

// Rerouted words a fleet's being put on a detour, or with nil taken off it.
func Rerouted(fleetID string, detour *model.Detour) string {
	if detour == nil {
		return "let " + fleetID + " launch in all its pools again"
	}
	return "had " + fleetID + " avoid " + Avoided(*detour)
}

// Avoided names the pools that a detour goes round.
func Avoided(detour model.Detour) string {
	pools := make([]string, len(detour.Marks))
	for i, mark := range detour.Marks {
		pools[i] = mark.String()
	}
	return model.Some(pools)
}

func touches(mark model.SpotMark, offer model.Offer) bool {
	return offer.InstanceType != "" && offer.InstanceType == mark.Type && (len(offer.Zones) == 0 || slices.Contains(offer.Zones, mark.Zone))
}

// Unavailable returns, in order, the latest mark of each type and zone that holds at a time.
func Unavailable(marks []model.SpotMark, now time.Time) []model.SpotMark {
	marks = slices.DeleteFunc(slices.Clone(marks), func(mark model.SpotMark) bool { return !mark.Until.After(now) })
	slices.SortFunc(marks, func(a, b model.SpotMark) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Zone, b.Zone), b.Until.Compare(a.Until))
	})
	return slices.CompactFunc(marks, func(a, b model.SpotMark) bool { return a.Type == b.Type && a.Zone == b.Zone })
}
