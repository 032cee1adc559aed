package drain

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// SendHookHeartbeats keeps the instances' lifecycle actions waiting, and learns how long they can be.
func (a *Activities) SendHookHeartbeats(ctx context.Context, wait Wait) (drain.Results, error) {
	region := a.Account.Region(wait.For.Region)
	return drain.Results{Results: each(wait.For, func(_ int, in drain.Instance) (result drain.Result, failed error) {
		result = drain.Quiet()
		result.Again = time.Hour
		for _, c := range in.Causes {
			if !c.NeedsHeartbeats(in.Policy(wait.For.Pools), time.Now()) {
				continue
			}
			waiting, err := region.Heartbeat(ctx, in.ID, c)
			failed = cmp.Or(failed, err)
			if err == nil && !waiting {
				result.Updates = append(result.Updates, drain.HookOver(c, hookRanOut))
				continue
			}
			// Without the hook's terms it beats as often as the shortest hook needs.
			terms, _ := region.Hooks(ctx, c.Hook.Group, a.Recently())
			again, deadline := drain.HookPace(c, terms)
			result.Again = min(result.Again, again)
			if !deadline.IsZero() {
				result.Updates = append(result.Updates, drain.Update{Cause: c.ID(), Deadline: deadline})
			}
		}
		if failed != nil {
			result.Again = 0
		}
		return result, failed
	})}, nil
}

const hookRanOut = "Auto Scaling no longer waits for it"

// CompleteLaunchHooks waits until new instances are seen working, and completes their launching hooks.
func (a *Activities) CompleteLaunchHooks(ctx context.Context, wait Wait) (drain.Results, error) {
	batch := wait.For
	return await(ctx, a.Pace(wait.Idle), wait, func(since time.Time) ([]drain.Result, error) {
		seen, err := a.observe(ctx, batch, since)
		if err != nil {
			return nil, err
		}
		instances := make([]observed.Instance, len(seen))
		for i := range seen {
			if seen[i].Instance != nil {
				instances[i] = *seen[i].Instance
			}
		}
		if err := a.Account.Region(batch.Region).AddChecks(ctx, instances); err != nil {
			return nil, err
		}
		return each(batch, func(i int, in drain.Instance) (drain.Result, error) {
			result, err := a.launch(ctx, batch, in, instances[i], since)
			return result.With(in, seen[i]), err
		}), nil
	})
}

func (a *Activities) launch(ctx context.Context, batch drain.Batch, in drain.Instance, instance observed.Instance, since time.Time) (drain.Result, error) {
	hooks := in.Causes.WaitingHooks(drain.CauseLaunchHook)
	result := drain.Launched(in, hooks[0].Hook, instance, a.node(in.NodeKey()))
	// The view only says when to ask.
	if _, waived := in.Waiver(core.ProofReady); result.Passed() && !waived && a.Cluster != nil {
		node, err := a.Cluster.Read(ctx, in.NodeKey(), since)
		if err != nil {
			return drain.Result{}, err
		}
		result = drain.Launched(in, hooks[0].Hook, instance, node)
	}
	if _, waived := in.Waiver(core.ProofReady); result.Passed() && !waived && !hooks[0].Hook.WarmPool {
		serves, err := serving{a}.Judge(ctx, batch.Region, instance, since)
		if err != nil {
			return drain.Result{}, err
		}
		result = drain.LaunchedAndServing(result, serves)
	}
	if result.Passed() {
		err := a.completeHooks(ctx, batch.Region, in, drain.CauseLaunchHook, &result)
		return result, err
	}

	// With no heartbeats to be refused, only the group shows that a hook has run out.
	for _, c := range hooks {
		if c.NeedsHeartbeats(in.Policy(batch.Pools), since) {
			continue
		}
		members, err := a.Account.Region(batch.Region).Members(ctx, []string{in.ID}, since)
		if state := members[in.ID].State; err == nil && state != "" && !strings.Contains(state, "Pending") {
			result.Updates = append(result.Updates, drain.HookOver(c, hookRanOut))
		}
	}
	return result, nil
}

func (a *Activities) completeHooks(ctx context.Context, region string, in drain.Instance, kind drain.CauseKind, result *drain.Result) error {
	for _, c := range in.Causes.WaitingHooks(kind) {
		waited, err := a.Account.Region(region).Continue(ctx, in.ID, c)
		if err != nil {
			return err
		}
		how := c.Key + " was over already"
		if waited {
			how = c.Key + " was completed with CONTINUE"
			result.Did = "completed " + c.String() + " for " + in.ID
		}
		result.Updates = append(result.Updates, drain.HookOver(c, how))
		result.Evidence = append(result.Evidence, core.Evidence{Proof: core.ProofHook, Detail: how})
	}
	return nil
}

// noticeReturns closes the hooks of instances that are in their group's service again, as
// from a warm pool. A read that fails shows no return, and the next observation tries again.
func (a *Activities) noticeReturns(ctx context.Context, batch drain.Batch, results []drain.Result) {
	since := a.Recently()
	isOver := func(c drain.Cause) bool {
		return c.Kind == drain.CauseTerminateHook && !c.HookWaits() && a.Clock(since).Shows(c.Hook.Over)
	}
	released, places := where(batch, func(_ int, in drain.Instance) bool { return in.Causes.Any(isOver) && !in.State.Down() })
	members, _ := a.Account.Region(batch.Region).Members(ctx, released.IDs(), since)
	for n, in := range released.Instances {
		if members[in.ID].State != "InService" {
			continue
		}
		for _, c := range in.Causes.Where(isOver) {
			result := &results[places[n]]
			result.Updates = append(result.Updates, drain.Update{Cause: c.ID(), Close: "its group has it in service again"})
		}
	}
}
