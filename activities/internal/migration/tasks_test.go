package migration

import (
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/migration"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// Its log stream has no prefix.
const apiDefinition = `{"family": "api", "containerDefinitions": [{"name": "init", "image": "init:1", "essential": false},
	{"name": "app", "image": "app:1", "logConfiguration": {"logDriver": "awslogs", "options": {"awslogs-group": "api"}}}]}`

// newTaskMigrating is newMigrating for a task, which runs until it is told otherwise.
func newTaskMigrating(t *testing.T) migrating {
	t.Helper()
	m := newMigrating(t)
	m.cloud.AddTaskDefinitionJSON(apiDefinition)
	m.cloud.AddService(sandbox.Service{Cluster: "apps", Name: "api", TaskDefinition: "api", Fargate: true})
	m.tasksDo(sandbox.TaskResult{Hold: true})
	task := config.MigrationTask{Cluster: "apps", Service: "api", Container: "app"}
	task.Command = []string{"migrate"}
	m.request.Spec.Script = config.Script{Task: &task}
	return m
}

func (m migrating) tasksDo(result sandbox.TaskResult) {
	m.cloud.OnTask(func(sandbox.TaskRun) sandbox.TaskResult { return result })
}

func (m migrating) startTask(t *testing.T) migration.Dispatch {
	t.Helper()
	dispatch, err := m.ClaimAndRunTask(t.Context(), m.request)
	require.NoError(t, err)
	m.cloud.TaskRuns() // Each look at an instant cloud moves it on a step.
	return dispatch
}

func (m migrating) observe(t *testing.T) (migration.Observation, error) {
	t.Helper()
	return m.ObserveLedger(t.Context(), core.Wait[migration.ObserveRequest]{For: migration.AboutVersion(m.request.Spec)})
}

func TestNoTaskStartsWithAProofMissing(t *testing.T) {
	fail := func(action string, mode sandbox.Mode) func(*migrating) {
		return func(m *migrating) { m.cloud.Inject(sandbox.Fault{Action: action, Mode: mode}) }
	}
	for want, spoil := range map[string]func(*migrating){
		"another attempt has claimed": func(m *migrating) { m.cloud.SetParameter("/interlock/migrations/prod/schema/000001-claim", "{}") },
		"AccessDeniedException":       fail("PutParameter", sandbox.Denied),
		"PutParameter: the reply":     fail("PutParameter", sandbox.Empty),
		"DescribeServices: the reply": fail("DescribeServices", sandbox.FailInside),
		"DescribeTaskDefinition: the": fail("DescribeTaskDefinition", sandbox.Empty),
		"no service web":              func(m *migrating) { m.request.Spec.Task.Service = "web" },
		"in the cluster other":        func(m *migrating) { m.request.Spec.Task.Cluster = "other" },
		"no container ap, only init":  func(m *migrating) { m.request.Spec.Task.Container = "ap" },
		"is not essential":            func(m *migrating) { m.request.Spec.Task.Container = "init" },
		"api:1 is INACTIVE":           func(m *migrating) { m.cloud.DeregisterTaskDefinition("api:1") },
		"limits.inlineCommands":       func(m *migrating) { m.Settings.Limits.NoInlineCommands = true },
		"limits.clusters":             func(m *migrating) { m.Settings.Limits.Clusters = []string{"other"} },
		"seems to hold a secret":      func(m *migrating) { m.request.Spec.Task.Environment = map[string]string{"PGPASSWORD": "hunter2"} },
	} {
		m := newTaskMigrating(t)
		spoil(&m)
		dispatch, err := m.ClaimAndRunTask(t.Context(), m.request)
		if dispatch.Unsent != nil {
			err = dispatch.Unsent.Err()
		}
		require.ErrorContains(t, err, want)
		assert.Zero(t, m.cloud.Record().Count("RunTask"), want)
	}
}

// A task that is unsent may be started again.
func TestATaskIsUnsentOnlyIfECSRefusedTheFirstCall(t *testing.T) {
	for name, test := range map[string]struct {
		faults        []sandbox.Fault
		tasks         int
		known, unsent bool
	}{
		"a lost reply":                 {faults: []sandbox.Fault{{Mode: sandbox.FailAfter, Times: 1}}, tasks: 1, known: true},
		"a late call":                  {faults: []sandbox.Fault{{Mode: sandbox.Late, Times: 1, Delay: time.Hour}}, tasks: 1, known: true},
		"an empty reply":               {faults: []sandbox.Fault{{Mode: sandbox.Empty, Times: 1}}, tasks: 1, known: true},
		"only lost replies":            {faults: []sandbox.Fault{{Mode: sandbox.FailAfter}}, tasks: 1},
		"only empty replies":           {faults: []sandbox.Fault{{Mode: sandbox.Empty}}},
		"a lost reply, then a refusal": {faults: []sandbox.Fault{{Mode: sandbox.FailAfter, Times: 1}, {Mode: sandbox.Denied}}, tasks: 1},
		"a refusal":                    {faults: []sandbox.Fault{{Mode: sandbox.Denied}}, unsent: true},
		"a failure inside a 200":       {faults: []sandbox.Fault{{Mode: sandbox.FailInside}}, unsent: true},
	} {
		m := newTaskMigrating(t)
		for _, fault := range test.faults {
			fault.Action = "RunTask"
			m.cloud.Inject(fault)
		}
		dispatch := m.startTask(t)
		assert.Len(t, m.cloud.TaskRuns(), test.tasks, name)
		assert.Equal(t, test.known, dispatch.TaskARN != "", name)
		assert.Equal(t, test.unsent, dispatch.Unsent != nil, name)
	}
}

func TestATaskIsFoundByItsMarker(t *testing.T) {
	m := newTaskMigrating(t)
	other := m
	other.request.Spec.Scope = "staging"
	other.startTask(t)
	arn := m.startTask(t).TaskARN
	for _, status := range []string{"RUNNING", "STOPPED"} {
		state, err := m.observe(t)
		require.NoError(t, err)
		assert.Equal(t, arn, state.Run.TaskARN)
		assert.Equal(t, status, state.Run.Task.Status)
		m.tasksDo(sandbox.TaskResult{Log: []string{"one", "two"}})
	}
	state, err := m.observe(t)
	require.NoError(t, err)
	assert.Equal(t, ": one two", state.Run.Output())

	m.cloud.Inject(sandbox.Fault{Action: "DescribeTasks", Mode: sandbox.FailInside})
	_, err = m.observe(t)
	assert.ErrorContains(t, err, "DescribeTasks", "a failure is not a task that is missing")
}

func TestALogThatCannotBeReadChangesNoOutcome(t *testing.T) {
	for _, action := range []string{"DescribeTaskDefinition", "GetLogEvents"} {
		for _, mode := range []sandbox.Mode{sandbox.Denied, sandbox.FailBefore, sandbox.Empty} {
			m := newTaskMigrating(t)
			m.tasksDo(sandbox.TaskResult{})
			m.startTask(t)
			m.cloud.Inject(sandbox.Fault{Action: action, Mode: mode})
			state, err := m.observe(t)
			require.NoError(t, err)
			outcome, _ := migration.RunOutcome(*state.Open, state.Run)
			require.NotNil(t, outcome)
			assert.Equal(t, migration.RunSucceeded, outcome.Result)
			assert.Contains(t, state.Run.Output(), action)
		}
	}
}

func TestOnlyTheTaskDefinitionThatWasRehearsedIsRun(t *testing.T) {
	m := newTaskMigrating(t)
	m.request.RehearsedDefinition = m.cloud.Service("apps", "api").TaskDefinition
	m.cloud.AddTaskDefinitionJSON(strings.Replace(apiDefinition, "app:1", "app:2", 1))
	m.cloud.EditService("apps", "api", func(s *sandbox.Service) { s.TaskDefinition = "api:2" })
	m.startTask(t)
	assert.Equal(t, "api:1", path.Base(m.cloud.TaskRuns()[0].TaskDefinition))

	m.cloud.DeregisterTaskDefinition("api:1")
	m.request.Number++
	assert.Equal(t, migration.Dispatch{Unrehearsed: true}, m.startTask(t))
	assert.Len(t, m.cloud.TaskRuns(), 1)
}

func TestATaskNeverRunsOnFargateSpot(t *testing.T) {
	m := newTaskMigrating(t)
	m.cloud.EditService("apps", "api", func(s *sandbox.Service) { s.Placement.CapacityProviders = []string{"FARGATE", "FARGATE_SPOT"} })
	m.startTask(t)
	want := sandbox.Placement{LaunchType: "FARGATE", Subnets: []string{sandbox.PrivateSubnet}}
	assert.Equal(t, want, m.cloud.TaskRuns()[0].Run.Placement)
}

func TestATaskIsStoppedOnlyOnItsProofs(t *testing.T) {
	fail := func(action string, mode sandbox.Mode) func(migrating, *migration.StopRequest) {
		return func(m migrating, _ *migration.StopRequest) { m.cloud.Inject(sandbox.Fault{Action: action, Mode: mode}) }
	}
	another := func(m migrating, scope string, timeout time.Duration) (migration.LedgerName, string) {
		m.request.Spec.Scope, m.request.Spec.Timeout = scope, config.Duration(timeout)
		return migration.LedgerOf(m.request.Spec), m.startTask(t).TaskARN
	}
	for name, spoil := range map[string]func(migrating, *migration.StopRequest){
		"":                         func(migrating, *migration.StopRequest) {},
		"it has time left":         func(m migrating, r *migration.StopRequest) { r.Ledger, r.TaskARN = another(m, "slow", time.Hour) },
		"it is another claim's":    func(m migrating, r *migration.StopRequest) { _, r.TaskARN = another(m, "slow", time.Hour) },
		"ECS does not show it":     func(_ migrating, r *migration.StopRequest) { r.TaskARN += "0" },
		"there is no such entry":   func(_ migrating, r *migration.StopRequest) { r.Number++ },
		"it has ended":             func(m migrating, _ *migration.StopRequest) { m.tasksDo(sandbox.TaskResult{}) },
		"the ledger is unreadable": fail("GetParameters", sandbox.Empty),
		"ECS's reply is empty":     fail("DescribeTasks", sandbox.Empty),
		"ECS fails":                fail("DescribeTasks", sandbox.FailBefore),
	} {
		m := newTaskMigrating(t)
		request := migration.StopRequest{Number: 1}
		request.Ledger, request.TaskARN = another(m, "prod", time.Nanosecond)
		spoil(m, &request)
		_, err := m.StopTimedOutTask(t.Context(), request)
		assert.Equal(t, name == "", err == nil, "%s: %v", name, err)
		assert.Equal(t, name == "", m.cloud.Record().Count("StopTask") > 0, name)
	}
}
