package release

import (
	"context"
	"errors"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/release"
	"github.com/interlock-ops/interlock/internal/remote"
)

// ReadRecord returns an empty record only if Temporal says that there is none.
func (a *Activities) ReadRecord(ctx context.Context, id string) (release.Record, error) {
	record, err := remote.QueryOpen[release.Record](ctx, a.Temporal, release.RecordID(id), release.QueryRecord)
	if errors.Is(err, remote.ErrNotFound) {
		return release.Record{ID: id}, nil
	}
	return record, err
}

// CommitRecord is safe to repeat.
func (a *Activities) CommitRecord(ctx context.Context, commit release.Commit) (release.Committed, error) {
	record := commit.Record
	saved, err := a.ReadRecord(ctx, record.ID)
	if err != nil {
		return release.Committed{}, err
	}
	if !record.Follows(saved) {
		return release.Committed{Later: &saved}, nil
	}

	options := a.Temporal.Options(release.RecordID(record.ID))
	_, err = a.Temporal.Client.SignalWithStartWorkflow(ctx, options.ID, release.SignalSave, record, options, core.WorkflowReleaseRecord, record)
	if err != nil {
		return release.Committed{}, err
	}
	runs, err := a.start(ctx, commit.Specs)
	if err != nil {
		return release.Committed{}, err
	}
	return release.Committed{Runs: runs}, a.control(ctx, commit.Controls)
}
