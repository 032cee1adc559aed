package migration

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/observed"
)

// ObserveRequest asks where a version stands.
type ObserveRequest struct {
	Ledger  LedgerName `json:"ledger"`
	Version string     `json:"version"`
	// Contents are those of the spec's real run and its dry run.
	Contents []string `json:"contents"`
	// Secrets are to be hidden in what a run wrote.
	Secrets []string `json:"secrets,omitempty"`
	// Written counts the claims and outcomes known to exist. A read that shows fewer is stale.
	Written int `json:"written,omitempty"`
	// Sent is the last command or task that the operation sent.
	Sent Dispatch `json:"sent,omitzero"`
	// Halted is when the operation first halted, if it has.
	Halted *LedgerPosition `json:"halted,omitempty"`
	// ReadOnly leaves even the ledger's index as it is.
	ReadOnly bool `json:"readOnly,omitempty"`
}

// Covers reports whether a claim is to one of the spec's own runs. The secrets in any other's output are unknown.
func (r ObserveRequest) Covers(claim LedgerClaim) bool {
	return slices.Contains(r.Contents, claim.Content)
}

// Observation is what a ledger, and AWS's record of commands and tasks, say of a version.
type Observation struct {
	// Entries counts those of all versions.
	Entries int `json:"entries"`
	// Applied is the version's real run that succeeded, and Failed the last failure of one of the request's contents that has not been run again.
	Applied *LedgerEntry `json:"applied,omitempty"`
	Failed  *LedgerEntry `json:"failed,omitempty"`
	// Open is the entry with no outcome, and Last the latest other that ran. Both may be of any version.
	Open *LedgerEntry `json:"open,omitempty"`
	Last *LedgerEntry `json:"last,omitempty"`
	// Overtaker is the last entry to apply a version that came after this one had halted.
	Overtaker *LedgerEntry `json:"overtaker,omitempty"`
	// Doubted are the version's claims that may have succeeded all the same: those that did not run by a
	// person's word only, and commands that timed out or failed.
	Doubted []LedgerClaim `json:"doubted,omitempty"`
	// Run is about the open entry, or else the failed one.
	Run Run `json:"run,omitzero"`
	// Lag is how long a command may go unlisted before that means anything.
	Lag time.Duration `json:"lag"`
}

// Fingerprint implements core.Fingerprinted.
func (s Observation) Fingerprint() core.Fingerprint { return core.Fingerprint{Facts: core.Digest(s)} }

// Written counts the ledger's claims and outcomes.
func (s Observation) Written() int {
	if s.Open != nil {
		return 2*s.Entries - 1
	}
	return 2 * s.Entries
}

// Run is what SSM knows of a claim's command, or ECS of its task.
type Run struct {
	// CommandID is empty if no command has the claim's marker, and Invocation nil if it has none on the instance.
	CommandID  string               `json:"commandId,omitempty"`
	Invocation *observed.Invocation `json:"invocation,omitempty"`
	// InstanceGone is set if the instance was terminated under an invocation that has not ended.
	InstanceGone bool `json:"instanceGone,omitempty"`
	// TaskARN is empty if no task has the claim's marker, and Task nil if ECS does not show that one.
	TaskARN string `json:"taskArn,omitempty"`
	Task    *Task  `json:"task,omitempty"`
	// TimedOut is set if the task is to be stopped.
	TimedOut bool    `json:"timedOut,omitempty"`
	Log      TaskLog `json:"log,omitzero"`
}

// Seen reports whether AWS shows the run.
func (r Run) Seen() bool { return r.Invocation != nil || r.Task != nil }

// UnderWay reports whether AWS shows a run that has not ended.
func (r Run) UnderWay() bool {
	return r.Invocation != nil && !r.Invocation.Ended() || r.Task != nil && !r.Task.Stopped()
}

// RunRequest has one run claimed and sent.
type RunRequest struct {
	Spec     config.Migration `json:"spec"`
	DryRun   bool             `json:"dryRun,omitempty"`
	Number   int              `json:"number"`
	Token    string           `json:"token"`
	Instance ready.Instance   `json:"instance"`
	Doubted  []LedgerClaim    `json:"doubted,omitempty"`
	// Rehearsed is the revision of the document that the dry run tried, if there was one.
	Rehearsed DocumentRevision `json:"rehearsed,omitzero"`
	// RehearsedDefinition is the same for a task: the ARN of its task definition.
	RehearsedDefinition string `json:"rehearsedDefinition,omitempty"`
}

// Dispatch is what became of a RunOrder.
type Dispatch struct {
	Marker string `json:"marker,omitempty"`
	// Claimed is set if the claim is known to exist.
	Claimed bool `json:"claimed,omitempty"`
	// Unsent says why the run is known not to have been sent. With neither it nor an id, the reply was lost.
	Unsent    *core.Verdict `json:"unsent,omitempty"`
	CommandID string        `json:"commandId,omitempty"`
	TaskARN   string        `json:"taskArn,omitempty"`
	// Unrehearsed is set if nothing was claimed, because the revision that the dry run tried is gone.
	Unrehearsed bool `json:"unrehearsed,omitempty"`
}

// OutcomeRequest has an entry closed.
type OutcomeRequest struct {
	Ledger  LedgerName    `json:"ledger"`
	Number  int           `json:"number"`
	Outcome LedgerOutcome `json:"outcome"`
}

// StopRequest has the task of an open entry stopped, if its time is up.
type StopRequest struct {
	Ledger  LedgerName `json:"ledger"`
	Number  int        `json:"number"`
	TaskARN string     `json:"taskArn"`
}

// SnapshotRequest has a snapshot taken of each volume, once for each token.
type SnapshotRequest struct {
	Region      string   `json:"region"`
	OperationID string   `json:"operationId"`
	Token       string   `json:"token"`
	VolumeIDs   []string `json:"volumeIds"`
}

// SnapshotWait asks whether EBS snapshots are complete.
type SnapshotWait struct {
	Region string   `json:"region"`
	IDs    []string `json:"ids"`
}
