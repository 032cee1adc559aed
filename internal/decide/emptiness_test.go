package decide

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/model"
)

var atWork = model.Subject{InstanceID: "i-1", Life: model.Life{State: "running"}}

func TestANodeIsEmptyOnlyIfItIsClosedAndBare(t *testing.T) {
	assert.True(t, NodeEmpty(atWork, &model.Node{Closed: true, Pods: []model.Pod{{Stays: true}}}, now).Passed())
	for name, node := range map[string]*model.Node{
		"open":              {},
		"a pod":             {Closed: true, Pods: []model.Pod{{}}},
		"a terminating pod": {Closed: true, Pods: []model.Pod{{Deleting: true}}},
		"a protected pod":   {Closed: true, Pods: []model.Pod{{DoNotDisrupt: "true"}}},
		"a volume":          {Closed: true, Volumes: []string{"data"}},
	} {
		assert.False(t, NodeEmpty(atWork, node, now).Passed(), name)
	}
}

func TestAnInstanceThatIsTaggedForAClusterMustBeFoundInIt(t *testing.T) {
	tagged := atWork
	tagged.Place = model.Place{NodeTag: "eks:cluster-name", ECSTag: "AmazonECSManaged"}
	assert.True(t, NodeEmpty(atWork, nil, now).Passed())
	assert.False(t, NodeEmpty(tagged, nil, now).Passed())
	assert.True(t, HostFound(atWork, nil, now).Passed())
	assert.False(t, HostFound(tagged, nil, now).Passed())
}

func TestAHostIsEmptyOnlyIfItDrainsAndBothOfECSsAccountsAgree(t *testing.T) {
	draining := model.ContainerHost{ARN: "host", Status: "DRAINING"}
	assert.True(t, TasksStopped(atWork, draining, nil).Passed())
	assert.False(t, TasksStopped(atWork, draining, []model.Task{{Desired: "STOPPED", Last: "RUNNING"}}).Passed(), "a task that is in no count")
	for _, host := range []model.ContainerHost{{ARN: "host", Status: "DRAINING", Running: 1}, {ARN: "host", Status: "ACTIVE"}, {ARN: "host", Status: "REGISTERING"}} {
		assert.False(t, TasksStopped(atWork, host, nil).Passed(), "%+v", host)
	}
}

func TestATargetThatIsDrainingIsStillATarget(t *testing.T) {
	assert.True(t, Deregistered(atWork, nil, clock).Passed())
	assert.False(t, Deregistered(atWork, []model.Registration{{Draining: true}}, clock).Passed())
}

func TestANodeThatIsAnnotatedIsProtected(t *testing.T) {
	host := Host{Instance: &model.Instance{State: "running"}}
	assert.True(t, Permitted(atWork, host, &model.Node{}, "default").Passed())
	assert.Equal(t, model.InstanceProtected, Permitted(atWork, host, &model.Node{DoNotDisrupt: true}, "default").Verdict.Reason)
}
