package rig

import (
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// Where the rig's instances go unless a test says otherwise.
const (
	ECSCluster = "prod"
	Group      = "workers"
)

// Listening has the worker read the sandbox's queue and look in its ECS cluster. It starts the worker anew.
func (r *Rig) Listening() *Rig {
	r.StopWorker()
	r.Cloud.AddCluster(ECSCluster)
	r.Cloud.Tune(func(o *sandbox.Options) { o.StopTime, o.MaxVisibility = 50*time.Millisecond, time.Second })
	r.Settings.Interruptions.Queue, r.Settings.ECS.Clusters = r.Cloud.QueueURL(), []string{ECSCluster}
	r.StartWorker()
	return r
}

// Managed adds an instance that is ours by its tag, and makes its drain the rig's operation.
func (r *Rig) Managed(instance sandbox.Instance) string {
	if instance.Tags == nil {
		instance.Tags = sandbox.Tags{}
	}
	instance.Tags["interlock:managed"] = "true"
	return r.About(r.Cloud.AddInstance(instance))
}

// About makes an instance's drain the rig's operation.
func (r *Rig) About(id string) string {
	r.ID = "drain/" + r.Region + "/" + id
	return id
}

// Host makes an instance an ECS host, with one task of a service unless others are given.
func (r *Rig) Host(id string, tasks ...sandbox.Task) (arns []string) {
	r.Cloud.AddHost(ECSCluster, id)
	if len(tasks) == 0 {
		tasks = []sandbox.Task{{Service: "web"}}
	}
	for _, task := range tasks {
		task.InstanceID = id
		arns = append(arns, r.Cloud.AddTask(task))
	}
	return arns
}

// Drain is a Drain spec, and makes its operation the rig's.
func (r *Rig) Drain(id, then string) Spec {
	r.Terms.Named = append(r.Terms.Named, r.About(id))
	return Spec{"kind": "Drain", "region": r.Region, "instanceId": id, "then": then}
}

// Warn sends spot warnings that have some time left.
func (r *Rig) Warn(left time.Duration, ids ...string) {
	bodies := make([]string, len(ids))
	for i, id := range ids {
		bodies[i] = sandbox.SpotWarning(r.Region, id, time.Now().Add(left-2*time.Minute))
	}
	r.Terms.Forced = append(r.Terms.Forced, ids...)
	r.Cloud.Enqueue(bodies...)
}

// ScaleIn has Auto Scaling begin to terminate an instance, and returns the messages that it would send.
func (r *Rig) ScaleIn(id string) []string {
	r.Terms.Forced = append(r.Terms.Forced, id)
	return r.Cloud.ScaleIn(r.Region, id)
}

// AwaitDrain is await for a drain that may not be on record yet.
func (r *Rig) AwaitDrain(id string, phase core.Phase, reason core.Reason) (status core.Status) {
	r.Helper()
	r.About(id)
	r.Eventually(fmt.Sprint(id, " to be ", phase, " ", reason), func() bool {
		got := r.Try("", "status", r.ID, "-o", "json")
		if got.Exit == 0 {
			status = Decode[core.Status](r, got.Stdout)
		}
		return status.Phase == phase && status.Reason == reason
	})
	return status
}

// AwaitMessage waits until the operation's message has some text.
func (r *Rig) AwaitMessage(part string) {
	r.Helper()
	r.Eventually(part, func() bool { return strings.Contains(r.Status().Message, part) })
}

// AwaitEmptyQueue waits until the worker has taken every message.
func (r *Rig) AwaitEmptyQueue() {
	r.Helper()
	r.Eventually("the queue to be empty", func() bool { return r.Cloud.QueueDepth() == 0 })
}

// AwaitHost waits until an instance's ECS host has a status.
func (r *Rig) AwaitHost(id, status string) {
	r.Helper()
	r.Eventually(id+" to be "+status, func() bool { return r.Cloud.Host(id).Status == status })
}

// HasRow reports whether the rig's operation is a workflow of its own, as the Web UI lists.
func (r *Rig) HasRow() bool {
	_, err := Temporal.DescribeWorkflowExecution(r.Context(), r.ID, "")
	return err == nil
}

// AwaitHook waits for the one lifecycle action to end, and requires that it was completed.
func (r *Rig) AwaitHook() {
	r.Helper()
	r.Eventually("the hook to end", func() bool { return r.Cloud.Actions()[0].Result != "" })
	assert.Equal(r, "CONTINUE", r.Cloud.Actions()[0].Result)
}

// InterruptInPlainSight has EC2 show an instance's end no later than ECS shows its tasks', which tells a loss from a move.
func (r *Rig) InterruptInPlainSight(id string) {
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	r.Cloud.Interrupt(id)
}

// ShortHook runs out unless it gets its heartbeats, with room for a busy machine.
const ShortHook = 9 * time.Second

// AwaitHeartbeats waits until the first lifecycle hook has had more heartbeats, and is still open.
func (r *Rig) AwaitHeartbeats(more int) {
	r.Helper()
	want := r.Cloud.Actions()[0].Heartbeats + more
	r.Eventually("heartbeats", func() bool { return r.Cloud.Actions()[0].Heartbeats >= want || r.Cloud.Actions()[0].Result != "" })
	require.Empty(r, r.Cloud.Actions()[0].Result)
}
