package drain

import (
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/script"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/observed"
)

// commands is the source of whatever work the user's drain.commands know how to stop.
type commands struct {
	optional
	*Activities
}

// cordon sends the commands, unless an earlier attempt has.
func (c commands) cordon(ctx context.Context, batch drain.Batch) []drain.Result {
	region, unsent := c.Account.Region(batch.Region), make([]bool, len(batch.Instances))
	results := each(batch, func(i int, in drain.Instance) (drain.Result, error) {
		if _, settled := drain.CommandsCannotRun(in, time.Now()); settled {
			return drain.Passed(), nil // The next step says what that means.
		}
		commandID := in.Command.ID
		if commandID == "" && in.Sources[drain.Commands].Touched {
			var err error
			if commandID, err = region.Sent(ctx, in.ID, in.Command.Marker); err != nil {
				return drain.Result{}, unreachable(err, in.ID)
			}
		}
		wanted := in.Policy(batch.Pools).Commands
		if commandID != "" {
			return sent(commandID, wanted, nil), nil
		}
		err := core.Forbidden(c.Settings.Limits.Commands(wanted))
		unsent[i] = err == nil
		return drain.Result{}, err
	})

	// Instances that get the same script share a call.
	receivers := map[cloud.Script][]string{}
	for i, in := range batch.Instances {
		if unsent[i] {
			policy, windows := in.Policy(batch.Pools), in.Placement.Windows
			wrapped := cloud.Script{Text: script.Wrap(policy.Commands, windows), Timeout: time.Duration(policy.Timeout), Windows: windows, Marker: in.Command.Marker}
			receivers[wrapped] = append(receivers[wrapped], in.ID)
		}
	}
	for wrapped, ids := range receivers {
		commandIDs, errs := region.Send(ctx, ids, wrapped)
		for i, in := range batch.Instances {
			if err, asked := errs[in.ID]; asked {
				results[i] = sent(commandIDs[in.ID], in.Policy(batch.Pools).Commands, unreachable(err, in.ID))
			}
		}
	}
	return results
}

func sent(commandID string, commands []string, err error) drain.Result {
	result := drain.Passed()
	result.Command = drain.Command{ID: commandID, Script: core.Digest(commands)}
	result.Did = "sent drain.commands as the SSM command " + commandID
	noteCall(&result, err)
	return result
}

func unreachable(err error, instanceID string) error {
	if !cloud.IsUnreachable(err) {
		return err
	}
	return core.Pendingf(core.AgentUnreachable, "SSM cannot reach the agent on %s, so drain.commands have not run", instanceID).
		WithRemedy(ready.AgentRemedy, core.ProofDrained).Err()
}

// evacuate has no cheaper read than the proof.
func (c commands) evacuate(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	return c.verify(ctx, batch, since)
}

func (c commands) verify(ctx context.Context, batch drain.Batch, _ time.Time) []drain.Result {
	region := c.Account.Region(batch.Region)
	return each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		wanted, now := in.Policy(batch.Pools).Commands, time.Now()
		if in.Command.ID == "" {
			return drain.Drained(in, wanted, nil, now), nil
		}
		judgeRun := func(commandID string) (drain.Result, error) {
			invocation, err := region.Invocation(ctx, commandID, in.ID)
			if err != nil {
				return drain.Result{}, err
			}
			run := in
			run.Command.ID = commandID
			return drain.Drained(run, wanted, invocation, now), nil
		}
		result, err := judgeRun(in.Command.ID)
		if !result.Passed() || in.State.Down() {
			return result, err
		}

		// A second run must not be cut short either.
		copies, listed, err := c.copies(ctx, region, in, now)
		if !listed.Passed() {
			return listed, err
		}
		for _, commandID := range copies {
			if other, err := judgeRun(commandID); !other.Passed() {
				return other, err
			}
		}
		return result, nil
	})
}

// copies returns the other commands that a call which got no answer may have left. The result passes if that is all of them.
func (c commands) copies(ctx context.Context, region *cloud.Region, in drain.Instance, now time.Time) ([]string, drain.Result, error) {
	if in.Sources[drain.Commands].Unanswered.IsZero() {
		return nil, drain.Passed(), nil
	}
	ids, err := region.AllSent(ctx, in.ID, in.Command.Marker)
	if err != nil && (in.Command.ID != "" || !cloud.IsUnreachable(err)) {
		return nil, drain.Result{}, err
	}
	listed := drain.AllCopiesListed(in, ids, c.Clock(now))
	return slices.DeleteFunc(ids, func(id string) bool { return id == in.Command.ID }), listed, nil
}

// restore cannot undo the commands. It cancels those that SSM has yet to deliver, and waits for those that run.
func (c commands) restore(ctx context.Context, batch drain.Batch) []drain.Result {
	region := c.Account.Region(batch.Region)
	return each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		ids, listed, err := c.copies(ctx, region, in, time.Now())
		if err != nil {
			return drain.Result{}, err
		}
		if in.Command.ID != "" {
			ids = append(ids, in.Command.ID)
		}
		invocations := map[string]*observed.Invocation{}
		for _, id := range ids {
			invocation, err := region.Invocation(ctx, id, in.ID)
			if err == nil && invocation != nil && invocation.Undelivered() {
				err = region.CancelCommand(ctx, id, in.ID)
			}
			if err != nil {
				return drain.Result{}, err
			}
			invocations[id] = invocation
		}
		result := drain.CommandsOver(in, invocations, time.Now())
		if result.Passed() && !listed.Passed() {
			return listed, nil
		}
		return result, nil
	})
}

func (c commands) faults(ctx context.Context, region string, roles observed.Roles, instances []observed.Instance, _ time.Time) (map[string]string, error) {
	if !roles.Agent {
		return nil, nil
	}
	pings, err := c.Account.Region(region).Agents(ctx, idsOf(instances))
	faults := map[string]string{}
	for _, instance := range instances {
		if ready.AgentOnline(instance.ID, pings[instance.ID]).State != core.Met {
			faults[instance.ID] = "has no SSM agent online, which drain.commands need"
		}
	}
	return faults, err
}

func (commands) plan(_ context.Context, batch drain.Batch, plans map[string]*core.Plan) []drain.Result {
	for _, in := range batch.Instances {
		drain.PlanChange(plans[in.ID], "run %s through SSM", core.Count(len(in.Policy(batch.Pools).Commands), "command"))
		if result, settled := drain.CommandsCannotRun(in, time.Now()); settled {
			drain.PlanStop(plans[in.ID], result.Verdict)
		}
	}
	return allPass(batch)
}
