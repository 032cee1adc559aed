package drain

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// onHost is a check of a connected container instance that is draining.
func onHost(cause Cause, tasks ...observed.Task) TaskCheck {
	host := observed.ContainerHost{ARN: "host", Status: "DRAINING", Connected: true}
	return TaskCheck{Instance: running(cause), Container: host, Tasks: tasks, Policy: hourly, Clock: clock}
}

func TestAnInstanceIsProvenOutsideECSOnlyByASearchOfEveryCluster(t *testing.T) {
	partial := HostSearch{Skipped: "ecs.clusters leaves some out"}
	plain, tagged := running(terminate), running(terminate)
	tagged.Placement.ECSTag = "AmazonECSManaged"

	for _, in := range []Instance{plain, tagged} {
		searched := HostFound(in, HostSearch{}, now)
		require.True(t, searched.Passed())
		assert.False(t, searched.Evidence[0].NotChecked)
	}
	skipped := HostFound(plain, partial, now)
	require.True(t, skipped.Passed())
	assert.True(t, skipped.Evidence[0].NotChecked)
	assert.Equal(t, core.ClusterNotVisible, HostFound(tagged, partial, now).Verdict.Reason)
}

func TestAHostIsEmptyOnlyIfItDrainsAndBothOfECSsAccountsAgree(t *testing.T) {
	for name, spoil := range map[string]func(*TaskCheck){
		"":                           func(*TaskCheck) {},
		"a task that is in no count": func(c *TaskCheck) { c.Tasks = []observed.Task{{Desired: "STOPPED", Last: "RUNNING"}} },
		"a task that is in no list":  func(c *TaskCheck) { c.Container.Running = 1 },
		"active":                     func(c *TaskCheck) { c.Container.Status = "ACTIVE" },
		"registering":                func(c *TaskCheck) { c.Container.Status = "REGISTERING" },
	} {
		check := onHost(terminate)
		spoil(&check)
		assert.Equal(t, name == "", check.Stopped().Passed(), name)
	}
}

func TestECSsListingsCountOnlyAWindowAfterTheLastTaskWasToldToStop(t *testing.T) {
	for vacated, want := range map[time.Time]bool{{}: false, now.Add(-time.Second): false, now.Add(-clock.Lag): true} {
		check := onHost(terminate)
		check.Vacated = vacated
		assert.Equal(t, want, check.FullyListed(check.Stopped(), now).Passed(), vacated)
	}
}

func TestATaskIsLostIfItsHostDiedFirst(t *testing.T) {
	for name, test := range map[string]struct {
		state string
		task  observed.Task
		lost  bool
	}{
		"it was moved":           {"running", observed.Task{Last: "STOPPED", StoppingAt: now}, false},
		"only ECS shows the end": {"running", observed.Task{Last: "STOPPED", StoppingAt: now, HostDied: true}, true},
		"it died while stopping": {"running", observed.Task{Last: "STOPPED", StoppingAt: now, NeverExited: true}, true},
		"before the drain":       {"running", observed.Task{Last: "STOPPED", StoppingAt: now.Add(-30 * time.Minute), NeverExited: true}, false},
		"only EC2 shows the end": {"terminated", observed.Task{Last: "RUNNING"}, true},
		"before the last start":  {"running", observed.Task{Last: "STOPPED", StoppingAt: now.Add(-2 * time.Hour), HostDied: true}, false},
	} {
		check := onHost(warning(time.Minute), test.task)
		check.State.Name = test.state
		result := check.Stopped()
		assert.True(t, result.Passed(), name)
		assert.Equal(t, test.lost, len(result.Lost) == 1, name)
	}
}

func TestOnlyAForcedDrainGivesUpOnASilentAgent(t *testing.T) {
	for name, spoil := range map[string]func(*TaskCheck){
		"":                 func(*TaskCheck) {},
		"voluntary":        func(c *TaskCheck) { c.Causes = Causes{terminate} },
		"connected":        func(c *TaskCheck) { c.Container.Connected = true },
		"not told to stop": func(c *TaskCheck) { c.Tasks[0].Desired = "RUNNING" },
		"too soon":         func(c *TaskCheck) { c.Vacated = c.Vacated.Add(time.Second) },
	} {
		check := onHost(hook(time.Hour), observed.Task{Desired: "STOPPED", Last: "RUNNING"})
		check.Container.Connected, check.Vacated = false, now.Add(-silentAgentTime)
		spoil(&check)
		result := check.Stopped()
		assert.Equal(t, name == "", result.Passed(), name)
		assert.Equal(t, name == "", len(result.Lost) == 1, name)
	}
}

func TestOnlyTheStuckTasksOfADrainingHostMayBeStranded(t *testing.T) {
	replace := terminate
	replace.Stranded = &Stranded{Service: observed.ServiceName{Name: "web"}, Tasks: []string{"a"}}
	for name, spoil := range map[string]func(*TaskCheck){
		"":                  func(*TaskCheck) {},
		"an ACTIVE host":    func(c *TaskCheck) { c.Container.Status = "ACTIVE" },
		"not told to stop":  func(c *TaskCheck) { c.Tasks[0].Desired = "RUNNING" },
		"another service's": func(c *TaskCheck) { c.Tasks[0].Group = "service:api" },
		"not one of those":  func(c *TaskCheck) { c.Tasks[0].ARN = "b" },
		"a halted request":  func(c *TaskCheck) { c.Causes[0].Halt = &Halt{} },
	} {
		check := onHost(replace, observed.Task{ARN: "a", Group: "service:web", Desired: "STOPPED"})
		spoil(&check)
		assert.Equal(t, name == "", check.OnlyStranded(), name)
	}
}

func TestStuckTasksAreAbandonedOnlyAboveTheirServicesMinimum(t *testing.T) {
	for name, spoil := range map[string]func(*observed.ServiceView, map[string]bool){
		"":                         func(*observed.ServiceView, map[string]bool) {},
		"protected":                func(_ *observed.ServiceView, protected map[string]bool) { protected["stuck"] = true },
		"the service is not shown": func(v *observed.ServiceView, _ map[string]bool) { *v = observed.ServiceView{} },
		"half of three is two":     func(v *observed.ServiceView, _ map[string]bool) { v.Desired = 3 },
		"the other is unhealthy":   func(v *observed.ServiceView, _ map[string]bool) { v.Balancers = []observed.Balancer{{}} },
	} {
		view := observed.ServiceView{
			Service:   observed.Service{Name: "web", Desired: 2, MinPercent: 50},
			Tasks:     []observed.Task{{ARN: "other", Definition: "web:2", Desired: "RUNNING", Last: "RUNNING"}},
			Revisions: map[string]observed.Revision{"web:2": {}},
		}
		protected := map[string]bool{}
		spoil(&view, protected)
		check := onHost(terminate, observed.Task{ARN: "stuck"})
		assert.Equal(t, name == "", check.Abandonable(protected, view).Passed(), name)
	}
}
