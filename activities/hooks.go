package activities

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

func waitingHooks(s model.Subject, kind model.CauseKind) model.Causes {
	return s.Causes.Where(func(c model.Cause) bool { return c.Kind == kind && c.Admitted && c.Waiting() })
}

// HeartbeatHooks keeps the instances' lifecycle actions waiting, and learns how long they can be.
func (d *Drains) HeartbeatHooks(ctx context.Context, wait stageWait) (model.StageResults, error) {
	region := d.account.Region(wait.For.Region)
	return model.StageResults{Results: each(wait.For.Subjects, func(_ int, s model.Subject) (model.StageResult, error) {
		result, failure := decide.Quiet(), error(nil)
		result.Again = time.Hour
		for _, c := range slices.Concat(waitingHooks(s, model.CauseTerminateHook), waitingHooks(s, model.CauseLaunchHook)) {
			waiting, err := region.Heartbeat(ctx, s.InstanceID, c)
			if failure = cmp.Or(failure, err); err == nil && !waiting {
				result.Rulings = append(result.Rulings, decide.HookOver(c, "Auto Scaling no longer waits for it"))
				continue
			}
			// Without the hook's terms it beats as often as the shortest hook needs.
			terms, _ := region.Hooks(ctx, c.Hook.Group, d.lately())
			again, deadline := decide.HookPace(c, terms)
			if result.Again = min(result.Again, again); !deadline.IsZero() {
				result.Rulings = append(result.Rulings, model.Ruling{Cause: c.ID(), Deadline: deadline})
			}
		}
		if failure != nil {
			result.Again = 0
		}
		return result, failure
	})}, nil
}

// ContinueTerminations proves instances empty, and completes their terminating hooks.
func (d *Drains) ContinueTerminations(ctx context.Context, wait stageWait) (model.StageResults, error) {
	in, err := d.inspect(ctx, wait.For)
	if err != nil {
		return model.StageResults{}, err
	}
	return model.StageResults{Results: in.each(wait.For, func(i int, s model.Subject) (model.StageResult, error) {
		result, _ := in.empty(ctx, i)
		if !result.Passed() {
			return result, nil
		}
		return result, d.complete(ctx, wait.For.Region, s.InstanceID, waitingHooks(s, model.CauseTerminateHook), &result)
	})}, nil
}

// ContinueLaunches waits until new instances are seen working, and completes their launching hooks.
func (d *Drains) ContinueLaunches(ctx context.Context, wait stageWait) (model.StageResults, error) {
	batch, region := wait.For, d.account.Region(wait.For.Region)
	return watch(ctx, d.pace(wait.Idle), wait, func(since time.Time) ([]model.StageResult, error) {
		hosts, err := d.instances(ctx, batch, since, region.InstancesSince)
		if err != nil {
			return nil, err
		}
		instances := make([]model.Instance, len(hosts))
		for i, host := range hosts {
			if host.Instance != nil {
				instances[i] = *host.Instance
			}
		}
		if err := region.AddChecks(ctx, instances); err != nil {
			return nil, err
		}
		return each(batch.Subjects, func(i int, s model.Subject) (result model.StageResult, err error) {
			hooks := waitingHooks(s, model.CauseLaunchHook)
			result = decide.Launched(s, hooks[0].Hook, instances[i], d.node(s.InstanceID))
			if _, waived := s.Waiver(model.ProofReady); result.Passed() && !waived {
				node, err := d.readNode(ctx, s, since)
				if err != nil {
					return model.StageResult{}, err
				}
				result = decide.Launched(s, hooks[0].Hook, instances[i], node)
			}
			if result.Passed() {
				err = d.complete(ctx, batch.Region, s.InstanceID, hooks, &result)
			}
			return decide.Sighted(result, s, hosts[i]), err
		}), nil
	})
}

func (d *Drains) complete(ctx context.Context, region, instanceID string, hooks model.Causes, result *model.StageResult) error {
	for _, c := range hooks {
		waited, err := d.account.Region(region).Continue(ctx, instanceID, c)
		if err != nil {
			return err
		}
		how := c.Key + " was completed with CONTINUE"
		if !waited {
			how = c.Key + " was over already"
		}
		result.Rulings = append(result.Rulings, decide.HookOver(c, how))
		result.Evidence = append(result.Evidence, model.Evidence{Proof: model.ProofHook, Detail: how})
	}
	return nil
}

// noticeReturns closes the hooks of instances that are in their group's service again, as
// from a warm pool. A read that fails shows no return, and the next look tries again.
func (d *Drains) noticeReturns(ctx context.Context, batch model.DrainBatch, results []model.StageResult) {
	since := d.lately()
	over := func(c model.Cause) bool {
		return c.Kind == model.CauseTerminateHook && !c.Waiting() && since.Sub(c.Hook.Over) >= d.settings.AWS.ConsistencyWindow
	}
	var ids []string
	for _, s := range batch.Subjects {
		if s.Causes.Any(over) && !s.Life.Down() {
			ids = append(ids, s.InstanceID)
		}
	}
	members, _ := d.account.Region(batch.Region).Members(ctx, ids, since)
	for i, s := range batch.Subjects {
		for _, c := range s.Causes.Where(over) {
			if members[s.InstanceID].State == "InService" {
				results[i].Rulings = append(results[i].Rulings, model.Ruling{Cause: c.ID(), Close: "its group has it in service again"})
			}
		}
	}
}
