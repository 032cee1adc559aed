package drain

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

// proof is what a step that may destroy has read for itself.
type proof struct {
	// batch has each instance's state as it was just read.
	batch drain.Batch
	seen  []drain.Observed
	// empty has passed for each instance on which nothing runs.
	empty []drain.Result
}

// proveEmpty reads every source of the table that applies, whatever the drains found earlier.
func (a *Activities) proveEmpty(ctx context.Context, batch drain.Batch) (proof, error) {
	since := time.Now()
	seen, err := a.observeWithFleets(ctx, batch, since)
	if err != nil {
		return proof{}, err
	}
	batch.Instances = slices.Clone(batch.Instances)
	empty := allPass(batch)
	for i := range batch.Instances {
		in := &batch.Instances[i]
		// What the workflow believes of an instance's state proves nothing.
		in.State = seen[i].State()
		if seen[i].Instance == nil || in.State.Down() && in.State.Name != "stopped" {
			empty[i] = drain.Departed(in.ID, seen[i])
		}
	}

	for _, row := range drain.Sources() {
		part, places := where(batch, func(i int, in drain.Instance) bool {
			applies := row.AppliesTo(in.Causes.Due(since), in.Policy(batch.Pools), since)
			_, waived := in.Waiver(row.Proof)
			return applies && !waived && empty[i].Passed() && !in.State.Gone()
		})
		for n, result := range a.source(row.Name).verify(ctx, part, since) {
			if !result.Passed() {
				result = drain.NotEmpty(row, result)
			}
			empty[places[n]] = drain.AllOf(empty[places[n]], result)
		}
	}
	for i, in := range batch.Instances {
		empty[i] = in.WithWaivers(empty[i])
	}
	return proof{batch, seen, empty}, nil
}

// results adds to each instance's result what the proof saw of it, compared with what its drain knew.
func (p proof) results(known drain.Batch, judge rule) []drain.Result {
	results := each(p.batch, judge)
	for i, in := range known.Instances {
		results[i] = results[i].With(in, p.seen[i])
	}
	return results
}

// announceEmpty tells Prometheus and Kubernetes.
func (a *Activities) announceEmpty(in drain.Instance) {
	if len(in.Lost) == 0 {
		measure(a.Metrics.ToEmpty, in)
	}
	if in.Node != "" && a.Cluster != nil {
		a.Cluster.RecordEvent(in.Node, "Drained", cmp.Or(core.Some(in.Lost), "Its work has moved"))
	}
}

// VerifyEmpty proves that instances which are held by choice, and which somebody may now work on, are empty.
// Nothing rests on that for an instance that AWS is about to take, so its sources' own last observations stand.
func (a *Activities) VerifyEmpty(ctx context.Context, wait Wait) (drain.Results, error) {
	results := allPass(wait.For)
	chosen, places := where(wait.For, func(_ int, in drain.Instance) bool { return isVoluntary(in, time.Now()) })
	proof, err := a.proveEmpty(ctx, chosen)
	for n, result := range each(chosen, func(i int, in drain.Instance) (drain.Result, error) {
		if err != nil {
			return drain.Result{}, err
		}
		return proof.empty[i].With(in, proof.seen[i]), nil
	}) {
		results[places[n]] = result
	}
	for i, in := range wait.For.Instances {
		if results[i].Passed() {
			a.announceEmpty(in)
		}
	}
	return drain.Results{Results: results}, nil
}

// CompleteTerminateHooks proves instances empty, and completes their terminating hooks.
func (a *Activities) CompleteTerminateHooks(ctx context.Context, wait Wait) (drain.Results, error) {
	proof, err := a.proveEmpty(ctx, wait.For)
	if err != nil {
		return drain.Results{}, err
	}
	return drain.Results{Results: proof.results(wait.For, func(i int, in drain.Instance) (drain.Result, error) {
		result := proof.empty[i]
		if !result.Passed() {
			return result, nil
		}
		err := a.completeHooks(ctx, wait.For.Region, in, drain.CauseTerminateHook, &result)
		if err == nil {
			a.announceEmpty(in)
		}
		return result, err
	})}, nil
}

// TerminateEmptyInstances reads every proof again, and terminates each instance that has them all.
func (a *Activities) TerminateEmptyInstances(ctx context.Context, wait Wait) (drain.Results, error) {
	proof, err := a.proveEmpty(ctx, wait.For)
	if err != nil {
		return drain.Results{}, err
	}
	budgetOf := a.budgetReader(ctx, wait.For.Region)
	unpaused := a.unpaused(ctx, wait.For, time.Now())
	results := proof.results(wait.For, func(i int, in drain.Instance) (drain.Result, error) {
		permitted := drain.Permitted(in, proof.seen[i], a.node(in.NodeKey()), a.Settings.Owner)
		granted, err := stillGranted(in, budgetOf)
		return drain.AllOf(permitted, unpaused[i], granted, proof.empty[i]), err
	})

	proven, places := where(wait.For, func(i int, in drain.Instance) bool { return results[i].Passed() && in.Exit() == nil })
	a.disrupt(ctx, proven, func(ctx context.Context, part drain.Batch, amongProven []int) {
		errs := a.Account.Region(part.Region).Terminate(ctx, part.IDs())
		for n, in := range part.Instances {
			noteCall(&results[places[amongProven[n]]], errs[in.ID])
		}
	})
	a.terminateInGroups(ctx, wait.For, results)

	for i, in := range wait.For.Instances {
		if results[i].Passed() {
			results[i].Did = "terminated " + in.ID + ", for " + in.Causes.String()
			a.announceEmpty(in)
		}
	}
	return drain.Results{Results: results}, nil
}

func stillGranted(in drain.Instance, budgetOf budgetReader) (drain.Result, error) {
	granted := drain.Passed()
	if in.Causes.Forced(time.Now()) {
		return granted, nil
	}
	for _, pool := range in.Budgets() {
		budget, err := budgetOf(pool)
		if err != nil {
			return drain.Result{}, err
		}
		granted = drain.AllOf(granted, drain.StillWithinBudget(in, budget))
	}
	return granted, nil
}
