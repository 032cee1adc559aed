package workflows_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"

	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

func TestAResizeThatNeverShowsHalts(t *testing.T) {
	b := newBench(t, pool.OperationID())
	stub(b, "AwaitEgress", func(model.Wait[model.EgressQuestion]) (model.Verdict, error) { return model.Metf(""), nil })
	stub(b, "LaunchFleet", func(model.Launch) (string, error) { return pool.ID, nil })
	stub(b, "ResizeFleet", func(model.ResizeFleet) (model.Act, error) { return model.Act{}, nil })
	stub(b, "SurveyFleet", func(model.Wait[model.FleetQuestion]) (model.FleetSurvey, error) { return model.FleetSurvey{}, nil })
	b.OnActivity("SurveyFleet", mock.Anything, mock.Anything).After(20 * time.Second).Return(
		func(_ context.Context, wait model.Wait[model.FleetQuestion]) (model.FleetSurvey, error) {
			aim := new(model.AimAt(model.Target{Spot: 2}))
			survey := model.FleetSurvey{
				Pins: &model.Pins{Hashes: []string{"v1:0"}}, Size: model.FleetSize{Target: 2}, Newcomer: model.Sighting{Aim: aim},
				Demand: model.Metf(""), Removal: model.Removal{Verdict: model.Metf("")},
			}
			for _, member := range wait.For.Record.Members {
				seen := decide.Sight(member, &model.Fleet{ID: pool.ID, State: "active", Target: model.Target{Spot: 9}}, decide.Clock{Now: b.Now(), Lag: 30 * time.Second})
				seen.Aim = aim
				survey.Members = append(survey.Members, seen)
			}
			return survey, nil
		})
	var late model.Status
	b.RegisterDelayedCallback(func() {
		late = query[model.Status](b, model.QueryStatus)
		b.CancelWorkflow()
	}, 20*time.Minute)
	b.ExecuteWorkflow("Fleet", json.RawMessage(`{"name": "render", "capacity": 2, "spotFleet": {"IamFleetRole": "arn:role", "LaunchSpecifications": [{}]}}`), nil)
	assert.Equal(t, model.Halted, late.Phase, late.Message)
	assert.Equal(t, model.FleetModifying, late.Reason)
}
