package model

import (
	"time"

	"github.com/interlock-ops/interlock/config"
)

// RevisionOf returns a word that changes with the terms of a fleet's drains. A
// count would not do: a shard's drains can outlive the workflow that counted.
func RevisionOf(policy config.DrainPolicy, demand *config.DemandSource) string {
	return Digest([]string{Digest(policy.WithDefaults()), Digest(demand)})
}

// FleetDrain is a drain as the fleet that ordered it sees it.
type FleetDrain struct {
	InstanceID string `json:"instanceId"`
	FleetID    string `json:"fleetId"`
	Revision   string `json:"revision"`
	// Since is when it began, or if it is Done when it ended. No two of a shard end at the same time.
	Since   time.Time `json:"since"`
	Done    bool      `json:"done,omitempty"`
	Verdict Verdict   `json:"verdict,omitzero"`
	// Asked, Granted and Begun are those of its [Drain].
	Asked   bool `json:"asked,omitempty"`
	Granted bool `json:"granted,omitempty"`
	Begun   bool `json:"begun,omitempty"`
	// Outcome is set once it is known how the drain ends.
	Outcome  DrainOutcome `json:"outcome,omitempty"`
	Evidence []Evidence   `json:"evidence,omitempty"`
}

// Departed reports whether the instance has been terminated, by whatever hand.
func (d FleetDrain) Departed() bool { return d.Outcome == DrainTerminated || d.Outcome == DrainEnded }

// DrainWatch is what a survey needs in order to follow an operation's drains.
type DrainWatch struct {
	// Busy is set while the operation may have drains. Without it the shards are
	// asked only when there is something to remove.
	Busy     bool          `json:"busy,omitempty"`
	Budget   config.Budget `json:"budget,omitempty"`
	Revision string        `json:"revision,omitempty"`
	// Graceful is set if there are commands, by which an instance finishes its work and takes no more.
	Graceful bool `json:"graceful,omitempty"`
	// Reported is, for each shard, when the last drain ended that the operation knows of.
	Reported [DrainShards]time.Time `json:"reported"`
}

// SkipBefore has the watch pass over the drains that ended before t, which were an earlier workflow's.
func (w *DrainWatch) SkipBefore(t time.Time) {
	for shard := range w.Reported {
		w.Reported[shard] = t
	}
}

// DrainsQuestion asks for the drains that the Fleet operation of a name has ordered. Those that it has Reported come without their evidence.
type DrainsQuestion struct {
	Fleet    string                 `json:"fleet"`
	Reported [DrainShards]time.Time `json:"reported"`
}

// Removal is how the instances that should leave an operation's fleets are getting on.
type Removal struct {
	// Verdict is Met when nothing is left to remove.
	Verdict Verdict      `json:"verdict"`
	Submit  []Submission `json:"submit,omitempty"`
	Recall  []string     `json:"recall,omitempty"`
	// Ended are the drains that have ended since DrainWatch.Reported.
	Ended []FleetDrain `json:"ended,omitempty"`
	// Draining counts the drains that are open.
	Draining int `json:"-"`
}

// Submission is instances of one fleet whose drains should be ordered now.
type Submission struct {
	FleetID     string   `json:"fleetId"`
	PoolSize    int      `json:"poolSize"`
	InstanceIDs []string `json:"instanceIds"`
	// Fates has those of them that go because of one.
	Fates map[string]Fate `json:"fates,omitempty"`
	// Spare has the units of those that go only because the fleet can do without them.
	Spare map[string]float64 `json:"spare,omitempty"`
}
