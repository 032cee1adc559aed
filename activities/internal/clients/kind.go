package clients

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/internal/core"
)

// Kind is the activities of one kind of operation, or of one of the worker's own duties.
type Kind interface {
	// Register is called once for each task queue.
	Register(registry worker.ActivityRegistry)
}

// Periodic is a Kind that also has work outside any workflow.
type Periodic interface {
	Jobs() []Job
}

// Examiner is a Kind that adds checks to what `doctor` reports of a region.
type Examiner interface {
	Examine(ctx context.Context, region string) []core.Check
}

// Job is what a worker does unasked, again and again.
type Job struct {
	Every time.Duration
	// AtOnce is set if the first run does not wait for an interval.
	AtOnce bool
	Run    func(context.Context) error
	// Warning is logged if a run fails.
	Warning string
}

// Serve registers the function that does an activity's work.
func Serve[In, Out any](registry worker.ActivityRegistry, name core.Activity[In, Out], run func(context.Context, In) (Out, error)) {
	registry.RegisterActivityWithOptions(run, activity.RegisterOptions{Name: string(name)})
}
