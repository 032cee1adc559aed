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
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// eachServingGroup runs a test for each way in which a group's members can serve.
func eachServingGroup(t *testing.T, size int, test func(r *rig.Rig, ids []string)) {
	t.Helper()
	t.Parallel()
	for name, fill := range map[string]func(*rig.Rig, int) []string{
		"ECS":         (*rig.Rig).HostsInOneGroup,
		"TargetGroup": (*rig.Rig).TargetsInOneGroup,
		"Classic":     (*rig.Rig).ClassicMembersInOneGroup,
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.NewWithDefaults(t)
			test(r, fill(r, size))
		})
	}
}

// drainsFile has a Drain spec for each instance.
func drainsFile(r *rig.Rig, then string, ids ...string) string {
	var specs []string
	for _, id := range ids {
		specs = append(specs, r.Drain(id, then).String())
	}
	return strings.Join(specs, "---\n")
}

func submitDrains(r *rig.Rig, then string, ids ...string) {
	r.Helper()
	r.Expect(0, r.Try(drainsFile(r, then, ids...), "apply", "-f", "-"))
}

// splitByFate returns the instances that have ended, and the rest.
func splitByFate(r *rig.Rig, ids []string) (gone, left []string) {
	for _, id := range ids {
		if r.Cloud.Instance(id).Ending != "" {
			gone = append(gone, id)
			continue
		}
		left = append(left, id)
	}
	return gone, left
}

// terminateIntoRecovery terminates a member whose replacement never joins.
func terminateIntoRecovery(r *rig.Rig, id string) {
	r.Helper()
	r.Cloud.SetImage(rig.NewImage, sandbox.Image{NeverJoins: true})
	r.Submit(r.Drain(id, "terminate"))
	awaitTerminated(r, id)
}

func TestOnlyOneGoesOfAGroupWhoseNewImageNeverJoins(t *testing.T) {
	eachServingGroup(t, 4, func(r *rig.Rig, ids []string) {
		r.Settings.Drain.Timeout = config.Duration(4 * time.Second)
		r.Cloud.SetImage(rig.NewImage, sandbox.Image{NeverJoins: true})
		r.StartWorker()
		submitDrains(r, "terminate", ids...)
		r.AwaitStep("the first to go", func() bool { return r.Cloud.Record().Count("TerminateInstances") > 0 })
		gone, left := splitByFate(r, ids)
		require.Len(r, gone, 1)
		first := gone[0]

		status := awaitDrainStep(r, first, core.Halted, core.Recovering, untouched(r, left...))
		assert.Equal(r, []core.Proof{core.ProofRecovered}, status.Halt.Proofs)
		for _, id := range left {
			status = awaitDrainStep(r, id, core.Halted, core.BudgetFull, untouched(r, left...))
			assert.Contains(r, status.Message, first)
		}

		r.Terms.Waived = []string{first, left[0]}
		r.Interlock(0, "override", r.DrainIDOf(first), "--proof", "Recovered", "--reason", "three are enough")
		r.AwaitStep("one more to go", func() bool {
			r.Try("", "retry", r.DrainIDOf(left[0]))
			return !r.Cloud.Instance(left[0]).Up()
		}, untouched(r, left[1:]...))
	})
}

func TestAGroupWithAGoodImageIsReplacedUnattended(t *testing.T) {
	eachServingGroup(t, 3, func(r *rig.Rig, ids []string) {
		// A replacement takes longer to boot than an idle instance takes to drain.
		r.Cloud.Tune(func(o *sandbox.Options) { o.BootTime = rig.Window })
		r.StartWorker()
		submitDrains(r, "terminate", ids...)
		for _, id := range ids {
			awaitTerminated(r, id, func() {
				working := slices.DeleteFunc(r.Cloud.Instances(""), func(i sandbox.Instance) bool { return !i.Passing() })
				require.GreaterOrEqual(r, len(working), len(ids)-1, "instances that work")
			})
		}
		for _, id := range ids {
			awaitDrainStep(r, id, core.Succeeded, core.Drained)
		}
	})
}

func TestAScaleInEndsTheWaitForAReplacement(t *testing.T) {
	eachServingGroup(t, 3, func(r *rig.Rig, ids []string) {
		first, next := ids[0], ids[1]
		r.StartWorker()
		terminateIntoRecovery(r, first)
		r.Submit(r.Drain(next, "terminate"))
		awaitDrainStep(r, first, core.Waiting, core.Recovering, untouched(r, next))
		assert.Contains(r, awaitDrainStep(r, next, core.Waiting, core.BudgetFull, untouched(r, next)).Message, first)

		members := r.Cloud.Instances("")
		replacement := slices.IndexFunc(members, func(i sandbox.Instance) bool { return i.Image == rig.NewImage })
		r.ScaleIn(members[replacement].ID)
		awaitTerminated(r, next)
	})
}

func TestHooksAndWarningsDoNotWaitForARecovery(t *testing.T) {
	r := rig.NewWithDefaults(t)
	ids := r.TargetsInOneGroup(5)
	first, hooked, warned, voluntary := ids[0], ids[1], ids[2], ids[3]
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "interlock"})
	r.StartWorker()
	terminateIntoRecovery(r, first)
	r.Submit(r.Drain(voluntary, "terminate"))
	awaitDrainStep(r, first, core.Waiting, core.Recovering, untouched(r, voluntary))

	r.Cloud.Enqueue(r.ScaleIn(hooked)...)
	r.Warn(2*time.Minute, warned)
	awaitHookCompleted(r, hooked, "interlock")
	awaitDrainStep(r, warned, core.Steady, core.Drained)
	r.Cloud.Interrupt(warned)

	// Nor do they wait afterwards, although the group is still short.
	awaitDrainStep(r, hooked, core.Succeeded, core.Drained)
	awaitDrainStep(r, warned, core.Succeeded, core.Drained)
	awaitDrainStep(r, first, core.Waiting, core.Recovering, untouched(r, voluntary))
}

func TestTheGroupsOfOneECSClusterShareItsBudget(t *testing.T) {
	r := rig.NewWithDefaults(t)
	var ids []string
	for _, zone := range []string{"a", "b", "c"} {
		id := r.AddMembers(sandbox.Group{Name: rig.Group + "-" + zone, Desired: 1, Cluster: rig.ECSCluster})[0]
		r.Cloud.AddTask(sandbox.Task{InstanceID: id, Service: "web", Hold: true})
		ids = append(ids, id)
	}
	oneAtATime := func() {
		_, left := splitByFate(r, touchedByCalls(r))
		require.LessOrEqual(t, len(left), 1, "hosts that are out of service")
	}
	r.StartWorker()
	submitDrains(r, "terminate", ids...)
	r.AwaitStep("one to begin", func() bool { return len(touchedByCalls(r)) > 0 })
	holder := touchedByCalls(r)[0]
	for _, id := range ids {
		if id != holder {
			awaitDrainStep(r, id, core.Waiting, core.BudgetFull, oneAtATime)
		}
	}

	for _, id := range ids {
		releaseTasksOf(r, id)
	}
	for _, id := range ids {
		awaitTerminated(r, id, oneAtATime)
	}
}

// Each host has room for one task, and the service may go down to half of its tasks.
func TestTheNextHostWaitsUntilAServiceHasItsTasksBack(t *testing.T) {
	const cpu, memory = 256, 512
	r := rig.NewWithDefaults(t)
	addHost := func() string {
		id := r.Cloud.AddInstance(sandbox.Instance{})
		r.Cloud.AddHost(rig.ECSCluster, id)
		r.Cloud.SetHostCapacity(id, cpu, memory)
		return id
	}
	first, next := addHost(), addHost()
	addHost()
	addHost()
	definition := r.Cloud.AddTaskDefinition(sandbox.TaskDefinition{Family: "web", Image: "app:1", CPU: cpu, Memory: memory})
	r.Cloud.AddService(sandbox.Service{
		Cluster: rig.ECSCluster, Name: "web", TaskDefinition: definition, Desired: 4, MinPercent: 50, MaxPercent: 200,
	})
	r.StartWorker()

	r.Apply(0, r.Drain(first, "terminate"))
	r.Submit(r.Drain(next, "terminate"))
	assert.Contains(t, awaitDrainStep(r, first, core.Waiting, core.Recovering, untouched(r, next)).Message, "web")
	awaitDrainStep(r, next, core.Waiting, core.BudgetFull, untouched(r, next))
	r.AfterMore("DescribeServices")
	untouched(r, next)()

	addHost()
	awaitTerminated(r, next)
}

// The holder comes first, so aborts in the order given would hand its place to a drain that is still to be aborted.
func TestAbortingTenDrainsWithdrawsTheWaitingOnesFirst(t *testing.T) {
	t.Parallel()
	for name, abort := range map[string]func(r *rig.Rig, ids []string) rig.Result{
		"by id": func(r *rig.Rig, ids []string) rig.Result {
			args := []string{"abort"}
			for _, id := range ids {
				args = append(args, r.DrainIDOf(id))
			}
			return r.Try("", args...)
		},
		"by file": func(r *rig.Rig, ids []string) rig.Result {
			return r.Try(drainsFile(r, "terminate", ids...), "abort", "-f", "-")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.NewWithDefaults(t)
			ids := r.TargetsInOneGroup(10)
			holder, waiters := ids[0], ids[1:]
			r.Cloud.Register(r.Cloud.AddTargetGroup("slow", time.Hour), holder, 80)
			r.StartWorker()
			r.Submit(r.Drain(holder, "terminate"))
			awaitDrainStep(r, holder, core.Waiting, core.TargetsDraining)
			submitDrains(r, "terminate", waiters...)
			for _, id := range waiters {
				awaitDrainStep(r, id, core.Waiting, core.BudgetFull)
			}

			r.Expect(0, abort(r, ids))
			for _, id := range ids {
				awaitDrainStep(r, id, core.Aborted, core.AbortRequested, untouched(r, waiters...))
			}
			r.RequireNoneTerminated()
			for _, target := range r.Cloud.Targets(holder) {
				assert.Equal(t, "healthy", target.State)
			}
		})
	}
}

func TestDrainsBehindAKeptInstanceSayWhatTheyWaitFor(t *testing.T) {
	r := rig.NewWithDefaults(t)
	ids := r.TargetsInOneGroup(3)
	holder, waiters := ids[0], ids[1:]
	r.StartWorker()
	r.Apply(0, r.Drain(holder, "keep"))
	assert.Contains(t, r.Try(r.Drain(waiters[0], "keep").String(), "plan", "-f", "-").Stdout, holder)

	submitDrains(r, "keep", waiters...)
	for _, id := range waiters {
		status := awaitDrainStep(r, id, core.Waiting, core.BudgetFull)
		assert.Contains(t, status.Message, holder)
		assert.NotContains(t, status.Next, "Goes on by itself")
		assert.Contains(t, status.Next, "interlock abort "+r.DrainIDOf(holder))
	}
}

// A budget that is terminated just as it grants a slot forgets that grant.
func TestADrainThatHasLostItsSlotIsNotLockedOutByTheNext(t *testing.T) {
	r := rig.NewWithDefaults(t)
	ids := r.AddMembers(sandbox.Group{Name: rig.Group, Desired: 2, Cluster: rig.ECSCluster})
	first, next := ids[0], ids[1]
	r.Cloud.AddTask(sandbox.Task{InstanceID: first, Service: "web", Hold: true})
	r.StartWorker()
	r.Submit(r.Drain(first, "terminate"))
	r.AwaitHost(first, "DRAINING")
	r.Submit(r.Drain(next, "terminate"))
	awaitDrainStep(r, next, core.Waiting, core.BudgetFull, untouched(r, next))

	group, loss := drain.BudgetID(r.Region, drain.PoolOfGroup+rig.Group), drain.BudgetChange{Release: []string{first}}
	require.NoError(t, rig.Temporal.SignalWorkflow(t.Context(), group, "", drain.SignalBudgetChange, loss))
	r.AwaitMessage("waits its turn in " + drain.PoolOfECS + rig.ECSCluster)

	releaseTasksOf(r, first)
	awaitTerminated(r, first, untouched(r, next))
	awaitTerminated(r, next)
}

func TestAnInstanceThatJoinsAClusterWhileItWaitsNeedsASlotThere(t *testing.T) {
	r := rig.NewWithDefaults(t)
	ids := r.TargetsInOneGroup(2)
	first, joiner := ids[0], ids[1]
	host := r.Managed(sandbox.Instance{})
	r.Host(host, sandbox.Task{Service: "web", Hold: true})
	r.StartWorker()
	submitDrains(r, "keep", host, first)
	r.AwaitHost(host, "DRAINING")
	awaitDrainStep(r, first, core.Steady, core.Drained)
	r.Submit(r.Drain(joiner, "keep"))
	awaitDrainStep(r, joiner, core.Waiting, core.BudgetFull)

	r.Host(joiner)
	r.Interlock(0, "abort", r.DrainIDOf(first))
	r.AwaitStep("it to wait for the cluster's slot", func() bool {
		return strings.Contains(drainStatusOf(r, joiner).Message, "waits its turn in "+drain.PoolOfECS+rig.ECSCluster)
	}, untouched(r, joiner))

	r.Interlock(0, "abort", r.DrainIDOf(host))
	r.AwaitHost(joiner, "DRAINING")
	awaitDrainStep(r, joiner, core.Steady, core.Drained)
}
