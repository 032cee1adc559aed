package model

import (
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
)

// DrainShards is how many workflows share a region's drains. Running shards
// hold instances by it, so it cannot change.
const DrainShards = 4

// The signal and the query of a drain shard. One signal carries every order, so
// that they are read in the order sent.
const (
	SignalDrainOrder = "order"
	QueryDrains      = "drains"
)

// ShardOf returns the shard that owns an instance's drain.
func ShardOf(instanceID string) int {
	return int(crc32.ChecksumIEEE([]byte(instanceID)) % DrainShards)
}

// ShardID is the id of a shard's workflow.
func ShardID(region string, shard int) string { return fmt.Sprintf("drains/%s/%d", region, shard) }

// DrainCause is why instances of one fleet are drained, and how.
type DrainCause struct {
	Fleet FleetRef `json:"fleet"`
	// Revision stands for the spec's drain policy.
	Revision string        `json:"revision"`
	Commands []string      `json:"commands,omitempty"`
	Timeout  time.Duration `json:"timeout"`
	// Budget is how many of the fleet's instances may be disrupted at once.
	Budget int `json:"budget"`
}

// Equal reports whether two causes ask for the same.
func (c DrainCause) Equal(other DrainCause) bool {
	return c.Fleet == other.Fleet && c.Revision == other.Revision && c.Timeout == other.Timeout &&
		c.Budget == other.Budget && slices.Equal(c.Commands, other.Commands)
}

// RevisionOf returns a word that changes with a drain policy. A count would
// not do: a shard's drains can outlive the workflow that counted.
func RevisionOf(policy config.Drain) string { return digest(policy.WithDefaults()) }

// DrainAction is what a DrainOrder asks for.
type DrainAction string

const (
	// DrainSubmit starts drains, or gives running ones a newer cause.
	DrainSubmit DrainAction = "submit"
	// DrainRecall takes back drains that have not touched their instance.
	DrainRecall DrainAction = "recall"
	// DrainAbort takes back all of the operation's drains that have not decided to terminate.
	DrainAbort DrainAction = "abort"
	// DrainResume retries blocked drains, with a waiver if one is given.
	DrainResume DrainAction = "resume"
)

// DrainOrder is an operation's word to the drain shards of its region.
type DrainOrder struct {
	Action      DrainAction `json:"action"`
	From        FleetName   `json:"from"`
	InstanceIDs []string    `json:"instanceIds,omitempty"`
	Cause       *DrainCause `json:"cause,omitempty"`
	Waiver      *Waiver     `json:"waiver,omitempty"`
}

// Stage is a step of the one drain. Stages are stored by name, so that new ones
// can go between.
type Stage string

// The stages, in order.
const (
	StageAdmit     Stage = "Admit"
	StageBudget    Stage = "Budget"
	StageSend      Stage = "Send"
	StageCommands  Stage = "Commands"
	StageTerminate Stage = "Terminate"
	StageGone      Stage = "Gone"
	StageRelease   Stage = "Release"
	StageDone      Stage = "Done"
)

// Drain is one instance's way out of service.
type Drain struct {
	InstanceID string `json:"instanceId"`
	// FleetID names its cause. Revision is that cause's.
	FleetID  string    `json:"fleetId"`
	Revision string    `json:"revision"`
	Stage    Stage     `json:"stage"`
	Since    time.Time `json:"since"`
	Verdict  Verdict   `json:"verdict,omitzero"`
	// Granted is set while it holds a place in its pool's budget.
	Granted bool `json:"granted,omitempty"`
	// Begun is set once anything may have been sent to the instance.
	Begun bool `json:"begun,omitempty"`
	// Marker is the comment on its SSM command, by which a lost reply is found.
	Marker    string   `json:"marker,omitempty"`
	CommandID string   `json:"commandId,omitempty"`
	Waivers   []Waiver `json:"waivers,omitempty"`
	// Outcome is set once it is known how the drain ends.
	Outcome  DrainOutcome `json:"outcome,omitempty"`
	Evidence []Evidence   `json:"evidence,omitempty"`
}

// Departed reports whether the instance has been terminated, by whatever hand.
func (d Drain) Departed() bool { return d.Outcome == DrainTerminated || d.Outcome == DrainEnded }

// Waiver returns the operator's waiver of a proof, if there is one.
func (d Drain) Waiver(proof Proof) (Waiver, bool) {
	for _, waiver := range d.Waivers {
		if waiver.Proof == proof {
			return waiver, true
		}
	}
	return Waiver{}, false
}

// DrainOutcome is how a drain ended.
type DrainOutcome string

// The outcomes. Ended is an instance that went by another hand.
const (
	DrainTerminated DrainOutcome = "Terminated"
	DrainEnded      DrainOutcome = "Ended"
	DrainWithdrawn  DrainOutcome = "Withdrawn"
)

// DrainBatch is the argument of every stage: drains with one cause.
type DrainBatch struct {
	Cause  DrainCause `json:"cause"`
	Drains []Drain    `json:"drains"`
}

// InstanceIDs lists the batch's instances.
func (b DrainBatch) InstanceIDs() []string {
	ids := make([]string, len(b.Drains))
	for i, drain := range b.Drains {
		ids[i] = drain.InstanceID
	}
	return ids
}

// StageResult is a stage's verdict on one drain.
type StageResult struct {
	Verdict Verdict `json:"verdict"`
	// Gone cuts the drain short: there is no instance left to drain.
	Gone bool `json:"gone,omitempty"`
	// Tried is set if the stage got as far as the call that acts.
	Tried     bool       `json:"tried,omitempty"`
	CommandID string     `json:"commandId,omitempty"`
	Evidence  []Evidence `json:"evidence,omitempty"`
}

// Passed reports whether the instance is there, and may go on to the next stage.
func (r StageResult) Passed() bool { return r.Verdict.State == Met && !r.Gone }

// StageResults has one result for each drain of a batch, in order.
type StageResults []StageResult

// Fingerprint implements Sighted. Only the verdicts count.
func (results StageResults) Fingerprint() Fingerprint {
	facts, details := make([]string, len(results)), make([]string, len(results))
	for i, result := range results {
		seen := result.Verdict.Fingerprint()
		facts[i], details[i] = seen.Facts, seen.Detail
	}
	return Fingerprint{Facts: digest(facts), Detail: digest(details)}
}

// DrainWatch is what a survey needs in order to follow an operation's drains.
type DrainWatch struct {
	// Busy is set while the operation may have drains. Without it the shards are
	// asked only when there is something to remove.
	Busy     bool          `json:"busy,omitempty"`
	Budget   config.Budget `json:"budget,omitempty"`
	Revision string        `json:"revision,omitempty"`
	// Reported is, for each shard, when the last drain ended that the operation knows of.
	Reported [DrainShards]time.Time `json:"reported"`
}

// Since has the watch pass over the drains that ended before t, which were an earlier workflow's.
func (w *DrainWatch) Since(t time.Time) {
	for shard := range w.Reported {
		w.Reported[shard] = t
	}
}

// Removal is how the instances that should leave an operation's fleets are getting on.
type Removal struct {
	// Verdict is Met when nothing is left to remove.
	Verdict Verdict      `json:"verdict"`
	Submit  []Submission `json:"submit,omitempty"`
	Recall  []string     `json:"recall,omitempty"`
	// Ended are the drains that have ended since DrainWatch.Reported.
	Ended []Drain `json:"ended,omitempty"`
}

// Submission is instances of one fleet whose drains should be ordered now.
type Submission struct {
	FleetID     string   `json:"fleetId"`
	PoolSize    int      `json:"poolSize"`
	InstanceIDs []string `json:"instanceIds"`
}
