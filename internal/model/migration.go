package model

import (
	"time"

	"github.com/interlock-ops/interlock/config"
)

// MigrationQuestion asks where a version stands.
type MigrationQuestion struct {
	Ledger  LedgerName `json:"ledger"`
	Version string     `json:"version"`
	// Contents are those of the spec's real run and its dry run.
	Contents []string `json:"contents"`
	// Secrets are to be hidden in what a run wrote.
	Secrets []string `json:"secrets,omitempty"`
	// Written counts the claims and outcomes known to exist. A read that shows fewer is stale.
	Written int `json:"written,omitempty"`
	// Sent is the last command that the operation sent.
	Sent Dispatch `json:"sent,omitzero"`
}

// MigrationSurvey is what a ledger, and SSM's record of commands, say of a version.
type MigrationSurvey struct {
	// Entries counts those of all versions.
	Entries int `json:"entries"`
	// Applied is the version's real run that succeeded, and Failed the last failure of one of the question's contents that has not been run again.
	Applied *LedgerEntry `json:"applied,omitempty"`
	Failed  *LedgerEntry `json:"failed,omitempty"`
	// Open is the entry with no outcome, and Last the latest other that ran. Both may be of any version.
	Open *LedgerEntry `json:"open,omitempty"`
	Last *LedgerEntry `json:"last,omitempty"`
	// Doubted are the version's claims that did not run by a person's word only.
	Doubted []LedgerClaim `json:"doubted,omitempty"`
	// Run is about the open entry, or else the failed one.
	Run Run `json:"run,omitzero"`
	// Lag is how long a command may go unlisted before that means anything.
	Lag time.Duration `json:"lag"`
}

// Fingerprint implements Sighted.
func (s MigrationSurvey) Fingerprint() Fingerprint { return Fingerprint{Facts: Digest(s)} }

// Written counts the ledger's claims and outcomes.
func (s MigrationSurvey) Written() int {
	if s.Open != nil {
		return 2*s.Entries - 1
	}
	return 2 * s.Entries
}

// Run is what SSM knows of a claim's command.
type Run struct {
	// CommandID is empty if no command has the claim's marker, and Invocation nil if it has none on the instance.
	CommandID  string      `json:"commandId,omitempty"`
	Invocation *Invocation `json:"invocation,omitempty"`
	// InstanceGone is set if the instance was terminated under an invocation that has not ended.
	InstanceGone bool `json:"instanceGone,omitempty"`
}

// RunOrder has one run claimed and sent.
type RunOrder struct {
	Spec     config.Migration `json:"spec"`
	DryRun   bool             `json:"dryRun,omitempty"`
	Number   int              `json:"number"`
	Token    string           `json:"token"`
	Instance ReadyInstance    `json:"instance"`
	Doubted  []LedgerClaim    `json:"doubted,omitempty"`
}

// Dispatch is what became of a RunOrder.
type Dispatch struct {
	Marker string `json:"marker,omitempty"`
	// Claimed is set if the claim is known to exist.
	Claimed bool `json:"claimed,omitempty"`
	// Unsent says why the command is known not to have been sent. With neither it nor a CommandID, the reply was lost.
	Unsent    *Verdict `json:"unsent,omitempty"`
	CommandID string   `json:"commandId,omitempty"`
}

// OutcomeOrder has an entry closed.
type OutcomeOrder struct {
	Ledger  LedgerName    `json:"ledger"`
	Number  int           `json:"number"`
	Outcome LedgerOutcome `json:"outcome"`
}

// SnapshotOrder has a snapshot taken of each volume, once for each token.
type SnapshotOrder struct {
	Region      string   `json:"region"`
	OperationID string   `json:"operationId"`
	Token       string   `json:"token"`
	VolumeIDs   []string `json:"volumeIds"`
}

// SnapshotQuestion asks whether EBS snapshots are complete.
type SnapshotQuestion struct {
	Region string   `json:"region"`
	IDs    []string `json:"ids"`
}

// EBSSnapshot is a snapshot of an EBS volume.
type EBSSnapshot struct{ ID, VolumeID, State, Message string }
