package drain

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// source makes the calls for one row of [drain.Sources]. Each method returns
// a result for every instance of its batch, from reads that began at since or later.
type source interface {
	// locate says whether the instance is in one of the source's clusters, whose budget a voluntary drain needs a slot in.
	locate(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result
	// find returns what cordon will change, so that it is on record first.
	find(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result
	// cordon stops new work.
	cordon(ctx context.Context, batch drain.Batch) []drain.Result
	// evacuate moves the work, and says what is left.
	evacuate(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result
	// evacuationPace says how often evacuate is called.
	evacuationPace(batch drain.Batch, usual poll.Pace) poll.Pace
	// guard notices new work on an instance that had none.
	guard(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result
	// verify proves the instances empty. It searches afresh, and takes nothing from a cache.
	verify(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result
	// restore undoes cordon.
	restore(ctx context.Context, batch drain.Batch) []drain.Result
	// addRoles adds to the roles that earlier sources have found those that some instances have in this one.
	addRoles(ctx context.Context, region string, roles observed.Roles, instances []observed.Instance, since time.Time) (observed.Roles, error)
	// faults says, by instance id, why some instances do not serve in some roles.
	faults(ctx context.Context, region string, roles observed.Roles, instances []observed.Instance, since time.Time) (map[string]string, error)
	// plan adds what would be done to each instance's plan. A result that has not passed is a read that failed.
	plan(ctx context.Context, batch drain.Batch, plans map[string]*core.Plan) []drain.Result
}

func (a *Activities) source(name drain.SourceName) source {
	return map[drain.SourceName]source{
		drain.Kubernetes:    kubernetes{Activities: a},
		drain.ECS:           ecs{Activities: a},
		drain.LoadBalancers: loadBalancers{Activities: a},
		drain.Commands:      commands{Activities: a},
		drain.Demand:        demand{Activities: a},
	}[name]
}

// optional has the methods that a source may have no use for. No proof is among them.
type optional struct{}

func (optional) locate(_ context.Context, batch drain.Batch, _ time.Time) []drain.Result {
	return allPass(batch)
}
func (optional) find(_ context.Context, batch drain.Batch, _ time.Time) []drain.Result {
	return allPass(batch)
}
func (optional) guard(_ context.Context, batch drain.Batch, _ time.Time) []drain.Result {
	return allPass(batch)
}
func (optional) cordon(_ context.Context, batch drain.Batch) []drain.Result  { return allPass(batch) }
func (optional) restore(_ context.Context, batch drain.Batch) []drain.Result { return allPass(batch) }

func (optional) evacuationPace(_ drain.Batch, usual poll.Pace) poll.Pace { return usual }

func (optional) addRoles(_ context.Context, _ string, roles observed.Roles, _ []observed.Instance, _ time.Time) (observed.Roles, error) {
	return roles, nil
}

func (optional) faults(context.Context, string, observed.Roles, []observed.Instance, time.Time) (map[string]string, error) {
	return nil, nil
}

// FindInSource finds the instances in one source.
func (a *Activities) FindInSource(ctx context.Context, wait Wait) (drain.Results, error) {
	if err := a.yieldToCordons(ctx, wait.For); err != nil {
		return drain.Results{}, err
	}
	return await(ctx, a.Pace(wait.Idle), wait, func(since time.Time) ([]drain.Result, error) {
		return a.source(wait.For.Source).find(ctx, wait.For, since), nil
	})
}

// CordonSource has one source give the instances no new work. It asks again whether it may.
func (a *Activities) CordonSource(ctx context.Context, wait Wait) (drain.Results, error) {
	results := a.permitAgain(ctx, wait.For)
	permitted, places := where(wait.For, func(i int, _ drain.Instance) bool { return results[i].Passed() })
	a.disrupt(ctx, permitted, func(ctx context.Context, part drain.Batch, amongPermitted []int) {
		for n, cordoned := range a.source(wait.For.Source).cordon(ctx, part) {
			result := &results[places[amongPermitted[n]]]
			cordoned.State, cordoned.Listed = result.State, result.Listed
			*result = cordoned
		}
	})
	return drain.Results{Results: results}, nil
}

// EvacuateSource waits until the instances' work has left one source.
func (a *Activities) EvacuateSource(ctx context.Context, wait Wait) (drain.Results, error) {
	source := a.source(wait.For.Source)
	return await(ctx, source.evacuationPace(wait.For, a.Pace(wait.Idle)), wait, func(since time.Time) ([]drain.Result, error) {
		return a.unlessPaused(ctx, wait.For, since, func(going drain.Batch) []drain.Result { return source.evacuate(ctx, going, since) }), nil
	})
}

// GuardSource tells of work that reaches the instances after they were emptied.
func (a *Activities) GuardSource(ctx context.Context, wait Wait) (drain.Results, error) {
	// Only Kubernetes can be watched without a call.
	pace := a.Pace(wait.For.Source != drain.Kubernetes)
	return await(ctx, pace, wait, func(since time.Time) ([]drain.Result, error) {
		return a.source(wait.For.Source).guard(ctx, wait.For, since), nil
	})
}

// RestoreSource puts the instances back in one source, as far as their drains took them out.
func (a *Activities) RestoreSource(ctx context.Context, wait Wait) (drain.Results, error) {
	return drain.Results{Results: a.source(wait.For.Source).restore(ctx, wait.For)}, nil
}

// restored is the result for a source that is as it was.
func restored(result drain.Result, what string) drain.Result {
	if result.Passed() {
		result.Evidence = append(result.Evidence, core.Evidence{Proof: core.ProofRestored, Detail: what})
	}
	return result
}

// measure records the time since the first notice that a drain is acting on.
func measure(histogram *prometheus.HistogramVec, in drain.Instance) {
	now := time.Now()
	for _, c := range in.Causes.Due(now) {
		if !c.Ordered() && c.Kind != drain.CauseLeftover {
			histogram.WithLabelValues(string(c.Kind)).Observe(min(now.Sub(c.At), now.Sub(c.From)).Seconds())
			return
		}
	}
}
