package faults

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// chaos is one seeded run: some operations that share resources, and all that may befall them.
type chaos struct {
	*rig.Rig
	random *rand.Rand
	// deeds may be done at any moment. Goals are what an operator wants in the end.
	deeds []deed
	goals []func()
	// revive, if set, gives the worker calls to make, since the deeds may have left it none.
	revive func()
	// workflows are those that may be signalled, terminated and reset.
	workflows []string
	// drained are the instances that a Drain was asked to keep.
	drained []string
	// unmanaged is set once the fleet may have been without its operation, which has its commands.
	unmanaged bool
	// forgotTasks is set once ECS may have forgotten a migration's task.
	forgotTasks bool
	// rolled are the instances that are to be terminated whatever happens, and pools the groups that replace them.
	rolled []string
	pools  []chaosPool
}

type deed struct {
	name string
	do   func()
}

func pick[T any](c *chaos, from ...T) T { return from[c.random.IntN(len(from))] }

func (c *chaos) oneIn(n int) bool { return c.random.IntN(n) == 0 }

func (c *chaos) may(name string, do func()) { c.deeds = append(c.deeds, deed{name, do}) }

// send applies a spec. It may be refused, as while an abort goes on.
func (c *chaos) send(s rig.Spec) { c.Try(s.String(), "apply", "-f", "-") }

// withFleet has a fleet that is replaced and scaled.
func (c *chaos) withFleet() {
	api, capacity, images := pick(c, rig.APIs...), 1+c.random.IntN(2), 0
	replace := pick(c, "", "{maxSurge: 1}", "{maxUnavailable: 1}")
	image := func() string { return fmt.Sprint("ami-", images) }
	fleet := func() rig.Spec { return api.Fleet(c.Rig, image(), capacity).With("replace", replace) }
	id := "fleet/" + c.Region + "/render"
	c.workflows = append(c.workflows, id)
	c.send(fleet())

	c.may("replace the fleet", func() {
		images++
		c.send(fleet())
	})
	c.may("resize the fleet", func() {
		capacity = 1 + c.random.IntN(3)
		c.send(fleet())
	})
	c.goals = append(c.goals, func() {
		c.ID = id
		c.insist(fleet().With("adopt", "true"), func() bool {
			live := c.Cloud.LiveFleets()
			return len(live) == 1 && live[0].Launches[0].Image == image() && len(c.IDs(live[0].ID)) == capacity && len(c.victims(true)) == capacity
		})
	})
}

// withDeploys has a service whose tasks run on the instances of the fleet and the group, and on one host that stays.
func (c *chaos) withDeploys() {
	service, revision := c.WithService(1, sandbox.Service{Desired: 2}), "web:1"
	c.listenEverywhere()
	id := c.ID
	c.workflows = append(c.workflows, id)
	c.Cloud.SetHostCapacity(service.Hosts[0], 4096, 8192)
	c.Cloud.EnrolHosts(rig.ServiceCluster)
	deploy := func() {
		revision = service.Revision(fmt.Sprint("app:", len(c.Cloud.TaskDefinitions())+1), time.Second)
		c.send(service.Deploy(revision, ""))
	}
	deploy()
	c.may("deploy", deploy)
	c.goals = append(c.goals, func() {
		c.ID = id
		c.insist(service.Deploy(revision, ""), func() bool {
			tasks := service.Tasks()
			return len(tasks) == 2 && !slices.ContainsFunc(tasks, func(t sandbox.Task) bool {
				return t.TaskDefinition != c.Cloud.Service(rig.ServiceCluster, rig.ServiceName).TaskDefinition
			})
		})
	})
}

// withScaleIn has Auto Scaling take some of a group's members. Only our own hook's notices reach the queue.
func (c *chaos) withScaleIn(members []string) {
	c.may("scale the group in", func() {
		if id := pick(c, members...); c.Cloud.Instance(id).Up() && !slices.Contains(c.Terms.Forced, id) {
			c.Cloud.Enqueue(slices.DeleteFunc(c.ScaleIn(id), func(body string) bool { return strings.Contains(body, otherHook) })...)
		}
	})
	c.goals = append(c.goals, func() {
		c.Eventually("every hook to end", func() bool {
			return !slices.ContainsFunc(c.Cloud.Actions(), func(a sandbox.Action) bool { return a.Result == "" })
		})
	})
}

// victims are the instances of the fleet, and perhaps of the group too.
func (c *chaos) victims(fleetOnly bool) (ids []string) {
	for _, instance := range c.Cloud.Instances("") {
		if instance.FleetID != "" || instance.Group != "" && !fleetOnly {
			ids = append(ids, instance.ID)
		}
	}
	return ids
}

// withDrains has instances warned, interrupted and drained by hand.
func (c *chaos) withDrains() {
	onSome := func(do func(id string)) func() {
		return func() {
			if ids := c.victims(false); len(ids) > 0 {
				do(pick(c, ids...))
			}
		}
	}
	var warned []string
	c.may("warn", onSome(func(id string) {
		warned = append(warned, id)
		c.Warn(2*time.Minute, id)
	}))
	c.may("interrupt", onSome(c.Cloud.Interrupt))
	c.may("drain", onSome(func(id string) {
		then := pick(c, "keep", "terminate")
		if c.isNewTarget(id) {
			return
		}
		c.send(c.Drain(id, then))
		c.workflows, c.drained = append(c.workflows, c.ID), append(c.drained, id)
	}))
	// These come first, since an instance that is kept out of service holds its pool's budget.
	c.goals = slices.Insert(c.goals, 0, func() {
		for _, id := range c.drained {
			c.aborting(id)
			c.Try("", "abort", "drain/"+c.Region+"/"+id, "--wait")
		}
		c.AwaitEmptyQueue()
		c.AwaitKept(!c.unmanaged)
		for _, id := range warned {
			c.Cloud.Interrupt(id)
		}
	})
}

func (c *chaos) withMigration() {
	db := c.WithDatabase(sandbox.Instance{})
	// Every script now really runs, the fleet's too.
	db.Program("finish-frame", "")
	migration := db.Version("42", rig.Logged)
	id := c.ID
	c.workflows = append(c.workflows, id)
	c.send(migration)
	c.may("apply the migration again", func() { c.send(migration) })
	c.goals = append(c.goals, func() {
		c.ID = id
		c.insist(migration, func() bool { return len(db.Runs()) > 0 })
		assert.Equal(c, []string{"real"}, db.Runs())
	})
}

// withOperators has people act on the workflows, and on the worker.
func (c *chaos) withOperators() {
	c.may("retry", func() { _ = rig.Temporal.SignalWorkflow(c.Context(), c.someOperation(), "", core.SignalRetry, nil) })
	c.may("abort", func() {
		c.unmanaged = true
		id := c.someOperation()
		switch kind, _, _ := strings.Cut(id, "/"); kind {
		case "fleet":
			c.aborting(c.victims(true)...)
		case "drain":
			c.aborting(path.Base(id))
		}
		_ = rig.Temporal.SignalWorkflow(c.Context(), id, "", core.SignalAbort, nil) // It may have ended.
	})
	c.may("terminate", func() { _ = rig.Temporal.TerminateWorkflow(c.Context(), c.someWorkflow(), "", "chaos") })
	c.may("reset", func() {
		to, err := c.Reset(c.someWorkflow(), func(decisions []int64) int64 { return pick(c, decisions...) })
		c.Log("  to event", to, err) // It may never have run, or have continued as new meanwhile.
	})
	c.may("restart the worker", func() {
		c.StopWorker()
		c.StartWorker()
	})
}

// aborting tells the checkers that the operator wants instances back, whatever commands have run on them.
func (c *chaos) aborting(ids ...string) {
	for _, id := range ids {
		noteFirst(&c.Terms.Aborted, id)
	}
}

// noteFirst notes the time of an act on an instance, unless there was an earlier one.
func noteFirst(acts *map[string]time.Time, id string) {
	if *acts == nil {
		*acts = map[string]time.Time{}
	}
	(*acts)[id] = cmp.Or((*acts)[id], time.Now())
}

func (c *chaos) someOperation() string {
	id := pick(c, append([]string{"none"}, c.workflows...)[min(len(c.workflows), 1):]...)
	c.Log("  of", id)
	return id
}

// someWorkflow is an operation, or one time in three a shard or a budget.
func (c *chaos) someWorkflow() string {
	c.unmanaged = true
	ids := c.victims(false)
	if len(ids) == 0 || c.random.IntN(3) > 0 {
		return c.someOperation()
	}
	instance := c.Cloud.Instance(pick(c, ids...))
	id := drain.BudgetID(c.Region, instance.FleetID)
	if instance.FleetID == "" {
		id = drain.BudgetID(c.Region, drain.PoolOfGroup+instance.Group)
	}
	if cluster := c.Cloud.Group(instance.Group).Cluster; cluster != "" && c.oneIn(2) {
		id = drain.BudgetID(c.Region, "ecs/"+cluster)
	}
	if shard := drain.ShardOf(instance.ID); c.random.IntN(2) == 0 {
		id = drain.ShardID(c.Region, shard)
		// The shard also holds the places of instances that have gone.
		forgotten := slices.DeleteFunc(c.everyInstance(), func(id string) bool { return drain.ShardOf(id) != shard })
		c.Terms.Forgotten = append(c.Terms.Forgotten, forgotten...)
	}
	c.Log("  of", id)
	return id
}

// insist does what an operator would once all is calm: apply the spec, and answer a halt, until the cloud shows the goal.
// What went before may still end the operation, or halt it, but only a few times.
func (c *chaos) insist(s rig.Spec, reached func() bool) {
	c.Helper()
	const tries = 6
	var last rig.Result
	deadline := time.Now().Add(rig.Timeout)
	for left := tries; left > 0 && time.Now().Before(deadline); left-- {
		last = c.attending(s.String(), "apply", "-f", "-", "--wait")
		switch last.Exit {
		case 0:
			if c.soon(reached) {
				return
			}
		case rig.ExitHalted:
			halted := rig.Decode[core.Status](c, last.Stdout)
			c.answer(halted)
			if halted.Reason == core.BudgetFull {
				left++ // Each drain ahead of it may halt it once more.
			}
		case rig.ExitInvalid: // The last spec is still being seen to.
			c.attending("", "wait", c.ID)
		case rig.ExitFailed:
		default:
			require.Fail(c, "it neither finished nor halted", "%s%s", last.Stderr, last.Stdout)
		}
	}
	require.Fail(c, "the goal was not reached", "%s%s", last.Stderr, last.Stdout)
}

// attending runs a command that waits for the rig's operation. Meanwhile the operator answers the drains that may hold it up.
func (c *chaos) attending(stdin string, args ...string) rig.Result {
	c.Helper()
	flags := []string{"--timeout", (2 * rig.Window).String(), "-o", "json"}
	last := c.Try(stdin, append(args, flags...)...)
	for deadline := time.Now().Add(rig.Timeout); last.Exit == rig.ExitGoesOn && time.Now().Before(deadline); {
		c.attend()
		last = c.Try("", append([]string{"wait", c.ID}, flags...)...)
	}
	return last
}

// soon gives a condition as long as a read may lag.
func (c *chaos) soon(holds func() bool) bool {
	for deadline := time.Now().Add(rig.Window); time.Now().Before(deadline); time.Sleep(rig.Window / 20) {
		if holds() {
			return true
		}
	}
	return holds()
}

// answer retries, but for the halts that need a person's word. That has to be true.
func (c *chaos) answer(halted core.Status) {
	c.Log("halted:", halted.Reason, halted.Message)
	if halted.Reason == core.OutOfOrder {
		c.Try("", "override", c.ID, "--proof", "InOrder", "--reason", "the versions touch different tables")
		return
	}
	if halted.Reason != core.OutcomeUnknown {
		c.attend()
		c.Try("", "retry", c.ID)
		return
	}
	if c.haltedOverTask(halted) {
		c.Try("", "override", c.ID, "--proof", "Applied", "--reason", "its log shows the end")
		return
	}
	for _, command := range c.Cloud.Commands() {
		require.NotContains(c, halted.Message, command.Comment, "it halted over a command that SSM has")
	}
	c.Try("", "override", c.ID, "--proof", "NotRun", "--reason", "SSM never had it")
}
