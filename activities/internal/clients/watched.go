package clients

import (
	"context"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Watched is a StatefulSet or an ECS service that asks for a long-running operation.
type Watched struct {
	Spec config.Spec
	// Revision stands for its present state, and AbortedAt for the one at which it records an abort.
	Revision, AbortedAt string
	// RecordAbort writes AbortedAt. With "" it withdraws the record.
	RecordAbort func(revision string) error
}

// KeepRunning starts an operation, unless one is open, or was aborted with its resource at this revision.
// Temporal forgets a closed workflow after some days, so an abort is copied to the resource.
func KeepRunning(ctx context.Context, temporal remote.Temporal, resource Watched) error {
	run := &remote.Run{ID: resource.Spec.ID()}
	recorded := resource.AbortedAt != "" && resource.AbortedAt == resource.Revision
	info, err := temporal.Describe(ctx, run)
	if remote.IgnoreNotFound(err) != nil {
		return err
	}

	aborted := recorded
	if err == nil {
		aborted = !remote.IsOpen(info) && remote.Summary(info).Reason == core.AbortRequested
	}
	if err == nil && aborted {
		abortedAt, err := remote.Query[string](ctx, temporal, *run, core.QueryRevision)
		if err != nil {
			return err
		}
		aborted = abortedAt == resource.Revision
	}

	switch {
	case aborted && recorded:
		return nil
	case aborted:
		return resource.RecordAbort(resource.Revision)
	case recorded:
		// Somebody has applied a spec since. The next round starts the operation, if that has ended.
		return resource.RecordAbort("")
	case remote.IsOpen(info):
		return nil
	}
	return temporal.StartUnlessOpen(ctx, resource.Spec)
}
