package migration

import (
	"time"

	"github.com/interlock-ops/interlock/config"
)

// The formats of what a ledger holds. A release halts at any format that it does not know.
const (
	// LedgerFormat is that of every outcome, and of the claim to a command.
	LedgerFormat = 1
	// TaskFormat is that of the claim to a task. An earlier release would search SSM for it, and find that nothing ran.
	TaskFormat = 2
)

// LedgerName names the ledger of all versions of one migration.
type LedgerName struct {
	Region string `json:"region"`
	Scope  string `json:"scope"`
	Name   string `json:"name"`
}

// LedgerOf returns the ledger that a spec is kept in.
func LedgerOf(spec config.Migration) LedgerName {
	return LedgerName{spec.Region, spec.Scope, spec.Name}
}

// Path is where Parameter Store has the ledger.
func (n LedgerName) Path() string { return "/interlock/migrations/" + n.Scope + "/" + n.Name }

// LedgerEntry is one run. Entries are numbered from 1, and each is claimed only once the one
// before it has an outcome. Neither half is ever changed, so no late write can do harm.
type LedgerEntry struct {
	Number int         `json:"number"`
	Claim  LedgerClaim `json:"claim"`
	// Outcome is nil while the entry is open.
	Outcome *LedgerOutcome `json:"outcome,omitempty"`
}

// Ended reports whether the entry has this result.
func (e *LedgerEntry) Ended(result RunResult) bool {
	return e != nil && e.Outcome != nil && e.Outcome.Result == result
}

// LedgerClaim is the right to send one command, or to start one task. Its JSON is stored in Parameter Store.
type LedgerClaim struct {
	Format  int    `json:"format"`
	Version string `json:"version"`
	DryRun  bool   `json:"dryRun,omitempty"`
	// Content stands for the document, parameters and commands.
	Content string `json:"content"`
	Inline  bool   `json:"inline,omitempty"`
	// Document is the revision that was sent. Commands have none, nor has a claim of the first release.
	Document   DocumentRevision `json:"document,omitzero"`
	InstanceID string           `json:"instanceId"`
	Windows    bool             `json:"windows,omitempty"`
	// Task is set in place of an instance.
	Task *TaskClaim `json:"task,omitempty"`
	// Marker is the command's comment, or the task's client token and startedBy.
	// It is random, and known only to the attempt that made the claim.
	Marker string `json:"marker"`
	// Token is that of the operation, and changes with its spec.
	Token   string          `json:"token"`
	At      time.Time       `json:"at"`
	Timeout config.Duration `json:"timeout"`
}

// WellFormed reports whether this release understands the claim.
func (c LedgerClaim) WellFormed() bool {
	if c.Version == "" || c.Marker == "" {
		return false
	}
	if c.Task == nil {
		return c.Format == LedgerFormat
	}
	return c.Format == TaskFormat && c.Task.Cluster != "" && c.Task.Definition != "" && c.Task.Container != "" && c.Timeout > 0
}

// Target names where the claim's run takes place.
func (c LedgerClaim) Target() string {
	if c.Task != nil {
		return "the ECS cluster " + c.Task.Cluster
	}
	return c.InstanceID
}

// TaskClaim has what any operation needs in order to find a claim's task, and to judge it.
type TaskClaim struct {
	Cluster string `json:"cluster"`
	// Definition is the ARN of the task definition's revision.
	Definition string `json:"definition"`
	Container  string `json:"container"`
}

// DocumentRevision is one text of an SSM document. The version alone is not, since one that is replaced begins at 1 again.
type DocumentRevision struct {
	Version string `json:"version"`
	Hash    string `json:"hash,omitempty"`
}

// LedgerPosition is a moment in a ledger's life: how many entries it had, or the time if it could not be read.
type LedgerPosition struct {
	Entries int       `json:"entries,omitempty"`
	At      time.Time `json:"at,omitzero"`
}

// RunResult is how a run ended.
type RunResult string

// The results.
const (
	RunSucceeded RunResult = "succeeded"
	RunFailed    RunResult = "failed"
	RunNotRun    RunResult = "notRun"
)

// LedgerOutcome closes an entry. Its JSON is stored in Parameter Store, so it holds none of the run's output.
type LedgerOutcome struct {
	Format    int       `json:"format"`
	Result    RunResult `json:"result"`
	CommandID string    `json:"commandId,omitempty"`
	TaskARN   string    `json:"taskArn,omitempty"`
	Detail    string    `json:"detail"`
	// By is the person whose word this is, if AWS's record did not show it.
	By string    `json:"by,omitempty"`
	At time.Time `json:"at,omitzero"`
}
