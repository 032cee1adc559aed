package drain

import (
	"cmp"
	"context"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// PermitDisruption waits until instances may be disrupted by choice, and finds the clusters whose budgets they count against.
func (a *Activities) PermitDisruption(ctx context.Context, wait Wait) (drain.Results, error) {
	return await(ctx, a.Pace(wait.Idle), wait, func(since time.Time) ([]drain.Result, error) {
		return a.permitAndLocate(ctx, wait.For, since), nil
	})
}

func (a *Activities) permitAndLocate(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	results := a.permit(ctx, batch, since)
	for _, row := range drain.Sources() {
		part, places := where(batch, func(i int, in drain.Instance) bool {
			_, waived := in.Waiver(row.Proof)
			return results[i].Passed() && !waived
		})
		for n, located := range a.source(row.Name).locate(ctx, part, since) {
			result := &results[places[n]]
			if !located.Passed() {
				result.Verdict = waivable(located.Verdict, row.Proof)
			}
			result.Evidence = append(result.Evidence, located.Evidence...)
			result.Empty = append(result.Empty, located.Empty...)
			result.Served.Node = result.Served.Node || located.Served.Node
			result.Served.ECSCluster = cmp.Or(located.Served.ECSCluster, result.Served.ECSCluster)
		}
	}
	a.checkAccess(ctx, batch, results, since)
	return results
}

// permitAgain is for the moment before a step stops an instance's work. The wait for a slot
// may have been long, so a voluntary drain also looks in the clusters where it had found nothing.
func (a *Activities) permitAgain(ctx context.Context, batch drain.Batch) []drain.Result {
	outside := a.stillOutside(ctx, batch, time.Now())
	results := a.permit(ctx, batch, time.Now())
	for i, found := range outside {
		if results[i].Passed() && !found.Passed() {
			found.State, found.Listed = results[i].State, results[i].Listed
			results[i] = found
		}
	}
	return results
}

// stillOutside passes each drain whose instance is in no cluster but those that it knows of. A forced drain does not ask.
func (a *Activities) stillOutside(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	results := allPass(batch)
	for _, row := range drain.Sources() {
		part, places := where(batch, func(i int, in drain.Instance) bool {
			return results[i].Passed() && isVoluntary(in, since) && in.MayJoin(row)
		})
		for n, located := range a.source(row.Name).locate(ctx, part, since) {
			result := drain.StillOutside(part.Instances[n], row, located)
			result.Verdict = waivable(result.Verdict, row.Proof)
			results[places[n]] = result
		}
	}
	return results
}

// waivable lets an override answer a verdict that names no proof of its own.
func waivable(verdict core.Verdict, proof core.Proof) core.Verdict {
	if len(verdict.Waivable) == 0 {
		verdict.Waivable = []core.Proof{proof}
	}
	return verdict
}

// permit asks whether instances may be touched. A forced drain does not ask, so that it neither waits for EC2 nor fails with it.
func (a *Activities) permit(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	results := allPass(batch)
	asking, places := where(batch, func(_ int, in drain.Instance) bool { return isVoluntary(in, since) })
	seen, err := a.observeWithFleets(ctx, asking, since)
	unpaused := a.unpaused(ctx, asking, since)
	answers := each(asking, func(i int, in drain.Instance) (drain.Result, error) {
		if err != nil {
			return drain.Result{}, err
		}
		// Nothing undoes commands, so a drain is taken back only once they are known not to have arrived.
		if in.Sources[drain.Commands].Unsure && drain.NeededAgain(in, seen[i]) {
			runs, listed, err := commands{Activities: a}.copies(ctx, a.Account.Region(batch.Region), in, since)
			if len(runs) == 0 && !listed.Passed() {
				return listed, err
			}
			seen[i].CommandsArrived = len(runs) > 0
		}
		permitted := drain.Permitted(in, seen[i], a.node(in.NodeKey()), a.Settings.Owner)
		if permitted.Passed() && !unpaused[i].Passed() {
			permitted = unpaused[i]
		}
		return permitted.With(in, seen[i]), nil
	})
	for n, answer := range answers {
		results[places[n]] = answer
	}
	// Once work is moving, a successor that falters holds back only the termination.
	a.proveExits(ctx, batch, results, func(in drain.Instance) bool { return isVoluntary(in, since) && !in.SurelyTouched() })
	return results
}

// isVoluntary reports whether a drain moves work by choice.
func isVoluntary(in drain.Instance, now time.Time) bool {
	due := in.Causes.Due(now)
	return !due.Forced(now) && !due.CordonOnly()
}

// node returns an instance's node if the worker can see one just now, or nil.
func (a *Activities) node(key observed.NodeKey) *observed.Node {
	if a.Cluster == nil {
		return nil
	}
	return a.Cluster.Node(key)
}
