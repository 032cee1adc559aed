package deploy

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/deploy"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// serviceScene is the service api, with one task on Fargate.
type serviceScene struct {
	*Activities
	t      *testing.T
	cloud  *sandbox.Cloud
	pauses *activitytest.Pauses
}

func newServiceScene(t *testing.T) serviceScene {
	t.Helper()
	simulated, err := sandbox.Start(t.Context(), sandbox.Options{})
	require.NoError(t, err)
	t.Cleanup(simulated.Close)
	revision := simulated.AddTaskDefinition(sandbox.TaskDefinition{Family: api.Name, Image: "app:1"})
	simulated.AddService(sandbox.Service{Cluster: api.Cluster, Name: api.Name, TaskDefinition: revision, Desired: 1, Fargate: true})
	reach := &clients.Set{Settings: config.DefaultSettings(), Account: cloud.NewAccount(simulated.Config(), cloud.Options{RateShare: 100})}
	reach.Settings.Poll.Active = time.Millisecond
	pauses := &activitytest.Pauses{}
	reach.Temporal = pauses.Temporal()
	return serviceScene{&Activities{reach}, t, simulated, pauses}
}

func (s serviceScene) spec(fields string) config.Deploy {
	s.t.Helper()
	spec, err := config.Parse([]byte(`{"cluster": "prod", "service": "api", `+fields+`}`), config.KindDeploy, api.Region)
	require.NoError(s.t, err)
	return *spec.(*config.Deploy)
}

func (s serviceScene) register(fields string) (arn string) {
	s.t.Helper()
	arn, err := s.PrepareRevision(s.t.Context(), s.spec(fields))
	require.NoError(s.t, err)
	return arn
}

func (s serviceScene) run(arn string) {
	s.cloud.EditService(api.Cluster, api.Name, func(service *sandbox.Service) { service.TaskDefinition = arn })
}

func (s serviceScene) view() observed.ServiceView {
	s.t.Helper()
	view, err := s.Account.Region(api.Region).View(s.t.Context(), api)
	require.NoError(s.t, err)
	return view
}

func TestADefinitionIsCarriedWhole(t *testing.T) {
	const definition = `{"family": "api", "quantumMode": {"qubits": 9007199254740993, "Tuned": true, "none": []}, "containerDefinitions": [
		{"name": "app", "image": "app:2", "coolant": "<helium>", "environment": [{"name": "EMPTY", "value": ""}],
		 "resourceRequirements": [{"type": "GPU", "sharingStrategy": {"nvidiaMps": {"memory": 4000}}}]},
		{"name": "proxy", "image": "proxy:1", "coolant": "air"}]}`
	s := newServiceScene(t)
	first := s.register(`"definition": ` + definition)
	assert.JSONEq(t, definition, s.cloud.TaskDefinitionJSON(first))

	s.run(first)
	copied := s.cloud.TaskDefinitionJSON(s.register(`"container": "app", "image": "app:3"`))
	assert.JSONEq(t, strings.Replace(definition, "app:2", "app:3", 1), copied)
	assert.Contains(t, copied, "9007199254740993", "a float would round it")
}

func TestADescriptionIsRegisteredWithItsTags(t *testing.T) {
	s := newServiceScene(t)
	s.register(`"definition": {
		"taskDefinition": {"family": "api", "containerDefinitions": [{"name": "app", "repositoryCredentials": {"credentialsParameter": ""}}]},
		"tags": [{"key": "team", "value": "shop"}, {"key": "aws:cloudformation:stack-name", "value": "shop"}]}`)
	tags := s.cloud.TaskDefinitions()[1].Tags
	delete(tags, observed.TagHash)
	assert.Equal(t, sandbox.Tags{"team": "shop"}, tags)
}

func TestAFieldThatECSDropsIsNotDeployed(t *testing.T) {
	s := newServiceScene(t)
	s.cloud.IgnoreDefinitionField("environment")
	spec := s.spec(`"definition": {"family": "api", "environment": [{"name": "A"}], "containerDefinitions": [{"name": "app"}]}`)
	for range 2 {
		_, err := s.PrepareRevision(t.Context(), spec)
		require.ErrorContains(t, err, "ECS does not know environment, and registered api:2 without it")
	}
}

func TestARevisionThatTheFirstReleaseRegisteredIsFound(t *testing.T) {
	s := newServiceScene(t)
	const canonical = `{"containerDefinitions":[{"dockerLabels":{},"image":"app:2","name":"app"}],"cpu":"256","family":"api"}`
	tags := sandbox.Tags{observed.TagHash: core.Digest(json.RawMessage(canonical)) + ":2"}
	arn := s.cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: api.Name, Image: "app:2", Tags: tags})
	assert.Equal(t, arn, s.register(`"definition": {"family": "api", "cpu": 256, "volumes": [],
		"containerDefinitions": [{"name": "app", "image": "app:2", "dockerLabels": {}}]}`))
}

func TestContainersThatStopInTurnEachGetTheirTime(t *testing.T) {
	for sidecar, stuck := range map[string]int{
		`"essential": true`: 1,
		`"firelensConfiguration": {"type": "fluentbit"}`:                0,
		`"dependsOn": [{"containerName": "app", "condition": "START"}]`: 0,
	} {
		s := newServiceScene(t)
		s.run(s.register(`"definition": {"family": "api", "containerDefinitions": [
			{"name": "app", "stopTimeout": 300}, {"name": "logs", "stopTimeout": 300, ` + sidecar + `}]}`))
		view := s.view()
		require.Len(t, view.Tasks, 1)
		view.Tasks[0].Desired, view.Tasks[0].StoppingAt = "STOPPED", view.At.Add(-430*time.Second)
		assert.Len(t, deploy.Stuck(deploy.AboutService(config.Deploy{}), view), stuck, sidecar)
	}
}

func TestAClassicLoadBalancersVerdictCounts(t *testing.T) {
	s := newServiceScene(t)
	host, balancer := s.cloud.AddInstance(sandbox.Instance{}), s.cloud.AddClassic("web", 0)
	s.cloud.AddHost(api.Cluster, host)
	s.cloud.AddService(sandbox.Service{Cluster: api.Cluster, Name: "web", TaskDefinition: api.Name, Desired: 1, TargetGroup: balancer})
	for state, healthy := range map[string]int{"healthy": 1, "unhealthy": 0} {
		s.cloud.SetTargetState(balancer, host, state)
		view, err := s.Account.Region(api.Region).View(t.Context(), observed.ServiceName{Cluster: api.Cluster, Name: "web"})
		require.NoError(t, err)
		assert.Equal(t, healthy, observed.HealthyTasks(view), state)
	}
}

func TestAHostsStopTimeoutIsKnownOnlyIfItSays(t *testing.T) {
	for result, want := range map[sandbox.Result]time.Duration{
		{}: 30 * time.Second, {Stdout: "10m\n"}: 10 * time.Minute, {Stdout: "600"}: 0, {Stdout: "10m", ExitCode: 1}: 0,
	} {
		s := newServiceScene(t)
		host := s.cloud.AddInstance(sandbox.Instance{})
		s.cloud.OnCommand(func(sandbox.Command) sandbox.Result { return result })
		timeouts, err := s.ReadStopTimeouts(t.Context(), deploy.HostsRequest{Region: api.Region, InstanceIDs: []string{host}})
		require.NoError(t, err)
		assert.Equal(t, map[string]time.Duration{host: want}, timeouts, result)
	}
}

func TestARollbackStopsOnlyADeploymentThatIsSeenToBeOpen(t *testing.T) {
	s := newServiceScene(t)
	s.cloud.EditService(api.Cluster, api.Name, func(service *sandbox.Service) { service.Strategy = sandbox.Strategy{Name: "CANARY", Shift: time.Hour} })
	before := s.view().Primary().TaskDefinition
	s.run(s.register(`"container": "app", "image": "app:2"`))
	request := deploy.UpdateRequest{ServiceName: api, From: s.view().Primary().ID, TaskDefinition: before, Undoes: true}
	for _, read := range []string{"DescribeServices", "ListServiceDeployments", "DescribeServiceDeployments"} {
		for _, mode := range []sandbox.Mode{sandbox.Denied, sandbox.Empty} {
			fault := s.cloud.Inject(sandbox.Fault{Action: read, Mode: mode})
			_, err := s.UpdateService(t.Context(), request)
			require.Error(t, err, "%s %s", read, mode)
			fault.Remove()
		}
	}
	_, err := s.UpdateService(t.Context(), request)
	require.NoError(t, err)
	assert.Equal(t, 1, s.cloud.Record().Count("StopServiceDeployment"))
	assert.Zero(t, s.cloud.Record().Count("UpdateService"))
}

func TestAPauseHoldsADeploymentAndNoRollback(t *testing.T) {
	s := newServiceScene(t)
	request := deploy.UpdateRequest{ServiceName: api, From: s.view().Primary().ID, TaskDefinition: s.register(`"container": "app", "image": "app:2"`)}
	update := func() error {
		_, err := s.UpdateService(t.Context(), request)
		return err
	}
	s.pauses.RequireHeld(t, update)
	assert.Zero(t, s.cloud.Record().Count("UpdateService"))

	s.pauses.All, request.Restores = core.Pauses{{By: "ops"}}, true
	require.NoError(t, update())
	assert.Equal(t, 1, s.cloud.Record().Count("UpdateService"))
}
