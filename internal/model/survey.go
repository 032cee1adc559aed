package model

import (
	"time"

	"github.com/interlock-ops/interlock/config"
)

// FleetQuestion is what a Fleet operation needs to know to take its next step.
type FleetQuestion struct {
	FleetName
	Record  FleetRecord  `json:"record"`
	Request FleetRequest `json:"request"`
	// Pins are kept until they are due, so that a lagging read cannot flip them back.
	Pins   *Pins       `json:"pins,omitempty"`
	Trend  Trend       `json:"trend,omitzero"`
	Drain  DrainWatch  `json:"drain"`
	Inside InsideGates `json:"inside,omitzero"`

	// These are the spec's, with their defaults.
	Demand   *config.Demand   `json:"demand,omitempty"`
	Replace  config.Replace   `json:"replace,omitzero"`
	Fallback *config.Fallback `json:"fallback,omitempty"`
	Health   config.Health    `json:"health"`
}

// FleetSurvey answers a FleetQuestion.
type FleetSurvey struct {
	// Pins are the last that could be resolved, and Unresolved why there are no newer ones.
	Pins       *Pins    `json:"pins,omitempty"`
	Unresolved *Verdict `json:"unresolved,omitempty"`
	// Members has one sighting for each member of the record, in order.
	Members []Sighting `json:"members,omitempty"`
	// Others carry the operation's tags, are not members, and are live or have instances left.
	Others []Sighting `json:"others,omitempty"`
	// Newcomer has the aim and the detour with which a fleet would be launched, if the pinned request has none.
	Newcomer Sighting `json:"newcomer,omitzero"`
	// NextWindow is set while no maintenance window is open.
	NextWindow time.Time `json:"nextWindow,omitzero"`

	// Demand is Met if there is no source, or it gave a figure. Size.Target is the capacity that is wanted now.
	Demand Verdict   `json:"demand"`
	Trend  Trend     `json:"trend,omitzero"`
	Size   FleetSize `json:"size"`
	// Unchecked says what is left undone because instances' fates are not known, and why.
	Unchecked string `json:"unchecked,omitempty"`

	// Gate judges the capacity of the member that runs the pinned request.
	Gate    Verdict `json:"gate,omitzero"`
	Removal Removal `json:"removal"`
}

// Fingerprint implements Sighted.
func (s FleetSurvey) Fingerprint() Fingerprint {
	detail := Digest([]string{s.Gate.Message, s.Removal.Verdict.Message, s.Demand.Message, s.Unchecked, Digest(s.Size)})
	s.Gate.Message, s.Removal.Verdict.Message, s.Demand.Message, s.Unchecked = "", "", "", ""
	s.Size, s.Trend, s.Newcomer.Detour = FleetSize{Target: s.Size.Target}, Trend{}, nil
	if s.Pins != nil {
		s.Pins = &Pins{Hashes: s.Pins.Hashes}
	}
	if s.Unresolved != nil {
		s.Unresolved = &Verdict{State: s.Unresolved.State, Reason: s.Unresolved.Reason}
	}
	return Fingerprint{Facts: Digest(s), Detail: detail}
}
