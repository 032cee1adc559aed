// Package migration is the runbook of the Migration kind. The ledger, and not the workflow, knows what
// has run, so any operation can see to the end a run that another began.
package migration

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/interlock-ops/interlock/activities"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// These only name their activities.
var (
	migrations *activities.Migrations
	gates      *activities.Gates
)

// reportingTime is how long past its own timeout SSM may take to deliver a command, and to tell of its end.
const reportingTime = 15 * time.Minute

// Runbook is a Migration operation's memory.
type Runbook struct {
	// Token marks the claims of the present spec, and ProbeToken the probes since the last retry.
	Token      string `json:"token"`
	ProbeToken string `json:"probeToken,omitempty"`
	// Written and Sent are those of model.MigrationQuestion.
	Written int            `json:"written,omitempty"`
	Sent    model.Dispatch `json:"sent,omitzero"`
	// Unsent are the markers of claims whose commands were never sent.
	Unsent []string `json:"unsent,omitempty"`
	// Refusal is why the last of those was not, unless a person has answered it.
	Refusal *Refusal `json:"refusal,omitempty"`
	// Retried is the last failed entry that a person has answered, and Ruling their word on one whose outcome is unknown.
	Retried int                 `json:"retried,omitempty"`
	Ruling  *model.OutcomeOrder `json:"ruling,omitempty"`
	// InDoubt is set while the outcome of a run of this version is unknown.
	InDoubt   bool       `json:"inDoubt,omitempty"`
	Snapshots *Snapshots `json:"snapshots,omitempty"`

	spec config.Migration
}

var _ op.Guarded = (*Runbook)(nil)

// Apply implements op.Runbook.
func (r *Runbook) Apply(o *op.Op, spec *config.Migration, changed bool) {
	r.spec = spec.WithDefaults()
	if changed {
		r.Token, r.ProbeToken, r.Refusal, r.Snapshots = op.Token(o.Context()), "", nil, nil
	}
}

// MayReplace implements op.Guarded.
func (r *Runbook) MayReplace() error {
	if r.InDoubt {
		return errors.New("whether this version has run is not known yet; settle that with retry or override first")
	}
	return nil
}

// Pass implements op.Runbook.
func (r *Runbook) Pass(o *op.Op) error {
	survey, err := r.look(o)
	switch {
	case err != nil:
		return err
	case survey.Applied != nil:
		r.conclude(o, *survey.Applied)
		return nil
	case survey.Open != nil:
		return r.follow(o, *survey.Open, survey)
	}
	if err := o.Expect("run the migration", decide.Unfailed(survey, r.Retried), 0); err != nil {
		return err
	}
	return r.start(o, survey)
}

func (r *Runbook) look(o *op.Op) (model.MigrationSurvey, error) {
	question := decide.AboutVersion(r.spec)
	question.Written, question.Sent = r.Written, r.Sent
	survey, err := op.Watch(o, "read the ledger", migrations.SurveyMigration, question)
	if err != nil {
		return survey, err
	}
	r.Written, r.InDoubt = survey.Written(), survey.Open != nil && survey.Open.Claim.Version == r.spec.Version
	resources := []model.Resource{{Type: "parameter", ID: question.Ledger.Path(), Role: "ledger", Detail: model.Count(survey.Entries, "run")}}
	if open := survey.Open; open != nil {
		resources = append(resources, model.Resource{Type: "instance", ID: open.Claim.InstanceID, Role: "target", Detail: decide.RunName(open.Claim)})
		if survey.Run.CommandID != "" {
			r.Sent = model.Dispatch{Marker: open.Claim.Marker, CommandID: survey.Run.CommandID}
		}
	}
	o.Hold(append(resources, r.Snapshots.resources()...))
	return survey, nil
}

func (r *Runbook) conclude(o *op.Op, applied model.LedgerEntry) {
	verdict := decide.AsApplied(r.spec, applied)
	evidence := model.Evidence{Proof: model.ProofApplied, Detail: fmt.Sprintf("entry %d of %s", applied.Number, model.LedgerOf(r.spec).Path())}
	switch {
	case verdict.State != model.Met:
		o.Refuse(verdict)
	case applied.Claim.Token == r.Token:
		o.Settle(model.Succeeded, model.Applied, verdict.Message, evidence)
	default:
		o.Settle(model.Succeeded, model.AlreadyApplied, verdict.Message, evidence)
	}
}

// follow waits for the open entry's outcome, whoever claimed it, and records that.
func (r *Runbook) follow(o *op.Op, open model.LedgerEntry, survey model.MigrationSurvey) error {
	if slices.Contains(r.Unsent, open.Claim.Marker) {
		return r.record(o, open, neverSent)
	}
	outcome, err := r.await(o, open, survey)
	// A person's word counts only for as long as SSM has nothing better to say.
	if verdict, _ := op.Halts(err); survey.Run.Invocation != nil && verdict.Reason != model.OutcomeUnknown {
		r.Ruling = nil
	}
	if r.Ruling != nil && r.Ruling.Number == open.Number {
		outcome, err = &r.Ruling.Outcome, nil
	}
	if err != nil {
		return err
	}
	return r.record(o, open, *outcome)
}

var neverSent = model.LedgerOutcome{Result: model.RunNotRun, Detail: "its command was never sent"}

func (r *Runbook) await(o *op.Op, open model.LedgerEntry, survey model.MigrationSurvey) (*model.LedgerOutcome, error) {
	find := fmt.Sprint("find the command of entry ", open.Number)
	err := o.Expect(find, decide.Unseen(open, survey.Run), survey.Lag)
	if overdue, halts := op.Halts(err); halts {
		return nil, o.Expect(find, decide.Unknown(open, overdue), survey.Lag)
	}
	if err != nil {
		return nil, err
	}
	outcome, verdict := decide.RunOutcome(open, survey.Run)
	return outcome, o.Expect(fmt.Sprintf("wait for %s (entry %d)", decide.RunName(open.Claim), open.Number), verdict, time.Duration(open.Claim.Timeout)+reportingTime)
}

func (r *Runbook) record(o *op.Op, open model.LedgerEntry, outcome model.LedgerOutcome) error {
	order := model.OutcomeOrder{Ledger: model.LedgerOf(r.spec), Number: open.Number, Outcome: outcome}
	if _, err := op.Do(o, "record the outcome", migrations.RecordOutcome, order); err != nil {
		return err
	}
	// The gates are waited for afresh after a run, which may have been long.
	r.Written, r.ProbeToken = 2*open.Number, ""
	o.ResetDeadlines()
	o.Note(model.EventDone, fmt.Sprintf("recorded %s as %s: %s", decide.RunName(open.Claim), outcome.Result, outcome.Detail))
	return op.ErrAgain
}

// Control implements op.Runbook.
func (*Runbook) Control(*op.Op, string, model.Control) error { return op.ErrUnknownControl }

// Resume implements op.Runbook. A halt's subject is the entry that it is about, so no answer reaches a later run.
func (r *Runbook) Resume(halt op.Halt, waiver *model.Waiver) {
	r.ProbeToken, r.Refusal = "", nil
	number := 0
	if subjects := halt.Verdict.Subjects; len(subjects) == 1 {
		number, _ = strconv.Atoi(subjects[0]) // No entry has the number 0.
	}
	switch reason := halt.Verdict.Reason; {
	case reason == model.MigrationFailed:
		r.Retried = number
	// Those that were complete may be days old by now.
	case reason == model.SnapshotFailed && waiver == nil, r.Snapshots != nil && r.Snapshots.Evidence != nil && reason != model.OutcomeUnknown:
		r.Snapshots = nil
	case reason == model.OutcomeUnknown && waiver != nil:
		outcome := model.LedgerOutcome{Result: model.RunNotRun, By: waiver.By, Detail: "on the word of " + waiver.By + ": " + waiver.Reason}
		if waiver.Proof == model.ProofApplied {
			outcome.Result = model.RunSucceeded
		}
		r.Ruling = &model.OutcomeOrder{Number: number, Outcome: outcome}
	}
}

// OnAbort implements op.Runbook. It stops no command, since half a migration is worse than a whole one.
func (r *Runbook) OnAbort(o *op.Op) (left string, err error) {
	if !o.Begun() {
		return "it had sent no run", nil
	}
	const later = "; the next apply of any version records its outcome, or halts if SSM cannot tell it"
	survey, err := r.look(o)
	switch open := survey.Open; {
	case errors.Is(err, op.ErrAgain):
		return "", err
	case err != nil:
		return "the ledger cannot be read, and a run may be under way" + later, nil //nolint:nilerr // An abort has to be a way out of that too.
	case open != nil && slices.Contains(r.Unsent, open.Claim.Marker):
		return "", r.record(o, *open, neverSent)
	case open != nil:
		return decide.RunName(open.Claim) + " is not stopped" + later, nil
	case survey.Applied != nil:
		return "version " + r.spec.Version + " has been applied", nil
	}
	return "version " + r.spec.Version + " has not been applied", nil
}
