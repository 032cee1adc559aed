package faults

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/guarantees"
	"github.com/interlock-ops/interlock/tests/rig"
)

const (
	// ourHook has the name that the sweeper looks for by default.
	ourHook, otherHook = "interlock", "copy-data-to-s3"

	chaosDeregistration = 100 * time.Millisecond
)

// chaosPool describes an Auto Scaling group that replaces its instances. None of them is tagged as an ECS host.
type chaosPool struct {
	name string
	size int
	// cluster is the ECS cluster that they host, and balancer the kind of load balancer that they serve. Either may be "".
	cluster, balancer string
	hooks             []string
	// neverJoins spoils the image of the replacements.
	neverJoins bool
	// The first member may have a task that cannot move, and a target that is unhealthy.draining.
	standalone, sickTarget bool
}

// mayStayShort reports whether it may really never recover from a drain.
func (p chaosPool) mayStayShort() bool { return p.neverJoins || p.sickTarget }

// choosePools returns up to two groups, and shortens drain.timeout if one of them needs a person.
func (c *chaos) choosePools() []chaosPool {
	for _, name := range []string{rig.Group, "batch"}[:pick(c, 0, 0, 1, 1, 2)] {
		pool := chaosPool{
			name: name, size: 2, neverJoins: c.oneIn(3),
			cluster:  pick(c, "", rig.ECSCluster, rig.ECSCluster, "staging"),
			balancer: pick(c, "", "instance", "ip", "classic"),
			hooks:    pick(c, []string{ourHook}, []string{ourHook, otherHook}, []string{otherHook}),
		}
		pool.standalone = pool.cluster != "" && c.oneIn(3)
		pool.sickTarget = pool.balancer == "instance" && c.oneIn(2)
		if pool.standalone || pool.mayStayShort() {
			c.Settings.Drain.Timeout = config.Duration(2 * rig.Window)
		}
		c.pools = append(c.pools, pool)
	}
	return c.pools
}

// listenEverywhere starts the worker anew, with the sandbox's queue and with ecs.clusters unset.
func (c *chaos) listenEverywhere() {
	c.StopWorker()
	c.Cloud.Tune(func(o *sandbox.Options) { o.StopTime, o.MaxVisibility = 50*time.Millisecond, time.Second })
	c.Settings.Interruptions.Queue, c.Settings.ECS.Clusters = c.Cloud.QueueURL(), nil
	c.StartWorker()
}

func (c *chaos) withPool(pool chaosPool) {
	c.addHooks(pool)
	image := "ami-" + pool.name
	c.Cloud.SetImage(image, sandbox.Image{NeverJoins: pool.neverJoins})
	kept := sandbox.Group{
		Name: pool.name, Cluster: pool.cluster,
		Template: sandbox.Instance{Image: image, Tags: sandbox.Tags{"interlock:managed": "true"}},
	}
	switch pool.balancer {
	case "instance":
		kept.TargetGroups = []string{c.Cloud.AddTargetGroup(pool.name, chaosDeregistration)}
	case "ip":
		kept.TargetGroups = []string{c.Cloud.AddIPTargetGroup(pool.name, chaosDeregistration)}
	case "classic":
		kept.Classics = []string{c.Cloud.AddClassic(pool.name, chaosDeregistration)}
	}
	c.Cloud.KeepGroup(kept)

	var members []string
	for range pool.size {
		members = append(members, c.addMember(kept))
	}
	kept.Desired = pool.size
	c.Cloud.KeepGroup(kept)

	if pool.standalone {
		c.Cloud.AddTask(sandbox.Task{InstanceID: members[0]})
	}
	if pool.sickTarget {
		c.Cloud.SetTargetState(kept.TargetGroups[0], members[0], "unhealthy.draining")
	}
	c.withScaleIn(members)
}

func (c *chaos) addHooks(pool chaosPool) {
	c.Terms.OtherHooks = []string{otherHook}
	var hooks []sandbox.Hook
	for _, name := range pool.hooks {
		hook := sandbox.Hook{Name: name}
		if name == otherHook {
			// The other tool lets it run out, which takes long enough for a sweep to see it.
			hook.Heartbeat = 2 * c.Settings.Poll.Sweep
		}
		hooks = append(hooks, hook)
	}
	c.Cloud.AddGroup(pool.name, hooks...)
}

// addMember adds an instance that serves wherever its group's do. On a host, a service's task is a target by an address of its own.
func (c *chaos) addMember(kept sandbox.Group) string {
	taskAddress := fmt.Sprint("10.0.1.", len(c.everyInstance())+1)
	instance := sandbox.Instance{Group: kept.Name}
	if kept.Cluster != "" {
		instance.Interfaces = []string{taskAddress}
	}
	id := c.Managed(instance)
	for _, balancer := range slices.Concat(kept.TargetGroups, kept.Classics) {
		c.Cloud.Register(balancer, id, 80)
	}
	if kept.Cluster != "" {
		c.Cloud.AddTask(sandbox.Task{InstanceID: id, Service: "api", Address: taskAddress})
		c.Cloud.RegisterAddress(c.Cloud.AddIPTargetGroup("api", 3*chaosDeregistration), taskAddress, 8080)
	}
	return id
}

// withTerminations has two of the groups' instances terminated, both asked for at once.
func (c *chaos) withTerminations() {
	members := slices.DeleteFunc(c.victims(false), func(id string) bool { return c.Cloud.Instance(id).Group == "" })
	c.rolled = []string{members[0], pick(c, members[1:]...)}
	for _, id := range c.rolled {
		c.send(c.Drain(id, "terminate"))
		c.workflows = append(c.workflows, c.ID)
	}

	// No hook or warning is done with while a task that cannot move is left.
	c.goals = slices.Insert(c.goals, 0, func() {
		for _, id := range c.Terms.Forced {
			c.endStandaloneTasks(id)
		}
	})
	c.goals = append(c.goals, func() {
		for _, id := range c.rolled {
			ended := func() bool { return c.Cloud.Instance(id).Ending != "" }
			if !ended() {
				c.insist(c.Drain(id, "terminate"), ended)
			}
		}
	})
}

func (c *chaos) endStandaloneTasks(id string) {
	for _, task := range c.Cloud.Tasks(id) {
		if task.Service == "" {
			c.Cloud.EditTask(task.ARN, func(task *sandbox.Task) { task.Last = "STOPPED" })
		}
	}
}

// replaceForgotten ends the instances that a lost shard had cordoned for a Drain.
// Nothing can find them, and they would keep their pools from ever recovering.
func (c *chaos) replaceForgotten() {
	for _, change := range c.Cloud.Record().Changes {
		id := guarantees.Subject(change)
		cordoned := change.By != "" && (change.Host != nil || change.Target != nil)
		if cordoned && slices.Contains(c.Terms.Forgotten, id) && slices.Contains(c.Terms.Named, id) {
			c.Cloud.Interrupt(id)
		}
	}
}

// withCommandsThatCannotRun has a Drain with commands meet an instance that is stopped, or whose agent does not collect them.
func (c *chaos) withCommandsThatCannotRun() {
	id, stopped := c.Cloud.AddInstance(sandbox.Instance{}), c.oneIn(3)
	c.Log("commands cannot run on", id, "stopped", stopped)
	c.Terms.Commanded = append(c.Terms.Commanded, id)
	c.Cloud.WithholdCommands(id, pick(c, "Pending", "Delayed"))
	if stopped {
		c.Cloud.StopInstance(id)
	}
	c.send(c.Drain(id, "terminate").With("drain", "{commands: [finish-frame]}"))
	operation := c.ID
	// Until it is aborted it holds a slot, which the other goals may need.
	c.goals = slices.Insert(c.goals, 0, func() {
		c.aborting(id)
		if c.Try("", "abort", operation, "--wait").Exit == rig.ExitFailed {
			noteFirst(&c.Terms.AbortEnded, id)
		}
		c.Cloud.DeliverCommands(id)
	})
}

// withOtherAccount has the worker restarted, for a while, with the credentials of an account that is not the one on record.
func (c *chaos) withOtherAccount() {
	c.may("restart the worker in another account", func() {
		c.Eventually("the first use of the account", func() bool { return c.Cloud.Record().Count("ReceiveMessage") > 0 })
		other, err := sandbox.Start(c.Context(), sandbox.Options{Account: "444455556666"})
		require.NoError(c, err)
		defer other.Close()

		c.StopWorker()
		misplaced := *c.Rig
		misplaced.Cloud = other
		misplaced.StartWorker()
		time.Sleep(rig.Window/2 + time.Duration(c.random.Int64N(int64(rig.Window))))
		misplaced.StopWorker()
		c.StartWorker()
		require.Empty(c, guarantees.CheckOtherAccount(other.Record()), "violations")
	})
}

// everyInstance has those that have gone too.
func (c *chaos) everyInstance() (ids []string) {
	for _, change := range c.Cloud.Record().Changes {
		if change.Instance != nil && !slices.Contains(ids, change.Instance.ID) {
			ids = append(ids, change.Instance.ID)
		}
	}
	return ids
}

// isNewTarget reports whether a group may have registered an instance too lately for every read to show. No drain can allow for that.
func (c *chaos) isNewTarget(id string) bool {
	return slices.ContainsFunc(c.Cloud.Record().Changes, func(change sandbox.Change) bool {
		launched := change.Instance != nil && change.Instance.Group != "" && change.Instance.State == "pending"
		return launched && change.Instance.ID == id && time.Since(change.At) < rig.Window
	})
}

// requireNoViolation ends a run that has failed already, since its goals may be out of reach.
func (c *chaos) requireNoViolation() {
	c.Helper()
	require.Empty(c, guarantees.Check(c.Cloud.Record(), c.Terms), "violations")
}

// attend is the operator's round of the drains, to answer those that need a person.
func (c *chaos) attend() {
	c.Helper()
	c.requireNoViolation()
	for _, id := range c.everyInstance() {
		operation := "drain/" + c.Region + "/" + id
		got := c.Try("", "status", operation, "-o", "json")
		if got.Exit != 0 {
			continue // It has no drain.
		}
		status := rig.Decode[core.Status](c, got.Stdout)
		if status.Phase == core.Halted {
			c.answerDrain(id, operation, status)
		}
	}
}

func (c *chaos) answerDrain(id, operation string, halted core.Status) {
	c.Log(operation, "halted:", halted.Reason, halted.Message)
	switch {
	case halted.Reason == core.CommandsRan, halted.Reason == core.Recovering && c.mayStayShort():
		noteFirst(&c.Terms.Recovered, id)
		c.Try("", "override", operation, "--proof", string(core.ProofRecovered), "--reason", "it will do as it is")
	case halted.Reason == core.Recovering:
		// Its pool does recover, and an override would hide a drain that cannot see that.
		c.Try("", "retry", operation)
	case slices.Contains(c.rolled, id):
		if halted.Reason == core.TasksRemain {
			c.endStandaloneTasks(id)
		}
		c.Try("", "retry", operation)
	}
}

func (c *chaos) mayStayShort() bool { return slices.ContainsFunc(c.pools, chaosPool.mayStayShort) }
