// Package activitytest lets a test call one activity in a sandbox, with one of its proofs taken away.
// An activity that destroys must not take its workflow's word for anything.
package activitytest

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/metrics"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/remote"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// Scene is two ready fleets of ours, and an instance of the old one that is drained and holds its budgets.
type Scene struct {
	*clients.Set
	Cloud     *sandbox.Cloud
	Old, Next observed.FleetRef
	Instance  drain.Instance
	// Source is the one that a step works in.
	Source drain.SourceName
	// LostBudget is the pool or cluster, if any, whose slot another instance holds.
	LostBudget  string
	BudgetError error
	// Drains are what the shards report.
	Drains []drain.Report
	Paused Pauses
	// Reset is when the workflow was last reset.
	Reset time.Time
	// Kubernetes holds the API server's replies, by path.
	Kubernetes map[string]string
	// Evictions counts those that reach the API server.
	Evictions         atomic.Int32
	Task, TargetGroup string
	// Demand, if set, answers for the fleet's demand source.
	Demand http.Handler
}

// NewScene starts a sandbox, which ends with the test.
func NewScene(t *testing.T) *Scene {
	t.Helper()
	simulated, err := sandbox.Start(t.Context(), sandbox.Options{})
	require.NoError(t, err)
	t.Cleanup(simulated.Close)
	s := &Scene{Cloud: simulated}
	s.Set = &clients.Set{
		Settings: config.DefaultSettings(),
		Account:  cloud.NewAccount(simulated.Config(), cloud.Options{RateShare: 100}),
		Temporal: remote.Temporal{Client: sceneTemporal{scene: s}},
		Metrics:  metrics.New(),
	}

	name, tags := observed.FleetName{Region: sandbox.Region, Name: "render"}, sandbox.Tags{observed.TagOwner: "default", observed.TagName: "render"}
	s.Old = observed.FleetRef{FleetName: name, ID: simulated.AddSpotFleet("ami-old", 1, tags)}
	s.Next = observed.FleetRef{FleetName: name, ID: simulated.AddSpotFleet("ami-new", 1, tags)}
	s.Instance = drain.Instance{ID: simulated.Instances(s.Old.ID)[0].ID, Since: time.Now()}
	s.Send(t, "first")
	s.addWorkloads(t)
	return s
}

// Send starts the instance's drain command.
func (s *Scene) Send(t *testing.T, marker string) {
	t.Helper()
	id := s.Instance.ID
	commands, errs := s.Account.Region(sandbox.Region).Send(t.Context(), []string{id}, cloud.Script{Text: "finish", Timeout: time.Hour, Marker: marker})
	require.NoError(t, errs[id])
	s.Instance.Command.ID = commands[id]
}

// Step is one of the drain's activities.
type Step func(context.Context, core.Wait[drain.Batch]) (drain.Results, error)

// TakeStep has a step deal with the scene's instance, for a cause.
func (s *Scene) TakeStep(ctx context.Context, step Step, cause drain.Cause) (drain.Result, error) {
	cause.Admitted = true
	in := s.Instance
	in.Causes, in.Placement.Pool = drain.Causes{cause}, s.Old.ID
	pools := map[string]drain.Pool{s.Old.ID: {Policy: config.DrainPolicy{Commands: []string{"finish"}}}}
	batch := drain.Batch{Region: sandbox.Region, Source: s.Source, Instances: []drain.Instance{in}, Pools: pools}

	results, err := step(ctx, core.Wait[drain.Batch]{For: batch})
	if err != nil {
		return drain.Result{}, err
	}
	return results.Results[0], nil
}

// RunStep is TakeStep for a test that only needs to know whether the step passed.
func (s *Scene) RunStep(ctx context.Context, step Step, cause drain.Cause) error {
	result, err := s.TakeStep(ctx, step, cause)
	if err != nil {
		return err
	}
	return result.Verdict.Err()
}
