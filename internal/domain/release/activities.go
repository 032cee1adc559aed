// Package release has the payloads and the rules of the Release kind. It makes no calls, and reads no clock.
package release

import (
	"encoding/json"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
)

// The activities of a Release.
const (
	// ReadRecord takes the release's id.
	ReadRecord core.Activity[string, Record] = "ReadReleaseRecord"
	// CommitRecord saves the record, and only then sends what it has on record.
	CommitRecord core.Activity[Commit, Committed] = "CommitReleaseRecord"
	// PlanSteps has each spec planned by its own kind.
	PlanSteps         core.Activity[core.Wait[PlanRequest], Plans]     = "PlanReleaseSteps"
	ObserveOperations core.Activity[core.Wait[Operations], Operations] = "ObserveOperations"
	AwaitBake         core.Activity[core.Wait[BakeRequest], Bake]      = "AwaitBake"
)

// The signal and the query of the workflow that keeps a [Record].
const (
	SignalSave  = "save"
	QueryRecord = "record"
)

// RecordID is the id of the workflow that keeps the record of a release.
func RecordID(releaseID string) string { return "record/" + releaseID }

// Commit is the next state of a record, with the specs and the controls that go with it.
type Commit struct {
	Record   Record       `json:"record"`
	Specs    []core.Apply `json:"specs,omitempty"`
	Controls []Control    `json:"controls,omitempty"`
}

// Committed has the run that each spec went to.
type Committed struct {
	Runs []core.Ref `json:"runs,omitempty"`
	// Later is set, and nothing was saved or sent, if the saved record has gone further. That follows a reset of the workflow.
	Later *Record `json:"later,omitempty"`
}

// PlanRequest has what a release has yet to do.
type PlanRequest struct {
	Region string            `json:"region"`
	Specs  []json.RawMessage `json:"specs,omitempty"`
	Checks []config.Check    `json:"checks,omitempty"`
}

// BakeRequest asks for some checks to be watched.
type BakeRequest struct {
	Checks    checks.Request  `json:"checks"`
	For       config.Duration `json:"for,omitempty"`
	FailAfter config.Duration `json:"failAfter"`
	Timeout   config.Duration `json:"timeout"`
	// Bake is how far it has come.
	Bake Bake `json:"bake,omitzero"`
}

// Control is a signal on its way to the run that a step has started.
type Control struct {
	To      core.Ref     `json:"to"`
	Signal  string       `json:"signal"`
	Payload core.Control `json:"payload"`
}
