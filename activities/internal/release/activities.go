// Package release has the activities of the Release kind. They change nothing
// in AWS or Kubernetes, which only the operations of a release's steps do.
package release

import (
	"context"

	"go.temporal.io/sdk/worker"
	"golang.org/x/sync/errgroup"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/internal/domain/release"
	"github.com/interlock-ops/interlock/internal/panics"
)

// callsAtOnce bounds the requests to Temporal for one step.
const callsAtOnce = 16

// Activities has the activities of a Release.
type Activities struct{ *clients.Set }

// New makes no call.
func New(set *clients.Set) clients.Kind { return &Activities{set} }

// Register implements clients.Kind.
func (a *Activities) Register(registry worker.ActivityRegistry) {
	clients.Serve(registry, release.ReadRecord, a.ReadRecord)
	clients.Serve(registry, release.CommitRecord, a.CommitRecord)
	clients.Serve(registry, release.PlanSteps, a.PlanSteps)
	clients.Serve(registry, release.ObserveOperations, a.ObserveOperations)
	clients.Serve(registry, release.AwaitBake, a.AwaitBake)
}

// each calls do for the numbers below n, several at once, and returns the first error.
func each(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(callsAtOnce)
	for i := range n {
		group.Go(func() (err error) {
			defer panics.Recover(&err)
			return do(ctx, i)
		})
	}
	return group.Wait()
}
