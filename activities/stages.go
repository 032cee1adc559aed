package activities

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// Drains are the stages of the one drain. Each takes a set of instances, and
// returns a verdict for each, so that one that is blocked delays no other.
type Drains struct{ *outside }

// hostsAtOnce bounds the calls that one stage has in flight.
const hostsAtOnce = 8

// eachHost reads a batch's instances afresh, and has a stage judge each.
func (d *Drains) eachHost(ctx context.Context, wait model.Wait[model.DrainBatch], stage func(model.Drain, decide.Host) (model.StageResult, error)) (model.StageResults, error) {
	batch := wait.For
	return poll.ForChange(ctx, d.pace(wait.Idle), wait, func(since time.Time) (model.StageResults, error) {
		hosts, err := d.hosts(ctx, batch, since)
		if err != nil {
			return nil, err
		}
		results := make(model.StageResults, len(hosts))
		var group errgroup.Group
		group.SetLimit(hostsAtOnce)
		for i, host := range hosts {
			group.Go(func() (err error) {
				if results[i], err = stage(batch.Drains[i], host); err != nil {
					results[i] = model.StageResult{Verdict: judge(err), Tried: results[i].Tried}
				}
				return ctx.Err()
			})
		}
		return results, group.Wait()
	})
}

func (d *Drains) hosts(ctx context.Context, batch model.DrainBatch, since time.Time) ([]decide.Host, error) {
	ref := batch.Cause.Fleet
	region := d.account.Region(ref.Region)
	// The shards share one listing, since a call for each batch would use up Spot Fleet's small quota.
	fleets, _, err := region.Fleets(ctx, since)
	if err != nil {
		return nil, err
	}
	var fleet *model.Fleet
	if i := slices.IndexFunc(fleets, model.Member{ID: ref.ID}.Is); i >= 0 {
		fleet = &fleets[i]
	}
	instances, err := region.Members(ctx, ref.ID, batch.InstanceIDs())
	if err != nil {
		return nil, err
	}
	hosts := make([]decide.Host, len(batch.Drains))
	for i, drain := range batch.Drains {
		hosts[i].Fleet = fleet
		if instance, listed := instances[drain.InstanceID]; listed {
			hosts[i].Instance = &instance
		} else if time.Since(drain.Since) >= d.settings.AWS.ConsistencyWindow {
			// Any sooner, EC2 might say so of an instance that has only just started.
			if hosts[i].Unknown, err = region.Unknown(ctx, drain.InstanceID); err != nil {
				return nil, err
			}
		}
	}
	return hosts, nil
}

// AdmitDrains waits until instances may be disrupted at all.
func (d *Drains) AdmitDrains(ctx context.Context, wait model.Wait[model.DrainBatch]) (model.StageResults, error) {
	return d.eachHost(ctx, wait, func(drain model.Drain, host decide.Host) (model.StageResult, error) {
		return decide.Admissible(wait.For.Cause, drain, host, d.settings.Owner), nil
	})
}

// SendDrainCommands starts the user's commands on each instance.
func (d *Drains) SendDrainCommands(ctx context.Context, wait model.Wait[model.DrainBatch]) (model.StageResults, error) {
	cause := wait.For.Cause
	return d.eachHost(ctx, wait, func(drain model.Drain, host decide.Host) (result model.StageResult, err error) {
		result = decide.Admissible(cause, drain, host, d.settings.Owner)
		if !result.Passed() {
			return result, nil
		}
		if _, needless := decide.NeedsNoCommands(cause, drain, *host.Instance); !needless {
			result.Tried = true
			result.CommandID, err = d.account.Region(cause.Fleet.Region).Send(ctx, *host.Instance, drain.Marker, cause.Commands, cause.Timeout)
		}
		return result, err
	})
}

// AwaitDrainCommands waits for the commands to succeed.
func (d *Drains) AwaitDrainCommands(ctx context.Context, wait model.Wait[model.DrainBatch]) (model.StageResults, error) {
	return d.eachHost(ctx, wait, func(drain model.Drain, host decide.Host) (model.StageResult, error) {
		if host.Instance == nil || host.Instance.Gone() {
			return decide.Departed(drain.InstanceID, host), nil
		}
		return d.drained(ctx, wait.For.Cause, drain, *host.Instance)
	})
}

func (d *Drains) drained(ctx context.Context, cause model.DrainCause, drain model.Drain, instance model.Instance) (result model.StageResult, err error) {
	var invocation *model.Invocation
	if _, needless := decide.NeedsNoCommands(cause, drain, instance); !needless && drain.CommandID != "" {
		if invocation, err = d.account.Region(cause.Fleet.Region).Invocation(ctx, drain.CommandID, drain.InstanceID); err != nil {
			return result, err
		}
	}
	return decide.Drained(cause, drain, instance, invocation), nil
}

// TerminateDrained reads every proof again, and terminates each instance that has them all.
func (d *Drains) TerminateDrained(ctx context.Context, wait model.Wait[model.DrainBatch]) (model.StageResults, error) {
	cause := wait.For.Cause
	budget, err := d.budget(ctx, cause.Fleet)
	if err != nil {
		return nil, err
	}
	return d.eachHost(ctx, wait, func(drain model.Drain, host decide.Host) (model.StageResult, error) {
		admitted := decide.Admissible(cause, drain, host, d.settings.Owner)
		if !admitted.Passed() {
			return admitted, nil
		}
		granted := decide.WithinBudget(cause, drain, budget)
		if !granted.Passed() {
			return model.StageResult{Verdict: model.Mootf("%s has lost its place in the budget", drain.InstanceID)}, nil
		}
		drained, err := d.drained(ctx, cause, drain, *host.Instance)
		if err != nil || !drained.Passed() {
			return drained, err
		}
		drained.Tried, drained.Evidence = true, slices.Concat(admitted.Evidence, granted.Evidence, drained.Evidence)
		return drained, d.account.Region(cause.Fleet.Region).Terminate(ctx, drain.InstanceID)
	})
}

// AwaitDeparture waits until EC2 shows that instances have gone.
func (d *Drains) AwaitDeparture(ctx context.Context, wait model.Wait[model.DrainBatch]) (model.StageResults, error) {
	return d.eachHost(ctx, wait, func(drain model.Drain, host decide.Host) (model.StageResult, error) {
		return decide.Departed(drain.InstanceID, host), nil
	})
}
