package drain

import (
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// RevisionOf returns a word that changes with the terms of a fleet's drains. A
// count would not do: a shard's drains can outlive the workflow that counted.
func RevisionOf(policy config.DrainPolicy, demand *config.DemandSource) string {
	return core.Digest([]string{core.Digest(policy.WithDefaults()), core.Digest(demand)})
}

// FleetDrain is a drain as the fleet that ordered it sees it.
type FleetDrain struct {
	InstanceID string `json:"instanceId"`
	FleetID    string `json:"fleetId"`
	Revision   string `json:"revision"`
	// Since is when it began, or if it is Done when it ended. No two of a shard end at the same time.
	Since   time.Time    `json:"since"`
	Done    bool         `json:"done,omitempty"`
	Verdict core.Verdict `json:"verdict,omitzero"`
	// Asked, Granted and Begun are those of its [Drain].
	Asked   bool `json:"asked,omitempty"`
	Granted bool `json:"granted,omitempty"`
	Begun   bool `json:"begun,omitempty"`
	// Outcome is set once it is known how the drain ends.
	Outcome  Outcome         `json:"outcome,omitempty"`
	Evidence []core.Evidence `json:"evidence,omitempty"`
}

// Departed reports whether the instance has been terminated, by whatever hand.
func (d FleetDrain) Departed() bool { return d.Outcome == DrainTerminated || d.Outcome == DrainEnded }

// FleetDrainsRequest asks for the drains that the Fleet operation of a name has ordered. Those that it has Reported come without their evidence.
type FleetDrainsRequest struct {
	Fleet    string            `json:"fleet"`
	Reported [Shards]time.Time `json:"reported"`
}
