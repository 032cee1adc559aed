package workflows_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/observed"
)

func TestAResizeThatNeverShowsHalts(t *testing.T) {
	b := newBench(t, pool.OperationID())
	stub(b, "AwaitEgress", func(core.Wait[ready.EgressRequest]) (core.Verdict, error) { return core.Metf(""), nil })
	stub(b, "LaunchFleet", func(fleet.LaunchRequest) (string, error) { return pool.ID, nil })
	stub(b, "ResizeFleet", func(fleet.ResizeRequest) (core.Act, error) { return core.Act{}, nil })
	stub(b, "SurveyFleet", func(core.Wait[fleet.ObserveRequest]) (fleet.Observation, error) { return fleet.Observation{}, nil })
	b.OnActivity("SurveyFleet", mock.Anything, mock.Anything).After(20 * time.Second).Return(
		func(_ context.Context, wait core.Wait[fleet.ObserveRequest]) (fleet.Observation, error) {
			aim := new(fleet.DesiredAt(observed.Target{Spot: 2}))
			state := fleet.Observation{
				Resolved: &fleet.ResolvedVersions{Hashes: []string{"v1:0"}}, Size: core.FleetSize{Target: 2}, NewFleet: fleet.Observed{Desired: aim},
				Demand: core.Metf(""), Removal: fleet.Removal{Verdict: core.Metf("")},
			}
			for _, member := range wait.For.Record.Members {
				seen := fleet.Observe(member, &observed.Fleet{ID: pool.ID, State: "active", Target: observed.Target{Spot: 9}}, core.Clock{Now: b.Now(), Lag: 30 * time.Second})
				seen.Desired = aim
				state.Members = append(state.Members, seen)
			}
			return state, nil
		})
	var late core.Status
	b.RegisterDelayedCallback(func() {
		late = query[core.Status](b, core.QueryStatus)
		b.CancelWorkflow()
	}, 20*time.Minute)
	b.ExecuteWorkflow("Fleet", json.RawMessage(`{"name": "render", "capacity": 2, "spotFleet": {"IamFleetRole": "arn:role", "LaunchSpecifications": [{}]}}`), nil)
	assert.Equal(t, core.Halted, late.Phase, late.Message)
	assert.Equal(t, core.FleetModifying, late.Reason)
}
