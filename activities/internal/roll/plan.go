package roll

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/roll"
	"github.com/interlock-ops/interlock/internal/panics"
)

// mostPlanned bounds the drains that one plan looks into, each of which takes several reads.
const mostPlanned = 200

// PlanRoll says what a roll would do, and what would hold up the drain of each instance.
func (a *Activities) PlanRoll(ctx context.Context, spec config.Roll) (core.Plan, error) {
	s := a.newSurvey(spec, roll.Record{}, time.Now())
	if err := s.read(ctx); err != nil {
		return core.Plan{}, err
	}
	plan, ids := roll.Plan(spec, s.world, inspector{a, ctx, spec})
	if len(ids) > mostPlanned {
		plan.Sees = append(plan.Sees, fmt.Sprintf("only the drains of the first %d instances are checked", mostPlanned))
		ids = ids[:mostPlanned]
	}

	drains, err := a.planDrains(ctx, spec, ids)
	for _, drain := range drains {
		// An instance that only has to wait for the budget is in nobody's way.
		if drain.Halts != nil && drain.Halts.Reason != core.BudgetFull {
			roll.Obstructs(&plan, *drain.Halts)
		}
	}
	return plan, err
}

func (a *Activities) planDrains(ctx context.Context, spec config.Roll, ids []string) ([]core.Plan, error) {
	const drainsAtOnce = 32
	then := config.ThenTerminate
	if spec.InPlace() {
		then = config.ThenKeep
	}
	plans := make([]core.Plan, len(ids))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(drainsAtOnce)
	for i, id := range ids {
		group.Go(func() (err error) {
			defer panics.Recover(&err)
			plans[i], err = a.PlanDrain(ctx, config.Drain{Region: spec.Region, InstanceID: id, Then: then, Drain: spec.Drain})
			return err
		})
	}
	return plans, group.Wait()
}
