package sandbox

import (
	"encoding/json"
	"slices"
	"time"
)

// TaskRun is what only a task from RunTask has.
type TaskRun struct {
	StartedBy string
	// Container is the first that the request overrides, or else the first of its definition. The rest is about that one.
	Container, Image string
	Command          []string
	Environment      map[string]string
	Placement        Placement
	// Began is set once the container has started, and Completed if it has come to its own end, unsignalled.
	Began, Completed bool
	// ExitCode is nil until ECS has one.
	ExitCode *int

	essentialSidecar bool
}

// TaskResult is what a task's container does. The zero result exits 0 after CommandTime.
type TaskResult struct {
	ExitCode int
	Log      []string
	// Hold keeps it running.
	Hold bool
	// Graceful has it exit 0 when it is told to stop, and not 143.
	Graceful bool
	// SidecarsExit has the other containers exit. If one is essential, ECS then stops the task.
	SidecarsExit bool
}

// taskRuns is the state of the tasks that RunTask has started.
type taskRuns struct {
	all, alive []string
	// replies holds what each client token was first sent with, and answered.
	replies   map[string]runRecord
	forgotten map[string]bool
	decide    func(TaskRun) TaskResult
	logs      store[[]string]
}

// OnTask decides what the containers of RunTask's tasks do. It is asked again and again for as long as one runs.
func (c *Cloud) OnTask(decide func(TaskRun) TaskResult) {
	defer c.lock()()
	c.runs.decide = decide
}

// TaskRuns returns every task that RunTask has started as it truly is, oldest first, even if ECS has forgotten it.
func (c *Cloud) TaskRuns() []Task {
	defer c.lock()()
	return c.ecs.tasks.among(c.now, c.runs.all, every)
}

// ForgetTaskRuns has ECS forget those that have stopped, and their client tokens, as it may after an hour.
func (c *Cloud) ForgetTaskRuns() {
	defer c.lock()()
	c.runs.forgotten = map[string]bool{}
	for _, task := range c.ecs.tasks.among(c.now, c.runs.all, every) {
		c.runs.forgotten[task.ARN] = !task.alive()
	}
	for token, record := range c.runs.replies {
		if c.runs.forgotten[record.arn] && c.now.Sub(record.used) >= c.options.TokenTime {
			delete(c.runs.replies, token)
		}
	}
}

// AddTaskDefinitionJSON registers what `aws ecs register-task-definition` takes.
func (c *Cloud) AddTaskDefinitionJSON(text string) (arn string) {
	defer c.lock()()
	var summary definitionJSON
	var fields map[string]json.RawMessage
	valid := json.Unmarshal([]byte(text), &summary) == nil && json.Unmarshal([]byte(text), &fields) == nil
	arn = c.register(must(summary, valid).summary(), fields).ARN
	c.ecs.definitions.backdate(arn)
	return arn
}

// DeregisterTaskDefinition makes a revision INACTIVE, as if it always was. It can still be described.
func (c *Cloud) DeregisterTaskDefinition(name string) {
	defer c.lock()()
	must(c.findDefinition(c.now, name)).fields["status"] = json.RawMessage(`"INACTIVE"`)
}

func (c *Cloud) advanceRuns() {
	c.runs.alive = slices.DeleteFunc(c.runs.alive, func(arn string) bool {
		task, _ := c.ecs.tasks.get(c.now, arn)
		if task.alive() && c.agentOf(task).connected() {
			c.advanceRun(task)
		}
		return !task.alive()
	})
}

func (c *Cloud) advanceRun(task Task) {
	run := *task.Run
	task.Run = &run // The earlier versions of the task keep theirs.
	if !run.Began {
		if task.wanted() && c.now.Sub(task.created) >= c.options.BootTime {
			c.beginRun(task)
		}
		return
	}
	var result TaskResult
	if c.runs.decide != nil {
		result = c.runs.decide(run)
	}
	c.writeLog(task, result.Log)
	switch {
	case run.ExitCode != nil, task.Hold:
	case !task.wanted():
		run.ExitCode = new(result.afterSignal())
		c.putTask(task)
	case result.SidecarsExit && run.essentialSidecar:
		run.ExitCode = new(result.afterSignal())
		c.endTask(task, essentialExited)
	case !result.Hold && c.now.Sub(task.started) >= c.options.CommandTime:
		run.ExitCode, run.Completed = &result.ExitCode, true
		c.endTask(task, essentialExited)
	}
}

var essentialExited = stopCause{"EssentialContainerExited", "Essential container in task exited"}

// signalledExit is the exit code of a process that SIGTERM ended.
const signalledExit = 143

// afterSignal is the container's exit code after SIGTERM.
func (r TaskResult) afterSignal() int {
	if r.Graceful {
		return 0
	}
	return signalledExit
}

func (c *Cloud) beginRun(task Task) {
	if c.ecs.images[task.Run.Image].Unpullable {
		c.endTask(task, stopCause{"TaskFailedToStart", "CannotPullContainerError: failed to resolve " + task.Run.Image + ": not found"})
		return
	}
	task.Last, task.started, task.Run.Began = taskRunning, c.now, true
	c.putTask(task)
}

// knows reports whether ECS still shows a task.
func (c *Cloud) knows(task Task) bool { return !c.runs.forgotten[task.ARN] }

// Age is how long ago the task was created.
func (t Task) Age(at time.Time) time.Duration { return at.Sub(t.created) }
