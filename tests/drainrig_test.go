package tests

import (
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

const ecsCluster, group = "prod", "workers"

// listening has the worker read the sandbox's queue and look in its ECS cluster. It starts the worker anew.
func (r *rig) listening() *rig {
	r.stopWorker()
	r.cloud.AddCluster(ecsCluster)
	r.cloud.Tune(func(o *sandbox.Options) { o.StopTime, o.MaxVisibility = 50*time.Millisecond, time.Second })
	r.settings.Interruptions.Queue, r.settings.ECS.Clusters = r.cloud.QueueURL(), []string{ecsCluster}
	r.startWorker()
	return r
}

// managed adds an instance that is ours by its tag, and makes its drain the rig's operation.
func (r *rig) managed(instance sandbox.Instance) string {
	if instance.Tags == nil {
		instance.Tags = sandbox.Tags{}
	}
	instance.Tags["interlock:managed"] = "true"
	return r.about(r.cloud.AddInstance(instance))
}

// about makes an instance's drain the rig's operation.
func (r *rig) about(id string) string {
	r.id = "drain/" + r.region + "/" + id
	return id
}

// host makes an instance an ECS host, with one task of a service unless others are given.
func (r *rig) host(id string, tasks ...sandbox.Task) (arns []string) {
	r.cloud.AddHost(ecsCluster, id)
	if len(tasks) == 0 {
		tasks = []sandbox.Task{{Service: "web"}}
	}
	for _, task := range tasks {
		task.InstanceID = id
		arns = append(arns, r.cloud.AddTask(task))
	}
	return arns
}

// drain is a Drain spec, and makes its operation the rig's.
func (r *rig) drain(id, then string) spec {
	r.terms.Named = append(r.terms.Named, r.about(id))
	return spec{"kind": "Drain", "region": r.region, "instanceId": id, "then": then}
}

// warn sends spot warnings that have some time left.
func (r *rig) warn(left time.Duration, ids ...string) {
	bodies := make([]string, len(ids))
	for i, id := range ids {
		bodies[i] = sandbox.SpotWarning(r.region, id, time.Now().Add(left-2*time.Minute))
	}
	r.terms.Forced = append(r.terms.Forced, ids...)
	r.cloud.Enqueue(bodies...)
}

// scaleIn has Auto Scaling begin to terminate an instance, and returns the messages that it would send.
func (r *rig) scaleIn(id string) []string {
	r.terms.Forced = append(r.terms.Forced, id)
	return r.cloud.ScaleIn(r.region, id)
}

// awaitDrain is await for a drain that may not be on record yet.
func (r *rig) awaitDrain(id string, phase model.Phase, reason model.Reason) (status model.Status) {
	r.Helper()
	r.about(id)
	r.eventually(fmt.Sprint(id, " to be ", phase, " ", reason), func() bool {
		got := r.try("", "status", r.id, "-o", "json")
		if got.exit == 0 {
			status = decode[model.Status](r, got.stdout)
		}
		return status.Phase == phase && status.Reason == reason
	})
	return status
}

func (r *rig) awaitMessage(part string) {
	r.Helper()
	r.eventually(part, func() bool { return strings.Contains(r.status().Message, part) })
}

func (r *rig) awaitEmptyQueue() {
	r.Helper()
	r.eventually("the queue to be empty", func() bool { return r.cloud.QueueDepth() == 0 })
}

func (r *rig) awaitHost(id, status string) {
	r.Helper()
	r.eventually(id+" to be "+status, func() bool { return r.cloud.Host(id).Status == status })
}

// hasRow reports whether the rig's operation is a workflow of its own, as the Web UI lists.
func (r *rig) hasRow() bool {
	_, err := temporal.DescribeWorkflowExecution(r.Context(), r.id, "")
	return err == nil
}

// awaitHook waits for the one lifecycle action to end, and requires that it was completed.
func (r *rig) awaitHook() {
	r.Helper()
	r.eventually("the hook to end", func() bool { return r.cloud.Actions()[0].Result != "" })
	assert.Equal(r, "CONTINUE", r.cloud.Actions()[0].Result)
}

// interruptInPlainSight has EC2 show an instance's end no later than ECS shows its tasks', which tells a loss from a move.
func (r *rig) interruptInPlainSight(id string) {
	r.cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	r.cloud.Interrupt(id)
}
