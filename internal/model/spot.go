package model

import "time"

// SpotUnavailability is how long an interruption, or a want of capacity, marks an instance type in a zone.
const SpotUnavailability = 3 * time.Minute

// SpotMark is spot capacity that EC2 has just taken back or run out of, and that is best avoided.
type SpotMark struct {
	Type  string    `json:"type"`
	Zone  string    `json:"zone"`
	Until time.Time `json:"until"`
}

func (m SpotMark) String() string { return m.Type + " in " + m.Zone }

// Fate is why an instance that is up cannot be counted on. The zero Fate is none.
type Fate string

const (
	// Warned is an instance that EC2 is about to take.
	Warned Fate = "Warned"
	// AtRisk is one that is drained for a rebalance recommendation.
	AtRisk Fate = "AtRisk"
	// Sick is one that has failed its status checks for too long.
	Sick Fate = "Sick"
)

// Threat is a fate that has hung over one of a fleet's instances since some time.
type Threat struct {
	InstanceID string    `json:"instanceId"`
	FleetID    string    `json:"fleetId"`
	Fate       Fate      `json:"fate"`
	Since      time.Time `json:"since"`
	// Until may be zero.
	Until time.Time `json:"until,omitzero"`
}

// SpotTrouble is what the drains know of the notices in a region.
type SpotTrouble struct {
	Marks   []SpotMark `json:"marks,omitempty"`
	Threats []Threat   `json:"threats,omitempty"`
}
