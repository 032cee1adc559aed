package tests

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

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// chaos is one seeded run: some operations that share resources, and all that may befall them.
type chaos struct {
	*rig
	random *rand.Rand
	// deeds may be done at any moment. Goals are what an operator wants in the end.
	deeds []deed
	goals []func()
	// workflows are those that may be signalled, terminated and reset.
	workflows []string
	// drained are the instances that a Drain was asked to keep.
	drained []string
	// unmanaged is set once the fleet may have been without its operation, which has its commands.
	unmanaged bool
}

type deed struct {
	name string
	do   func()
}

func pick[T any](c *chaos, from ...T) T { return from[c.random.IntN(len(from))] }

func (c *chaos) may(name string, do func()) { c.deeds = append(c.deeds, deed{name, do}) }

// send applies a spec. It may be refused, as while an abort goes on.
func (c *chaos) send(s spec) { c.try(s.String(), "apply", "-f", "-") }

// withFleet has a fleet that is replaced and scaled.
func (c *chaos) withFleet() {
	api, capacity, images := pick(c, apis...), 1+c.random.IntN(2), 0
	replace := pick(c, "", "{maxSurge: 1}", "{maxUnavailable: 1}")
	image := func() string { return fmt.Sprint("ami-", images) }
	fleet := func() spec { return api.fleet(c.rig, image(), capacity).with("replace", replace) }
	id := "fleet/" + c.region + "/render"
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
		c.id = id
		c.insist(fleet().with("adopt", "true"), func() bool {
			live := c.cloud.LiveFleets()
			return len(live) == 1 && live[0].Launches[0].Image == image() && len(c.ids(live[0].ID)) == capacity && len(c.victims(true)) == capacity
		})
	})
}

// withDeploys has a service whose tasks run on the instances of the fleet and the group, and on one host that stays.
func (c *chaos) withDeploys() {
	service, revision := c.withService(1, sandbox.Service{Desired: 2}), "web:1"
	id := c.id
	c.workflows = append(c.workflows, id)
	c.cloud.SetHostCapacity(service.hosts[0], 4096, 8192)
	c.cloud.EnrolHosts(serviceCluster)
	deploy := func() {
		revision = service.revision(fmt.Sprint("app:", len(c.cloud.TaskDefinitions())+1), time.Second)
		c.send(service.deploy(revision, ""))
	}
	deploy()
	c.may("deploy", deploy)
	c.goals = append(c.goals, func() {
		c.id = id
		c.insist(service.deploy(revision, ""), func() bool {
			tasks := service.tasks()
			return len(tasks) == 2 && !slices.ContainsFunc(tasks, func(t sandbox.Task) bool {
				return t.TaskDefinition != c.cloud.Service(serviceCluster, serviceName).TaskDefinition
			})
		})
	})
}

// withGroup has an Auto Scaling group, whose instances serve behind a load balancer.
func (c *chaos) withGroup() {
	c.cloud.AddGroup(group, sandbox.Hook{Name: "drain"})
	targets := c.cloud.AddTargetGroup("web", 100*time.Millisecond)
	var members []string
	for range 2 {
		members = append(members, c.managed(sandbox.Instance{Group: group}))
		c.cloud.Register(targets, members[len(members)-1], 80)
	}
	c.may("scale the group in", func() {
		if id := pick(c, members...); c.cloud.Instance(id).Up() && !slices.Contains(c.terms.Forced, id) {
			c.cloud.Enqueue(c.scaleIn(id)...)
		}
	})
	c.goals = append(c.goals, func() {
		c.eventually("every hook to end", func() bool {
			return !slices.ContainsFunc(c.cloud.Actions(), func(a sandbox.Action) bool { return a.Result == "" })
		})
	})
}

// victims are the instances of the fleet, and perhaps of the group too.
func (c *chaos) victims(fleetOnly bool) (ids []string) {
	for _, instance := range c.cloud.Instances("") {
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
		c.warn(2*time.Minute, id)
	}))
	c.may("interrupt", onSome(c.cloud.Interrupt))
	c.may("drain", onSome(func(id string) {
		c.send(c.drain(id, pick(c, "keep", "terminate")))
		c.workflows, c.drained = append(c.workflows, c.id), append(c.drained, id)
	}))
	// These come first, since an instance that is kept out of service holds its pool's budget.
	c.goals = slices.Insert(c.goals, 0, func() {
		for _, id := range c.drained {
			c.aborting(id)
			c.try("", "abort", "drain/"+c.region+"/"+id, "--wait")
		}
		c.awaitEmptyQueue()
		c.awaitKept(!c.unmanaged)
		for _, id := range warned {
			c.cloud.Interrupt(id)
		}
	})
}

func (c *chaos) withMigration() {
	db := c.withDatabase(sandbox.Instance{})
	// Every script now really runs, the fleet's too.
	db.program("finish-frame", "")
	migration := db.version("42", logged)
	id := c.id
	c.workflows = append(c.workflows, id)
	c.send(migration)
	c.may("apply the migration again", func() { c.send(migration) })
	c.goals = append(c.goals, func() {
		c.id = id
		c.insist(migration, func() bool { return len(db.runs()) > 0 })
		assert.Equal(c, []string{"real"}, db.runs())
	})
}

// withOperators has people act on the workflows, and on the worker.
func (c *chaos) withOperators() {
	c.may("retry", func() { _ = temporal.SignalWorkflow(c.Context(), c.someOperation(), "", model.SignalRetry, nil) })
	c.may("abort", func() {
		c.unmanaged = true
		id := c.someOperation()
		switch kind, _, _ := strings.Cut(id, "/"); kind {
		case "fleet":
			c.aborting(c.victims(true)...)
		case "drain":
			c.aborting(path.Base(id))
		}
		_ = temporal.SignalWorkflow(c.Context(), id, "", model.SignalAbort, nil) // It may have ended.
	})
	c.may("terminate", func() { _ = temporal.TerminateWorkflow(c.Context(), c.someWorkflow(), "", "chaos") })
	c.may("reset", func() {
		to, err := c.reset(c.someWorkflow(), func(decisions []int64) int64 { return pick(c, decisions...) })
		c.Log("  to event", to, err) // It may never have run, or have continued as new meanwhile.
	})
	c.may("restart the worker", func() {
		c.stopWorker()
		c.startWorker()
	})
}

// aborting tells the checkers that the operator wants instances back, whatever commands have run on them.
func (c *chaos) aborting(ids ...string) {
	if c.terms.Aborted == nil {
		c.terms.Aborted = map[string]time.Time{}
	}
	for _, id := range ids {
		c.terms.Aborted[id] = cmp.Or(c.terms.Aborted[id], time.Now())
	}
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
	instance := c.cloud.Instance(pick(c, ids...))
	id := model.BudgetID(c.region, instance.FleetID)
	if instance.FleetID == "" {
		id = model.BudgetID(c.region, model.PoolOfGroup+group)
	}
	if shard := model.ShardOf(instance.ID); c.random.IntN(2) == 0 {
		id = model.ShardID(c.region, shard)
		c.terms.Forgotten = append(c.terms.Forgotten, slices.DeleteFunc(ids, func(id string) bool { return model.ShardOf(id) != shard })...)
	}
	c.Log("  of", id)
	return id
}

// insist does what an operator would once all is calm: apply the spec, and answer a halt, until the cloud shows the goal.
// What went before may still end the operation, or halt it, but only a few times.
func (c *chaos) insist(s spec, reached func() bool) {
	c.Helper()
	const tries = 6
	var last result
	for range tries {
		switch last = c.try(s.String(), "apply", "-f", "-", "--wait", "-o", "json"); last.exit {
		case 0:
			if c.soon(reached) {
				return
			}
		case exitHalted:
			c.answer(decode[model.Status](c, last.stdout))
		case exitInvalid: // The last spec is still being seen to.
			c.try("", "wait", c.id)
		case exitFailed:
		default:
			require.Fail(c, "it neither finished nor halted", "%s%s", last.stderr, last.stdout)
		}
	}
	require.Fail(c, "the goal was not reached", "%s%s", last.stderr, last.stdout)
}

// soon gives a condition as long as a read may lag.
func (c *chaos) soon(holds func() bool) bool {
	for deadline := time.Now().Add(window); time.Now().Before(deadline); time.Sleep(window / 20) {
		if holds() {
			return true
		}
	}
	return holds()
}

// answer retries, but for the one halt that needs a person's word. That has to be true.
func (c *chaos) answer(halted model.Status) {
	c.Log("halted:", halted.Reason, halted.Message)
	if halted.Reason != model.OutcomeUnknown {
		c.try("", "retry", c.id)
		return
	}
	for _, command := range c.cloud.Commands() {
		require.NotContains(c, halted.Message, command.Comment, "it halted over a command that SSM has")
	}
	c.try("", "override", c.id, "--proof", "NotRun", "--reason", "SSM never had it")
}
