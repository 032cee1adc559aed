package faults

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// castTask has two versions contend for one ledger as ECS tasks, while ECS forgets those that have stopped.
func (c *chaos) castTask() {
	c.StartWorker()
	service := c.WithTasks(sandbox.Service{Fargate: true})
	runTime := pick(c, 50*time.Millisecond, 500*time.Millisecond)
	// ECS keeps a token for an hour. Here that is a little more than lies between two calls of one attempt.
	c.Cloud.Tune(func(o *sandbox.Options) { o.CommandTime, o.TokenTime = runTime, 2*rig.Window })
	noCapacity := c.Cloud.Inject(sandbox.Fault{Action: "RunTask", Mode: sandbox.FailInside, Rate: 0.25})
	c.goals = append(c.goals, noCapacity.Remove)

	versions := []string{"42", "43"}
	for _, version := range versions {
		spec := service.Version(version, "environment: {STAGE: v"+version+"}", "image: "+pick(c, "app:1", "app:2"))
		id := c.ID
		c.workflows = append(c.workflows, id)
		c.send(spec)
		c.may("apply version "+version+" again", func() { c.send(spec) })
		c.goals = append(c.goals, func() {
			c.ID = id
			c.insist(spec, func() bool { return slices.Contains(c.TaskRuns(), "v"+version) })
		})
	}
	c.goals = append(c.goals, func() { assert.ElementsMatch(c, []string{"v42", "v43"}, c.TaskRuns()) })
	c.may("forget the stopped tasks", func() {
		c.forgotTasks = true
		c.Cloud.ForgetTaskRuns()
	})
	c.withOperators()
	// Nothing else makes calls, and operators could end both versions before the certain fault is due.
	c.Eventually("the first calls", func() bool { return len(c.Cloud.Record().Calls) >= certainWithin })
}

// haltedOverTask reports whether an unknown outcome is that of a task that ran. Only ECS's forgetting excuses that.
func (c *chaos) haltedOverTask(halted core.Status) bool {
	for _, task := range c.Cloud.TaskRuns() {
		if strings.Contains(halted.Message, task.Run.StartedBy) || strings.Contains(halted.Message, path.Base(task.ARN)) {
			assert.True(c, c.forgotTasks && task.Run.Completed, "it halted over a task that ECS has: %s", halted.Message)
			return true
		}
	}
	return false
}
