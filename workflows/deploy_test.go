package workflows_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/deploy"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

var host = deploy.HostRef{InstanceID: "i-1", HostARN: "host"}

// deployFor runs a Deploy with some more fields, whose looks each take ten seconds, and returns its status after some time.
func (b bench) deployFor(d time.Duration, fields string, observe func(age time.Duration, state *deploy.Observation) error) (status core.Status) {
	start := b.Now()
	stub(b, "SurveyService", func(core.Wait[deploy.ObserveRequest]) (deploy.Observation, error) {
		return deploy.Observation{}, nil
	})
	b.OnActivity("SurveyService", mock.Anything, mock.Anything).After(10 * time.Second).Return(
		func(context.Context, core.Wait[deploy.ObserveRequest]) (deploy.Observation, error) {
			state := deploy.Observation{ServiceState: deploy.ServiceState{
				Service:  observed.Service{Name: "web", Controller: "ECS", Deployments: []observed.Deployment{{ID: "1", Primary: true}}},
				Progress: core.Pendingf(core.Deploying, "on its way"), Drainable: true, At: b.Now(),
			}}
			err := observe(b.Now().Sub(start), &state)
			return state, err
		})
	b.RegisterDelayedCallback(func() {
		status = query[core.Status](b, core.QueryStatus)
		b.CancelWorkflow()
	}, d)
	b.ExecuteWorkflow("Deploy", json.RawMessage(`{"cluster": "prod", "service": "web", `+fields+`}`), nil)
	return status
}

// newThrottledDeploy has every step throttled.
func newThrottledDeploy(t *testing.T) bench {
	b := newBench(t, "deploy/us-east-1/prod/web")
	stub(b, "ClearStuckTasks", func(deploy.EscalationRequest) (deploy.EscalationResult, error) {
		return deploy.EscalationResult{}, problem(core.Pendingf(core.Throttled, "slow down"))
	})
	return b
}

func TestAFailureLongAfterTheLastIsGivenItsOwnTime(t *testing.T) {
	status := newThrottledDeploy(t).deployFor(21*time.Minute, `"timeout": "1h"`, func(age time.Duration, state *deploy.Observation) error {
		if age < time.Minute || age > 20*time.Minute {
			state.Stuck = []deploy.StuckTask{{ARN: "task", HostRef: host}}
		}
		return nil
	})
	assert.Equal(t, core.Throttled, status.Reason)
	assert.Equal(t, core.Waiting, status.Phase)
}

func TestAStepThatKeepsFailingHaltsThoughAnotherFailsInBetween(t *testing.T) {
	observations := 0
	status := newThrottledDeploy(t).deployFor(15*time.Minute, `"timeout": "1h"`, func(_ time.Duration, state *deploy.Observation) error {
		state.Stuck = []deploy.StuckTask{{ARN: "task", HostRef: host}}
		if observations++; observations%2 == 0 {
			return problem(core.Pendingf(core.AWSUnavailable, "no reply"))
		}
		return nil
	})
	assert.Equal(t, "after 10m, slow down", status.Message)
}

func TestAHostThatAPersonPutBackStaysOnceItsShardHasForgotten(t *testing.T) {
	b := newBench(t, "deploy/us-east-1/prod/web")
	var requests drain.Causes
	stub(b, "OrderDrains", func(order drain.Order) (struct{}, error) {
		for _, notice := range order.Notices {
			notice.Cause.Outcome = drain.DrainWithdrawn
			requests = append(requests, notice.Cause)
		}
		return struct{}{}, nil
	})
	status := b.deployFor(5*time.Minute, `"stuck": {"allow": ["replaceInstance"]}`, func(age time.Duration, state *deploy.Observation) error {
		if state.Silent = []deploy.SilentHost{{HostRef: host, Lost: true}}; age < time.Minute {
			state.Drains = map[string]drain.Report{host.InstanceID: {InstanceID: host.InstanceID, Causes: requests}}
		}
		return nil
	})
	assert.Equal(t, core.InService, status.Reason)
	assert.Len(t, requests, 1)
}

func TestALostHostIsDrainedOnlyIfThatIsAllowed(t *testing.T) {
	for name, test := range map[string]struct {
		allow            string
		managed, drained bool
	}{
		"by default":       {allow: "stopTask"},
		"with the scripts": {allow: "restartAgent"},
		"allowed":          {allow: "replaceInstance", drained: true},
		"managed by AWS":   {allow: "replaceInstance", managed: true},
	} {
		t.Run(name, func(t *testing.T) {
			b, drained := newBench(t, "deploy/us-east-1/prod/web"), false
			stub(b, "OrderDrains", func(drain.Order) (struct{}, error) {
				drained = true
				return struct{}{}, nil
			})
			b.deployFor(time.Minute, `"stuck": {"allow": ["`+test.allow+`"]}`, func(_ time.Duration, state *deploy.Observation) error {
				state.Silent = []deploy.SilentHost{{HostRef: host, Lost: true, Managed: test.managed}}
				return nil
			})
			assert.Equal(t, test.drained, drained)
		})
	}
}

func TestTheDefaultTimeoutLeavesECSItsOwnWaits(t *testing.T) {
	shift := observed.Stage{Name: "PRODUCTION_TRAFFIC_SHIFT", Bakes: true, Length: 54 * time.Minute}
	for name, test := range map[string]struct {
		// The stage is a planned wait from the 25th minute, for so long.
		lasts, after time.Duration
		phase        core.Phase
		rolledBack   bool
	}{
		"while the traffic shifts":         {54 * time.Minute, 75 * time.Minute, core.Waiting, false},
		"the next stage has time too":      {54 * time.Minute, 105 * time.Minute, core.Waiting, false},
		"a sound one that overstays halts": {3 * time.Hour, 115 * time.Minute, core.Halted, false},
		"one that turns bad goes back":     {time.Minute, 60 * time.Minute, core.Waiting, true},
	} {
		t.Run(name, func(t *testing.T) {
			b, rolledBack := newBench(t, "deploy/us-east-1/prod/web"), false
			end := b.Now().Add(test.after)
			stub(b, "PrepareRevision", func(config.Deploy) (string, error) { return "web:2", nil })
			stub(b, "UpdateService", func(request deploy.UpdateRequest) (string, error) {
				// The abort that ends the test rolls back too.
				if b.Now().Before(end) {
					rolledBack = request.Undoes && request.TaskDefinition == "web:1"
				}
				return "1", nil
			})
			stub(b, "CompareRevisions", func(deploy.ComparisonRequest) ([]core.Difference, error) { return nil, nil })
			status := b.deployFor(test.after, `"taskDefinition": "web:2", "rollback": true`, func(age time.Duration, state *deploy.Observation) error {
				state.Serving, state.Deployments[0].TaskDefinition = "web:1", "web:2"
				if age > 25*time.Minute && age < 25*time.Minute+test.lasts {
					state.PlannedWait = &shift
				}
				return nil
			})
			assert.Equal(t, test.phase, status.Phase, status.Message)
			assert.Equal(t, test.rolledBack, rolledBack)
		})
	}
}
