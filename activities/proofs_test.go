package activities

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/metrics"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// An activity that destroys must not take its workflow's word for anything.
// Each is called here as if the workflow had seen all its proofs, with one missing.

// scene is two ready fleets of ours, and an instance of the old one that is drained and holds the budget.
type scene struct {
	*outside
	// Client is here only to answer the budget's query, and say when the workflow was reset.
	client.Client
	cloud        *sandbox.Cloud
	old, next    model.FleetRef
	drain        model.Subject
	budgetAnswer model.Budget
	budgetError  error
	reset        time.Time
	// kubernetes holds the API server's replies, by path.
	kubernetes        map[string]string
	task, targetGroup string
	// demand, if set, answers for the fleet's demand source.
	demand http.Handler
}

func newScene(t *testing.T) *scene {
	t.Helper()
	simulated, err := sandbox.Start(t.Context(), sandbox.Options{})
	require.NoError(t, err)
	t.Cleanup(simulated.Close)
	s := &scene{cloud: simulated}
	s.outside = &outside{settings: config.DefaultSettings(), account: cloud.NewAccount(simulated.Config(), cloud.Options{RateShare: 100}), temporal: remote.Temporal{Client: s}, metrics: metrics.New()}

	name, tags := model.FleetName{Region: sandbox.Region, Name: "render"}, sandbox.Tags{model.TagOwner: "default", model.TagName: "render"}
	s.old = model.FleetRef{FleetName: name, ID: simulated.AddSpotFleet("ami-old", 1, tags)}
	s.next = model.FleetRef{FleetName: name, ID: simulated.AddSpotFleet("ami-new", 1, tags)}
	s.drain = model.Subject{InstanceID: simulated.Instances(s.old.ID)[0].ID, Since: time.Now()}
	s.budgetAnswer.Holders = []string{s.drain.InstanceID}
	s.send(t, "first")
	s.addWorkloads(t)
	return s
}

func (s *scene) send(t *testing.T, marker string) {
	t.Helper()
	id := s.drain.InstanceID
	commands, errs := s.account.Region(sandbox.Region).Send(t.Context(), []string{id}, cloud.Script{Text: "finish", Timeout: time.Hour, Marker: marker})
	require.NoError(t, errs[id])
	s.drain.CommandID = commands[id]
}

// run has a stage deal with the scene's instance, for a cause.
func (s *scene) run(ctx context.Context, stage func(*Drains, context.Context, stageWait) (model.StageResults, error), cause model.Cause) error {
	subject := s.drain
	cause.Admitted = true
	subject.Causes, subject.Place.Pool = model.Causes{cause}, s.old.ID
	results, err := stage(&Drains{s.outside}, ctx, stageWait{For: model.DrainBatch{
		Region: sandbox.Region, Subjects: []model.Subject{subject}, Pools: map[string]model.Pool{s.old.ID: {Policy: config.DrainPolicy{Commands: []string{"finish"}}}},
	}})
	if err != nil {
		return err
	}
	return results.Results[0].Verdict.Err()
}

func (s *scene) QueryWorkflowWithOptions(context.Context, *client.QueryWorkflowWithOptionsRequest) (*client.QueryWorkflowWithOptionsResponse, error) {
	payloads, err := converter.GetDefaultDataConverter().ToPayloads(s.budgetAnswer)
	return &client.QueryWorkflowWithOptionsResponse{QueryResult: client.NewValue(payloads)}, errors.Join(err, s.budgetError)
}

func (s *scene) DescribeWorkflowExecution(context.Context, string, string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	return &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExtendedInfo: &workflow.WorkflowExecutionExtendedInfo{LastResetTime: timestamppb.New(s.reset)}}, nil
}

// spoilers take one proof away each.
type spoilers map[string]func(*testing.T, *scene)

// blind adds a spoiler for each way in which these reads can fail to answer.
func (all spoilers) blind(actions ...string) spoilers {
	for _, action := range actions {
		for _, mode := range []sandbox.Mode{sandbox.Empty, sandbox.FailBefore, sandbox.Denied} {
			all[fmt.Sprint(action, " ", mode)] = func(_ *testing.T, s *scene) { s.cloud.Inject(sandbox.Fault{Action: action, Mode: mode}) }
		}
	}
	return all
}

// stale adds a spoiler for each of these reads, which then shows the world as it was before the scene changed it.
func (all spoilers) stale(actions ...string) spoilers {
	for _, action := range actions {
		all[action+" Stale"] = func(_ *testing.T, s *scene) {
			s.cloud.Inject(sandbox.Fault{Action: action, Mode: sandbox.Stale, Delay: time.Minute})
		}
	}
	return all
}

// check requires that act makes its call when it has every proof, and not after any spoiler.
func (all spoilers) check(t *testing.T, call string, act func(context.Context, *scene) error) {
	t.Helper()
	all.checkIn(t, newScene, call, act)
}

// checkIn is check, in a scene of the caller's. The calls that set it up do not count.
func (all spoilers) checkIn(t *testing.T, set func(*testing.T) *scene, call string, act func(context.Context, *scene) error) {
	t.Helper()
	whole := set(t)
	before := whole.cloud.Record().Count(call)
	require.NoError(t, act(t.Context(), whole))
	require.Equal(t, before+1, whole.cloud.Record().Count(call))
	for name, spoil := range all {
		t.Run(name, func(t *testing.T) {
			s := set(t)
			spoil(t, s)
			require.Error(t, act(t.Context(), s))
			assert.Equal(t, before, s.cloud.Record().Count(call))
		})
	}
}

func disown(_ *testing.T, s *scene) {
	s.cloud.EditFleet(s.old.ID, func(f *sandbox.Fleet) { f.Tags[model.TagOwner] = "staging" })
}

func TestTerminateNeedsEveryProof(t *testing.T) {
	spoilers{
		"not ours": disown,
		"protected": func(_ *testing.T, s *scene) {
			s.cloud.EditInstance(s.drain.InstanceID, func(i *sandbox.Instance) { i.Tags[model.TagProtect] = "yes" })
		},
		"of another fleet":     func(_ *testing.T, s *scene) { s.old = s.next },
		"no place":             func(_ *testing.T, s *scene) { s.budgetAnswer.Holders = []string{"i-other"} },
		"no budget":            func(_ *testing.T, s *scene) { s.budgetError = serviceerror.NewNotFound("") },
		"budget not answering": func(_ *testing.T, s *scene) { s.budgetError = serviceerror.NewUnavailable("") },
	}.notEmpty().blind("DescribeSpotFleetRequests").check(t, "TerminateInstances", terminate)
}

func terminate(ctx context.Context, s *scene) error {
	return s.run(ctx, (*Drains).TerminateDrained, s.replacement())
}

// replacement is the cause by which the old fleet has its instance go.
func (s *scene) replacement() model.Cause {
	return model.Cause{Kind: model.CauseFleet, Key: s.old.ID, Fleet: &s.old, Terminate: true}
}

func TestEachStageThatStopsWorkAsksAgainWhetherItMay(t *testing.T) {
	unpermitted := spoilers{"not ours": disown}.blind("DescribeInstances")
	t.Run("commands", func(t *testing.T) {
		unpermitted.check(t, "SendCommand", func(ctx context.Context, s *scene) error {
			s.drain.CommandID, s.drain.Marker = "", "second"
			return s.run(ctx, (*Drains).SendDrainCommands, s.replacement())
		})
	})
	t.Run("tasks", func(t *testing.T) {
		unpermitted.check(t, "UpdateContainerInstancesState", func(ctx context.Context, s *scene) error {
			host := s.cloud.Host(s.drain.InstanceID)
			s.drain.Container = &model.ContainerHost{Cluster: host.Cluster, ARN: host.ARN}
			return s.run(ctx, (*Drains).DrainContainerHosts, s.replacement())
		})
	})
}

func cancelNext(_ *testing.T, s *scene) { s.cloud.CancelFleet(s.next.ID, false) }

func TestRetiringNeedsAReadySuccessor(t *testing.T) {
	spoilers{
		"not ours":            disown,
		"successor cancelled": cancelNext,
		"successor unknown":   func(_ *testing.T, s *scene) { s.next.ID = "sfr-0" },
		"successor impaired": func(_ *testing.T, s *scene) {
			s.cloud.SetImage("ami-new", sandbox.Image{Impaired: true})
			s.cloud.Interrupt(s.cloud.Instances(s.next.ID)[0].ID)
		},
	}.blind("DescribeSpotFleetRequests", "DescribeInstances", "DescribeInstanceStatus").check(t, "CancelSpotFleetRequests", func(ctx context.Context, s *scene) error {
		_, err := (&Fleets{s.outside}).CancelFleet(ctx, model.CancelFleet{FleetRef: s.old, Successor: s.next.ID, Target: model.Target{Spot: 1}})
		return err
	})
}

func TestDiscardingNeedsALivePredecessor(t *testing.T) {
	spoilers{"not ours": disown, "predecessor cancelled": cancelNext}.check(t, "CancelSpotFleetRequests", func(ctx context.Context, s *scene) error {
		_, err := (&Fleets{s.outside}).CancelFleet(ctx, model.CancelFleet{FleetRef: s.old, Predecessor: s.next.ID})
		return err
	})
}

func TestResizingNeedsAnActiveFleetOfOurs(t *testing.T) {
	spoilers{
		"not ours": disown,
		"modifying": func(_ *testing.T, s *scene) {
			s.cloud.Tune(func(o *sandbox.Options) { o.FleetTime = time.Hour })
			s.cloud.EditFleet(s.old.ID, func(f *sandbox.Fleet) { f.State = "modifying" })
		},
	}.blind("DescribeSpotFleetRequests").check(t, "ModifySpotFleetRequest", func(ctx context.Context, s *scene) error {
		_, err := (&Fleets{s.outside}).ResizeFleet(ctx, model.ResizeFleet{FleetRef: s.old})
		return err
	})
}

func TestLaunchingNeedsNoStranger(t *testing.T) {
	spoilers{
		"an unrecorded fleet": func(_ *testing.T, s *scene) { s.next.ID = "sfr-0" },
		"just reset":          func(_ *testing.T, s *scene) { s.reset = time.Now() },
		"no listing": func(_ *testing.T, s *scene) {
			s.cloud.Inject(sandbox.Fault{Action: "DescribeFleets", Mode: sandbox.FailBefore})
		},
	}.check(t, "RequestSpotFleet", func(ctx context.Context, s *scene) error {
		_, err := (&Fleets{s.outside}).LaunchFleet(ctx, model.Launch{
			FleetName: s.old.FleetName, Member: model.Member{Token: "token"},
			Record:  model.FleetRecord{Members: []model.Member{{ID: s.old.ID}, {ID: s.next.ID}}},
			Request: model.FleetRequest{SpotFleet: []byte(`{"IamFleetRole": "arn:role", "LaunchSpecifications": [{"ImageId": "ami-1"}]}`)},
		})
		return err
	})
}
