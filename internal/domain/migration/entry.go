package migration

import (
	"time"

	"github.com/interlock-ops/interlock/config"
)

// LedgerFormat is the format of the entries that this release writes, and the highest that it reads.
const LedgerFormat = 1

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

// LedgerClaim is the right to send one command. Its JSON is stored in Parameter Store.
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
	// Marker is the command's comment. It is random, and known only to the attempt that made the claim.
	Marker string `json:"marker"`
	// Token is that of the operation, and changes with its spec.
	Token   string          `json:"token"`
	At      time.Time       `json:"at"`
	Timeout config.Duration `json:"timeout"`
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
	Detail    string    `json:"detail"`
	// By is the person whose word this is, if SSM's record did not show it.
	By string    `json:"by,omitempty"`
	At time.Time `json:"at,omitzero"`
}
