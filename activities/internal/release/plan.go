package release

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/domain/release"
)

// planTimeout bounds the plan of one spec.
const planTimeout = 2 * time.Minute

// PlanSteps waits until every spec has a plan. It plans again only those that could not be planned.
func (a *Activities) PlanSteps(ctx context.Context, wait core.Wait[release.PlanRequest]) (release.Plans, error) {
	specs := wait.For.Specs
	plans := make([]core.Plan, len(specs))
	verdicts := make([]core.Verdict, len(specs))
	return poll.ForChange(ctx, a.Pace(false), wait, func(time.Time) (release.Plans, error) {
		err := each(ctx, len(specs), func(ctx context.Context, i int) (err error) {
			if plans[i].ID == "" {
				plans[i], verdicts[i], err = a.plan(ctx, specs[i])
			}
			return err
		})
		if err != nil {
			return release.Plans{}, err
		}
		alarms, err := a.findAlarms(ctx, wait.For.Region, wait.For.Checks)
		return release.Plans{Plans: slices.Clone(plans), Verdict: core.MostSevere(append(slices.Clone(verdicts), alarms))}, err
	})
}

// plan runs the same workflow as `interlock plan`.
func (a *Activities) plan(ctx context.Context, spec json.RawMessage) (plan core.Plan, verdict core.Verdict, err error) {
	options := a.Temporal.Options(strings.ToLower(core.WorkflowPlan + "/" + rand.Text()))
	options.WorkflowExecutionTimeout = planTimeout
	run, err := a.Temporal.Client.ExecuteWorkflow(ctx, options, core.WorkflowPlan, spec)
	if err != nil {
		return plan, verdict, err
	}
	err = run.Get(ctx, &plan)
	if failure, failed := errors.AsType[*temporal.ApplicationError](err); failed {
		if failure.Details(&verdict) != nil || verdict.State != core.Blocked {
			verdict = notPlanned(failure.Message())
		}
		return plan, verdict, nil
	}
	if errors.As(err, new(*temporal.WorkflowExecutionError)) && ctx.Err() == nil {
		return plan, notPlanned("its plan did not end in time"), nil
	}
	return plan, release.Workable(plan), err
}

func notPlanned(why string) core.Verdict {
	verdict := core.Pendingf(release.NotValidated, "a step cannot be validated: %s", core.OneLine(why))
	return verdict.WithRemedy("Fix the cause that the message names.")
}

// findAlarms catches a misspelt alarm before the deploys that it is to guard. No step can create one.
func (a *Activities) findAlarms(ctx context.Context, region string, list []config.Check) (core.Verdict, error) {
	for _, check := range list {
		if check.Alarm == "" {
			continue
		}
		state, err := a.Account.Region(region).AlarmState(ctx, check.Alarm)
		// One empty reply is not worth a halt.
		if err == nil && state == "" {
			state, err = a.Account.Region(region).AlarmState(ctx, check.Alarm)
		}
		if err != nil {
			return core.Verdict{}, err
		}
		if state == "" {
			verdict := core.Blockedf(checks.Unknown, "the check %s names the alarm %s, which CloudWatch does not list", check.Name, check.Alarm)
			return verdict.WithRemedy("Create the alarm, or correct the spec."), nil
		}
	}
	return core.Metf("every step can work"), nil
}
