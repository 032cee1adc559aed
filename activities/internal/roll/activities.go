// Package roll has the activities of the Roll kind. The rules are in internal/domain/roll.
package roll

import (
	"context"
	"errors"
	"strings"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/roll"
)

// Activities has those of a Roll.
type Activities struct{ *clients.Set }

// New makes no call.
func New(set *clients.Set) clients.Kind { return &Activities{set} }

// Register implements clients.Kind.
func (a *Activities) Register(registry worker.ActivityRegistry) {
	clients.Serve(registry, roll.ObserveRoll, a.ObserveRoll)
	clients.Serve(registry, roll.PlanRoll, a.PlanRoll)
	clients.Serve(registry, roll.MarkNodes, a.MarkNodes)
	clients.Serve(registry, roll.PrepareGroup, inItsOwnRun(a.PrepareGroup))
	clients.Serve(registry, roll.RestoreGroup, inItsOwnRun(a.RestoreGroup))
	clients.Serve(registry, roll.LaunchReplacements, inItsOwnRun(a.LaunchReplacements))
	clients.Serve(registry, roll.CancelLaunches, inItsOwnRun(a.CancelLaunches))
	clients.Serve(registry, roll.PatchInstances, a.PatchInstances)
}

// groupChange is a request that has a roll.Choice.
type groupChange interface {
	ChosenIn(run string) core.Verdict
}

// inItsOwnRun refuses a change that was chosen before a reset. It could put an old tag over the one that accounts for the spares.
func inItsOwnRun[In groupChange, Out any](change func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, request In) (out Out, err error) {
		run := activity.GetInfo(ctx).WorkflowExecution.RunID
		if err := request.ChosenIn(run).Err(); err != nil {
			return out, err
		}
		return change(ctx, request)
	}
}

// Jobs implements clients.Periodic.
func (a *Activities) Jobs() []clients.Job {
	return []clients.Job{{Every: a.Settings.Poll.Sweep, Run: a.sweep, Warning: "Cannot sweep for rolls whose workflows were terminated"}}
}

// sweep starts a clean-up for each roll that had no chance to do its own.
func (a *Activities) sweep(ctx context.Context) error {
	ids, errs := a.Temporal.Terminated(ctx, config.KindRoll)
	for _, id := range ids {
		place, isOperation := strings.CutPrefix(id, "roll/")
		region, name, _ := strings.Cut(place, "/")
		if isOperation && config.IsRegion(region) {
			errs = errors.Join(errs, a.Temporal.StartUnlessOpen(ctx, &config.Roll{Name: name, Region: region, CleanUp: true}))
		}
	}
	return errs
}
