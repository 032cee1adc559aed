package drain

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/panics"
)

// Wait is the argument of every step. One that acts is given no poll timeout, and so runs once.
type Wait = core.Wait[drain.Batch]

// instancesAtOnce bounds the calls that one step has in flight.
const instancesAtOnce = 32

// rule judges one instance of a batch.
type rule func(i int, in drain.Instance) (drain.Result, error)

// await has a step observe until it sees a change.
func await(ctx context.Context, pace poll.Pace, wait Wait, observe func(since time.Time) ([]drain.Result, error)) (drain.Results, error) {
	return poll.ForChange(ctx, pace, wait, func(since time.Time) (drain.Results, error) {
		results, err := observe(since)
		return drain.Results{Results: results}, cmp.Or(err, ctx.Err())
	})
}

// each judges every instance. An error or a panic is that instance's alone.
func each(batch drain.Batch, judge rule) []drain.Result { return eachOf(instancesAtOnce, batch, judge) }

func eachOf(atOnce int, batch drain.Batch, judge rule) []drain.Result {
	results := make([]drain.Result, len(batch.Instances))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, in := range batch.Instances {
		group.Go(func() error {
			// This stands only if the rule panics, which it may do after a write.
			result := drain.Result{Acted: true}
			err := panics.Do(func() (err error) {
				result, err = judge(i, in)
				return err
			})
			if err != nil {
				result.Verdict = failure.Judge(err)
			}
			results[i] = result
			return nil
		})
	}
	_ = group.Wait() // No function returns an error.
	return results
}

// eachWithoutStragglers is each for a step on the way to a cordon. Soon after one
// instance has passed, it stops waiting for the reads of the others, which are asked again.
func eachWithoutStragglers(ctx context.Context, batch drain.Batch, judge func(context.Context, drain.Instance) (drain.Result, error)) []drain.Result {
	const grace = 100 * time.Millisecond
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	hurry := sync.OnceFunc(func() { time.AfterFunc(grace, cancel) })
	return eachOf(len(batch.Instances), batch, func(_ int, in drain.Instance) (drain.Result, error) {
		result, err := judge(ctx, in)
		if err == nil && result.Passed() && in.Causes.Urgent(time.Now()) {
			hurry()
		}
		if err != nil && ctx.Err() != nil {
			err = core.Pendingf(core.Draining, "the drain of %s is under way", in.ID).Err()
		}
		return result, err
	})
}

// allPass is the result of a step that has nothing to do.
func allPass(batch drain.Batch) []drain.Result {
	return slices.Repeat([]drain.Result{drain.Passed()}, len(batch.Instances))
}

// where returns the part of a batch that passes a test, and each of its instances' place in the whole.
func where(batch drain.Batch, keep func(i int, in drain.Instance) bool) (part drain.Batch, places []int) {
	part = batch
	part.Instances = nil
	for i, in := range batch.Instances {
		if keep(i, in) {
			part.Instances, places = append(part.Instances, in), append(places, i)
		}
	}
	return part, places
}

// onceEach has a read made once for each key, however many instances need it.
func onceEach[V any](read func(key string) (V, error)) func(key string) (V, error) {
	var reads sync.Map
	return func(key string) (V, error) {
		once, _ := reads.LoadOrStore(key, sync.OnceValues(func() (V, error) { return read(key) }))
		return once.(func() (V, error))()
	}
}

// noteCall adds to a result what came of the call that it allowed.
func noteCall(result *drain.Result, err error) {
	if err != nil {
		result.Verdict = failure.Judge(err)
	}
	result.Acted = err == nil || result.Verdict.Unsure()
}
