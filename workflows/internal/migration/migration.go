// Package migration is the runbook of the Migration kind. The ledger, and not the workflow, knows what
// has run, so any operation can see to the end a run that another began.
package migration

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/migration"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// reportingTime is how long past its own timeout AWS may take to start a run, and to tell of its end.
const reportingTime = 15 * time.Minute

// runbook is a Migration operation's memory.
type runbook struct {
	// Token marks the claims of the present spec, and ProbeToken the probes since the last retry.
	Token      string `json:"token"`
	ProbeToken string `json:"probeToken,omitempty"`
	// Written and Sent are those of migration.ObserveRequest.
	Written int                `json:"written,omitempty"`
	Sent    migration.Dispatch `json:"sent,omitzero"`
	// Unsent are the markers of claims whose commands were never sent.
	Unsent []string `json:"unsent,omitempty"`
	// Refusal is why the last of those was not, unless a person has answered it.
	Refusal *Refusal `json:"refusal,omitempty"`
	// Retried is the last failed entry that a person has answered, and Ruling their word on one whose outcome is unknown.
	Retried       int                       `json:"retried,omitempty"`
	StatedOutcome *migration.OutcomeRequest `json:"ruling,omitempty"`
	// InDoubt is set while the outcome of a run of this version is unknown.
	InDoubt   bool       `json:"inDoubt,omitempty"`
	Snapshots *Snapshots `json:"snapshots,omitempty"`
	// Halted is when the operation first halted, and Order a person's word that it may follow a later version.
	Halted *migration.LedgerPosition `json:"halted,omitempty"`
	Order  OrderWaiver               `json:"order,omitzero"`
	// Paused is set from when a pause has held a run back until it has ended.
	Paused bool `json:"paused,omitempty"`
	// Unrehearsed is the last dry run whose document or task definition has gone since.
	Unrehearsed int `json:"unrehearsed,omitempty"`
	// Succeeded is the last run of the spec that the operation saw succeed. The ledger has no output.
	Succeeded Success `json:"succeeded,omitzero"`

	spec config.Migration
	// ledgerRead is set once this run has read the ledger.
	ledgerRead bool
	// sends and upToDate are the memory of sender.
	sends    int
	upToDate bool
}

// Success is what there is to show of a run that succeeded.
type Success struct {
	Entry     int             `json:"entry"`
	Output    string          `json:"output,omitempty"`
	Resources []core.Resource `json:"resources,omitempty"`
}

// OrderWaiver lets a version run after those that were applied up to an entry.
type OrderWaiver struct {
	After  int         `json:"after"`
	Waiver core.Waiver `json:"waiver"`
}

var _ op.Guarded = (*runbook)(nil)

// Apply implements op.Runbook.
func (r *runbook) Apply(o *op.Op, spec *config.Migration, changed bool) {
	r.spec = spec.WithDefaults()
	if changed {
		r.Token, r.ProbeToken, r.Refusal, r.Snapshots = op.Token(o.Context()), "", nil, nil
		r.Order = OrderWaiver{}
	}
}

// MayReplace implements op.Guarded.
func (r *runbook) MayReplace() error {
	if r.InDoubt {
		return errors.New("whether this version has run is not known yet; settle that with retry or override first")
	}
	return nil
}

// Reconcile implements op.Runbook.
func (r *runbook) Reconcile(o *op.Op) error {
	err := r.advance(o)
	r.Paused = r.Paused || op.Paused(err)
	_, halts := op.Halts(err)
	switch {
	// A later version may overtake one that is paused too.
	case !halts && !r.Paused || r.Halted != nil:
	case r.ledgerRead:
		r.Halted = &migration.LedgerPosition{Entries: (r.Written + 1) / 2}
	default:
		r.Halted = &migration.LedgerPosition{At: o.Now()}
	}
	return err
}

func (r *runbook) advance(o *op.Op) error {
	state, err := r.observe(o)
	switch {
	case err != nil:
		return err
	case state.Applied != nil:
		r.conclude(o, *state.Applied)
		return nil
	case state.Open != nil:
		return r.follow(o, *state.Open, state)
	}
	if err := o.Expect("run the migration", migration.MayRun(state, r.Retried, r.Order.After), 0); err != nil {
		return err
	}
	return r.start(o, state)
}

func (r *runbook) observe(o *op.Op) (migration.Observation, error) {
	request := migration.AboutVersion(r.spec)
	request.Written, request.Sent, request.Halted = r.Written, r.Sent, r.Halted
	state, err := op.Watch(o, "read the ledger", observer(r.spec), request)
	if err != nil {
		return state, err
	}
	r.ledgerRead = true
	r.Written, r.InDoubt = state.Written(), state.Open != nil && state.Open.Claim.Version == r.spec.Version
	resources := []core.Resource{{Type: "parameter", ID: request.Ledger.Path(), Role: "ledger", Detail: core.Count(state.Entries, "run")}}
	if open := state.Open; open != nil {
		target := core.Resource{Type: "instance", ID: open.Claim.InstanceID, Role: "target", Detail: migration.RunName(open.Claim)}
		if task := open.Claim.Task; task != nil {
			target.Type, target.ID = "cluster", task.Cluster
		}
		resources = append(resources, target)
		if run := state.Run; run.CommandID != "" || run.TaskARN != "" {
			r.Sent = migration.Dispatch{Marker: open.Claim.Marker, CommandID: run.CommandID, TaskARN: run.TaskARN}
		}
	}
	if state.Applied != nil && state.Applied.Number == r.Succeeded.Entry {
		resources = append(resources, r.Succeeded.Resources...)
	}
	o.ShowResources(slices.Concat(resources, state.Run.Resources(), r.Snapshots.resources()))
	return state, nil
}

func (r *runbook) conclude(o *op.Op, applied migration.LedgerEntry) {
	verdict := migration.AsApplied(r.spec, applied)
	evidence := core.Evidence{Proof: core.ProofApplied, Detail: fmt.Sprintf("entry %d of %s", applied.Number, migration.LedgerOf(r.spec).Path())}
	if verdict.State == core.Met && applied.Number == r.Succeeded.Entry {
		verdict.Message += r.Succeeded.Output
	}
	switch {
	case verdict.State != core.Met:
		o.Refuse(verdict)
	case applied.Claim.Token == r.Token:
		o.Settle(core.Succeeded, core.Applied, verdict.Message, evidence)
	default:
		o.Settle(core.Succeeded, core.AlreadyApplied, verdict.Message, evidence)
	}
}

// follow waits for the open entry's outcome, whoever claimed it, and records that.
func (r *runbook) follow(o *op.Op, open migration.LedgerEntry, state migration.Observation) error {
	if slices.Contains(r.Unsent, open.Claim.Marker) {
		return r.recordUnsent(o, open)
	}
	if state.Run.TimedOut {
		return r.stopTask(o, open, state.Run.TaskARN)
	}
	outcome, err := r.await(o, open, state)
	// A person's word counts only for as long as AWS has nothing better to say.
	if verdict, _ := op.Halts(err); state.Run.Seen() && verdict.Reason != core.OutcomeUnknown {
		r.StatedOutcome = nil
	}
	if r.StatedOutcome != nil && r.StatedOutcome.Number == open.Number {
		outcome, err = &r.StatedOutcome.Outcome, nil
	}
	if err != nil {
		return err
	}
	return r.record(o, open, *outcome, state.Run)
}

func (r *runbook) recordUnsent(o *op.Op, open migration.LedgerEntry) error {
	outcome := migration.LedgerOutcome{Result: migration.RunNotRun, Detail: "its command was never sent"}
	if open.Claim.Task != nil {
		outcome.Detail = "its task was never started"
	}
	return r.record(o, open, outcome, migration.Run{})
}

func (r *runbook) await(o *op.Op, open migration.LedgerEntry, state migration.Observation) (*migration.LedgerOutcome, error) {
	find := fmt.Sprint("find the command of entry ", open.Number)
	if open.Claim.Task != nil {
		find = fmt.Sprint("find the task of entry ", open.Number)
	}
	err := o.Expect(find, migration.Unseen(open, state.Run), state.Lag)
	if overdue, halts := op.Halts(err); halts {
		return nil, o.Expect(find, migration.Unknown(open, overdue), state.Lag)
	}
	if err != nil {
		return nil, err
	}
	outcome, verdict := migration.RunOutcome(open, state.Run)
	return outcome, o.Expect(fmt.Sprintf("wait for %s (entry %d)", migration.RunName(open.Claim), open.Number), verdict, time.Duration(open.Claim.Timeout)+reportingTime)
}

func (r *runbook) record(o *op.Op, open migration.LedgerEntry, outcome migration.LedgerOutcome, run migration.Run) error {
	request := migration.OutcomeRequest{Ledger: migration.LedgerOf(r.spec), Number: open.Number, Outcome: outcome}
	if _, err := op.Do(o, "record the outcome", migration.RecordOutcome, request); err != nil {
		return err
	}
	// The gates are waited for afresh after a run, which may have been long.
	r.Written, r.ProbeToken = 2*open.Number, ""
	o.ResetDeadlines()
	message := fmt.Sprintf("recorded %s as %s: %s", migration.RunName(open.Claim), outcome.Result, outcome.Detail)
	// A failure's output is in its halt.
	if outcome.Result == migration.RunSucceeded && outcome.By == "" && migration.AboutVersion(r.spec).Covers(open.Claim) {
		r.Succeeded = Success{Entry: open.Number, Output: run.Output(), Resources: run.Resources()}
		message += r.Succeeded.Output
	}
	o.Note(core.EventDone, message)
	return op.ErrAgain
}

// Control implements op.Runbook.
func (*runbook) Control(*op.Op, string, core.Control) error { return op.ErrUnknownControl }

// Resume implements op.Runbook. A halt's subject is the entry that it is about, so no answer reaches a later run.
func (r *runbook) Resume(halt op.Halt, waiver *core.Waiver) {
	r.ProbeToken, r.Refusal = "", nil
	number := 0
	if subjects := halt.Verdict.Subjects; len(subjects) == 1 {
		number, _ = strconv.Atoi(subjects[0]) // No entry has the number 0.
	}
	switch reason := halt.Verdict.Reason; {
	case reason == core.MigrationFailed:
		r.Retried = number
	case reason == core.OutOfOrder && waiver != nil:
		r.Order = OrderWaiver{After: number, Waiver: *waiver}
	// Those that were complete may be days old by now.
	case reason == core.SnapshotFailed && waiver == nil, r.Snapshots != nil && r.Snapshots.Evidence != nil && reason != core.OutcomeUnknown:
		r.Snapshots = nil
	case reason == core.OutcomeUnknown && waiver != nil:
		outcome := migration.LedgerOutcome{Result: migration.RunNotRun, By: waiver.By, Detail: "on the word of " + waiver.By + ": " + waiver.Reason}
		if waiver.Proof == core.ProofApplied {
			outcome.Result = migration.RunSucceeded
		}
		r.StatedOutcome = &migration.OutcomeRequest{Number: number, Outcome: outcome}
	}
}

// OnAbort implements op.Runbook. It stops no command or task, since half a migration is worse than a whole one.
func (r *runbook) OnAbort(o *op.Op) (left string, err error) {
	if !o.Begun() {
		return "it had sent no run", nil
	}
	const later = "; the next apply of any version records its outcome, or halts if AWS cannot tell it"
	state, err := r.observe(o)
	switch open := state.Open; {
	case errors.Is(err, op.ErrAgain):
		return "", err
	case err != nil:
		return "the ledger cannot be read, and a run may be under way" + later, nil //nolint:nilerr // An abort has to be a way out of that too.
	case open != nil && slices.Contains(r.Unsent, open.Claim.Marker):
		return "", r.recordUnsent(o, *open)
	case open != nil && open.Claim.Task != nil && state.Applied == nil:
		return r.leaveTask(o, *open, state.Run)
	case open != nil:
		return migration.RunName(open.Claim) + " is not stopped" + later, nil
	case state.Applied != nil:
		return "version " + r.spec.Version + " has been applied", nil
	}
	return "version " + r.spec.Version + " has not been applied", nil
}
