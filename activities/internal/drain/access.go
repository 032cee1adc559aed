package drain

import (
	"context"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
)

// simulatorTime bounds the calls to IAM, which a worker in a private subnet may not reach at all.
const simulatorTime = 5 * time.Second

// checkAccess holds back each voluntary drain whose last steps AWS would deny, so that it halts
// before it has moved any work. It changes only the results that have passed so far.
func (a *Activities) checkAccess(ctx context.Context, batch drain.Batch, results []drain.Result, since time.Time) {
	// A dry run's role is denied everything, which says nothing about the live one.
	if a.Settings.DryRun {
		return
	}
	asks := func(i int, in drain.Instance) bool { return results[i].Passed() && isVoluntary(in, since) }

	// Auto Scaling has no dry run.
	ending, places := where(batch, func(i int, in drain.Instance) bool {
		return asks(i, in) && in.Causes.Due(since).Terminate() && in.Exit() == nil
	})
	errs := a.Account.Region(batch.Region).MayTerminate(ctx, ending.IDs())
	for n, in := range ending.Instances {
		if errs[in.ID] != nil {
			results[places[n]].Verdict = failure.Judge(errs[in.ID])
		}
	}

	commanded, places := where(batch, func(i int, in drain.Instance) bool {
		_, waived := in.Waiver(core.ProofDrained)
		return asks(i, in) && !waived && len(in.Policy(batch.Pools).Commands) > 0
	})
	for n, simulated := range a.simulateCommands(ctx, commanded, since) {
		if simulated.Verdict.State == core.Blocked {
			results[places[n]].Verdict = waivable(simulated.Verdict, core.ProofDrained)
		}
	}
}

// simulateCommands is only a forecast, and unlocks nothing: the commands themselves have to pass
// later. So a worker that cannot use the simulator goes on, and learns of a denial from SSM.
func (a *Activities) simulateCommands(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	if len(batch.Instances) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, simulatorTime)
	defer cancel()
	region := a.Account.Region(batch.Region)
	principal, err := region.Principal(ctx)
	if err != nil {
		return nil
	}
	instances, err := region.InstancesSince(ctx, batch.IDs(), since)
	if err != nil {
		return nil
	}
	return each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		instance, listed := instances[in.ID]
		if !listed {
			return drain.Passed(), nil
		}
		verdict, _ := region.MaySendCommands(ctx, principal, instance) // An error leaves the zero verdict, which is no denial.
		return drain.Result{Verdict: verdict}, nil
	})
}
