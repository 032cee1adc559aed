package drain

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/observed"
)

// SpotUnavailability is how long an interruption, or a want of capacity, marks an instance type in a zone.
const SpotUnavailability = 3 * time.Minute

// SpotMark is spot capacity that EC2 has just taken back or run out of, and that is best avoided.
type SpotMark struct {
	Type  string    `json:"type"`
	Zone  string    `json:"zone"`
	Until time.Time `json:"until"`
}

func (m SpotMark) String() string { return m.Type + " in " + m.Zone }

// Threat is a risk that has threatened one of a fleet's instances since some time.
type Threat struct {
	InstanceID string        `json:"instanceId"`
	FleetID    string        `json:"fleetId"`
	Risk       observed.Risk `json:"fate"`
	Since      time.Time     `json:"since"`
	// Until may be zero.
	Until time.Time `json:"until,omitzero"`
}

// SpotTrouble is what the drains know of the notices in a region.
type SpotTrouble struct {
	Marks   []SpotMark `json:"marks,omitempty"`
	Threats []Threat   `json:"threats,omitempty"`
	// Recommended has every rebalance recommendation, whatever its policy, and so with no FleetID.
	Recommended []Threat `json:"recommended,omitempty"`
}

// Holds reports whether the threat has not run out.
func (t Threat) Holds(now time.Time) bool { return t.Until.IsZero() || t.Until.After(now) }

// Unavailable returns, in order, the latest mark of each type and zone that holds at a time.
func Unavailable(marks []SpotMark, now time.Time) []SpotMark {
	marks = slices.DeleteFunc(slices.Clone(marks), func(mark SpotMark) bool { return !mark.Until.After(now) })
	slices.SortFunc(marks, func(a, b SpotMark) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Zone, b.Zone), b.Until.Compare(a.Until))
	})
	return slices.CompactFunc(marks, func(a, b SpotMark) bool { return a.Type == b.Type && a.Zone == b.Zone })
}
