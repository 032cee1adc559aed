package workflows_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"

	"github.com/interlock-ops/interlock/internal/model"
)

var host = model.HostRef{InstanceID: "i-1", HostARN: "host"}

// deployFor runs a Deploy whose looks each take ten seconds, and returns its status after some time.
func (b bench) deployFor(d time.Duration, look func(age time.Duration, survey *model.ServiceSurvey) error) (status model.Status) {
	start := b.Now()
	stub(b, "SurveyService", func(model.Wait[model.ServiceQuestion]) (model.ServiceSurvey, error) {
		return model.ServiceSurvey{}, nil
	})
	b.OnActivity("SurveyService", mock.Anything, mock.Anything).After(10 * time.Second).Return(
		func(context.Context, model.Wait[model.ServiceQuestion]) (model.ServiceSurvey, error) {
			survey := model.ServiceSurvey{
				Service:  model.Service{Name: "web", Controller: "ECS", Deployments: []model.Deployment{{ID: "1", Primary: true}}},
				Progress: model.Pendingf(model.Deploying, "on its way"), Drainable: true, At: b.Now(),
			}
			err := look(b.Now().Sub(start), &survey)
			return survey, err
		})
	b.RegisterDelayedCallback(func() {
		status = query[model.Status](b, model.QueryStatus)
		b.CancelWorkflow()
	}, d)
	b.ExecuteWorkflow("Deploy", json.RawMessage(`{"cluster": "prod", "service": "web", "timeout": "1h"}`), nil)
	return status
}

// newThrottledDeploy has every rung throttled.
func newThrottledDeploy(t *testing.T) bench {
	b := newBench(t, "deploy/us-east-1/prod/web")
	stub(b, "UseRung", func(model.RungOrder) (model.Act, error) {
		return model.Act{}, problem(model.Pendingf(model.Throttled, "slow down"))
	})
	return b
}

func TestAFailureLongAfterTheLastIsGivenItsOwnTime(t *testing.T) {
	status := newThrottledDeploy(t).deployFor(21*time.Minute, func(age time.Duration, survey *model.ServiceSurvey) error {
		if age < time.Minute || age > 20*time.Minute {
			survey.Stuck = []model.StuckTask{{ARN: "task", HostRef: host}}
		}
		return nil
	})
	assert.Equal(t, model.Throttled, status.Reason)
	assert.Equal(t, model.Waiting, status.Phase)
}

func TestAStepThatKeepsFailingHaltsThoughAnotherFailsInBetween(t *testing.T) {
	looks := 0
	status := newThrottledDeploy(t).deployFor(15*time.Minute, func(_ time.Duration, survey *model.ServiceSurvey) error {
		survey.Stuck = []model.StuckTask{{ARN: "task", HostRef: host}}
		if looks++; looks%2 == 0 {
			return problem(model.Pendingf(model.AWSUnavailable, "no reply"))
		}
		return nil
	})
	assert.Equal(t, "after 10m, slow down", status.Message)
}

func TestAHostThatAPersonPutBackStaysOnceItsShardHasForgotten(t *testing.T) {
	b := newBench(t, "deploy/us-east-1/prod/web")
	var requests model.Causes
	stub(b, "OrderDrains", func(order model.DrainOrder) (struct{}, error) {
		for _, notice := range order.Notices {
			notice.Cause.Outcome = model.DrainWithdrawn
			requests = append(requests, notice.Cause)
		}
		return struct{}{}, nil
	})
	status := b.deployFor(5*time.Minute, func(age time.Duration, survey *model.ServiceSurvey) error {
		if survey.Silent = []model.SilentHost{{HostRef: host, Lost: true}}; age < time.Minute {
			survey.Drains = map[string]model.DrainReport{host.InstanceID: {InstanceID: host.InstanceID, Causes: requests}}
		}
		return nil
	})
	assert.Equal(t, model.InService, status.Reason)
	assert.Len(t, requests, 1)
}
