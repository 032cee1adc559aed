package drain

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestAnUntaggedHostIsFoundInAnyCluster(t *testing.T) {
	r := rig.NewWithDefaults(t)
	// These fill the first page of clusters.
	r.Cloud.AddCluster("batch")
	r.Cloud.AddCluster("ci")
	r.StartWorker()
	id := r.Cloud.AddInstance(sandbox.Instance{})
	r.Host(id, sandbox.Task{Service: "web", Hold: true}, sandbox.Task{Service: "api", Hold: true})
	r.Submit(r.Drain(id, "terminate"))
	awaitDrainStep(r, id, core.Waiting, core.TasksRemain, r.RequireNoneTerminated)
	r.AwaitDraining(id, r.RequireNoneTerminated)

	releaseTasksOf(r, id)
	awaitTerminated(r, id)
}

func TestATaggedHostThatIsInNoClusterHasNotJoined(t *testing.T) {
	r := rig.NewWithDefaults(t)
	r.Cloud.AddCluster(rig.ECSCluster)
	id := r.Cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{"AmazonECSManaged": "true"}})
	r.StartWorker()
	r.Apply(0, r.Drain(id, "terminate"))
	assert.Equal(t, sandbox.EndedByCall, r.Cloud.Instance(id).Ending)
}

func TestOptingOutOfECSIsShownAsNotChecked(t *testing.T) {
	r := rig.NewWithDefaults(t)
	r.Settings.ECS.Clusters = []string{config.None}
	r.Cloud.AddCluster(rig.ECSCluster)
	id := r.Cloud.AddInstance(sandbox.Instance{})
	r.StartWorker()
	r.Apply(0, r.Drain(id, "terminate"))

	history := r.History()
	assert.Contains(t, history, "not checked")
	assert.Empty(t, rig.LinesWith(history, "✔", "not checked"))
	assert.Equal(t, rig.LinesWith(history, "TasksStopped", "not checked"), rig.LinesWith(history, "TasksStopped"))
	assert.Zero(t, r.Cloud.Record().Count("ListClusters", "ListContainerInstances"))
}

func TestAMissingClusterHasAllSearchedAndDoctorNamesIt(t *testing.T) {
	const missing = "only-in-another-region"
	r := rig.NewWithDefaults(t)
	r.Settings.ECS.Clusters = []string{missing}
	id := r.Cloud.AddInstance(sandbox.Instance{})
	r.Host(id)
	r.StartWorker()
	r.Apply(0, r.Drain(id, "keep"))
	assert.Equal(t, "DRAINING", r.Cloud.Host(id).Status)
	assert.Equal(t, "STOPPED", r.Cloud.Tasks(id)[0].Last)

	checks := rig.Decode[[]core.Check](t, r.Try("", "doctor", "-o", "json").Stdout)
	assert.True(t, slices.ContainsFunc(checks, func(check core.Check) bool {
		return check.Result != core.CheckPassed && strings.Contains(check.Name+check.Detail, missing)
	}), checks)
}

// eachOtherBalancer runs a test on an instance that gets traffic other than by its id in a target group.
func eachOtherBalancer(t *testing.T, test func(r *rig.Rig, id string)) {
	t.Helper()
	t.Parallel()
	for name, add := range map[string]func(*sandbox.Cloud, string, time.Duration) string{
		"ByIP":    (*sandbox.Cloud).AddIPTargetGroup,
		"Classic": (*sandbox.Cloud).AddClassic,
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.NewWithDefaults(t)
			balancer := add(r.Cloud, "web", rig.Window)
			id := r.Cloud.AddInstance(sandbox.Instance{})
			neighbour := r.Cloud.AddInstance(sandbox.Instance{})
			r.Cloud.Register(balancer, id, 8080)
			r.Cloud.Register(balancer, neighbour, 8080)
			r.StartWorker()
			test(r, id)
			assert.Equal(t, []string{id}, touchedByCalls(r))
		})
	}
}

func TestEveryKindOfTargetIsDeregisteredBeforeATerminate(t *testing.T) {
	eachOtherBalancer(t, func(r *rig.Rig, id string) {
		r.Apply(0, r.Drain(id, "terminate"))
		var states []string
		for _, change := range r.Cloud.Record().Changes {
			if change.By == "TerminateInstances" {
				break
			}
			if change.Target != nil && change.Target.InstanceID == id {
				states = append(states, change.Target.State)
			}
		}
		assert.Equal(r, []string{"healthy", "draining", "unused"}, states)
		assert.Equal(r, sandbox.EndedByCall, r.Cloud.Instance(id).Ending)
	})
}

func TestEveryKindOfTargetIsPutBackByAnAbort(t *testing.T) {
	eachOtherBalancer(t, func(r *rig.Rig, id string) {
		r.Apply(0, r.Drain(id, "keep"))
		require.Equal(r, "unused", r.Cloud.Targets(id)[0].State)
		r.Control(rig.ExitFailed, "abort")
		targets := r.Cloud.Targets(id)
		require.Len(r, targets, 1)
		assert.Equal(r, "healthy", targets[0].State)
	})
}

// ECS deregisters a task's address itself.
func TestATasksAddressIsOnlyWaitedFor(t *testing.T) {
	const address = "10.0.1.7"
	r := rig.NewWithDefaults(t)
	id := r.Cloud.AddInstance(sandbox.Instance{Interfaces: []string{address}})
	r.Host(id)
	web := r.Cloud.AddIPTargetGroup("web", 0)
	r.Cloud.RegisterAddress(web, address, 8080)
	r.StartWorker()
	r.Submit(r.Drain(id, "terminate"))
	awaitDrainStep(r, id, core.Waiting, core.TargetsDraining, r.RequireNoneTerminated)
	r.AfterWindows(2, "DescribeTargetHealth") // By then the host counts as empty, and only the target holds it.
	r.RequireNoneTerminated()

	r.Cloud.SetTargetState(web, address, "draining")
	awaitTerminated(r, id)
	assert.Zero(t, r.Cloud.Record().Count("DeregisterTargets"))
}

// A Network Load Balancer sends such a target traffic again as soon as it passes its health checks.
func TestAnUnhealthyDrainingTargetIsStillDeregistered(t *testing.T) {
	r := rig.NewWithDefaults(t)
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	id := r.Cloud.AddInstance(sandbox.Instance{})
	web := r.Cloud.AddTargetGroup("web", 0)
	r.Cloud.Register(web, id, 80)
	r.Cloud.SetTargetState(web, id, "unhealthy.draining")
	r.StartWorker()
	r.Apply(0, r.Drain(id, "keep").With("drain", "{timeout: 10s}"))
	assert.Equal(t, "unused", r.Cloud.Targets(id)[0].State)
}

func TestAStoppedInstanceCannotRunItsCommands(t *testing.T) {
	r := rig.NewWithDefaults(t)
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	id := r.Cloud.AddInstance(sandbox.Instance{})
	r.Cloud.EditInstance(id, func(i *sandbox.Instance) { i.State = "stopped" })
	r.StartWorker()
	status := r.Apply(rig.ExitHalted, r.Drain(id, "terminate").With("drain", "{commands: [back-up]}"))
	assert.Equal(t, core.InstanceNotRunning, status.Reason)
	assert.Equal(t, []core.Proof{core.ProofDrained}, status.Halt.Proofs)
	assert.Zero(t, r.Writes())

	r.Terms.Waived = []string{id}
	r.Control(0, "override", "--proof", "Drained", "--reason", "it has nothing to back up")
	assert.Equal(t, sandbox.EndedByCall, r.Cloud.Instance(id).Ending)
}
