package release

import (
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/release"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

const readStep = "read the record"

// keepRecord is the ReleaseRecord workflow. It stays open, so that Temporal keeps the record beyond its retention.
func keepRecord(ctx workflow.Context, record release.Record) error {
	workflow.SetCurrentDetails(ctx, "This workflow keeps what the latest version of a release has done. "+
		"Without it, that version cannot be resumed or rolled back.")
	err := workflow.SetQueryHandler(ctx, release.QueryRecord, func() (release.Record, error) { return record, nil })
	if err != nil {
		return err
	}
	saves := workflow.GetSignalChannel(ctx, release.SignalSave)
	for saves.Len() > 0 || !workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
		var saved release.Record
		saves.Receive(ctx, &saved)
		record = saved
	}
	return workflow.NewContinueAsNewError(ctx, workflow.GetInfo(ctx).WorkflowType.Name, record)
}

// flush reads the record if this workflow has none yet, and commits whatever the last reconcile or control has decided.
func (r *runbook) flush(o *op.Op) error {
	if r.Record == nil {
		record, err := op.Read(o, readStep, release.ReadRecord, r.spec.ID())
		if err != nil {
			return err
		}
		r.takeOver(record)
	}
	r.passOnRetry(o)
	return r.commit(o)
}

// takeOver goes on from what another workflow, or this one before a reset, has done.
func (r *runbook) takeOver(record release.Record) {
	r.Record, r.Saved = &record, record.Digest()
	r.Record.ForgetControls()
	r.Unsent, r.Controls = nil, nil
}

func (r *runbook) commit(o *op.Op) error {
	commit := release.Commit{Record: *r.Record, Specs: r.Unsent, Controls: r.Controls}
	if commit.Record.Digest() == r.Saved && len(commit.Specs)+len(commit.Controls) == 0 {
		return nil
	}
	commit.Record.Seq++
	requester := o.Requester()
	requester.By = strings.TrimSuffix(r.spec.ID()+" for "+requester.By, " for ")
	for i := range commit.Specs {
		commit.Specs[i].Requester = requester
	}
	committed, err := op.Do(o, "save the record", release.CommitRecord, commit)
	if err != nil {
		return err
	}
	if later := committed.Later; later != nil {
		r.takeOver(*later)
		r.Attempt = attempt{Worked: r.Attempt.Worked}
		o.Note(core.EventNoticed, "the record has gone further than this workflow knew, so it goes on from there")
		return op.ErrAgain
	}

	r.Record.Seq, r.Saved = commit.Record.Seq, commit.Record.Digest()
	r.Unsent, r.Controls = nil, nil
	if started := r.Record.Started(committed.Runs); len(started) > 0 {
		o.Note(core.EventNoticed, "step "+started[0].Step+": started "+core.Some(started.IDs()))
	}
	return nil
}
