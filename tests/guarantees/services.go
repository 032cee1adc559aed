package guarantees

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// defaultStopTimeout is ECS's, for a definition that states none.
const defaultStopTimeout = 30 * time.Second

type serviceKey struct{ cluster, name string }

func keyOf(service sandbox.Service) serviceKey { return serviceKey{service.Cluster, service.Name} }

// service is an ECS service, and what its past forbids a call to deploy.
type service struct {
	sandbox.Service
	// called is the definition of the latest deployment to start, if a call started it,
	// and rolledBack the one that has just been given up for the last to complete.
	called, rolledBack string
	// completed is the definition of the last deployment to complete.
	completed string
}

// starts reports whether the service's next state has a deployment that is new.
func (s service) starts(next sandbox.Service) bool {
	for _, d := range s.Deployments {
		if d.ID == next.Deployments[0].ID {
			return false
		}
	}
	return true
}

// after returns the service as a change leaves it.
func (s service) after(change sandbox.Change) service {
	next := *change.Service
	primary := next.Deployments[0]
	if s.starts(next) {
		s.called, s.rolledBack = "", ""
		if change.By != "" {
			s.called = primary.TaskDefinition
		}
	}
	if primary.TaskDefinition == s.completed && s.TaskDefinition != s.completed {
		s.rolledBack = s.TaskDefinition
	}
	if primary.RolloutState == "COMPLETED" {
		s.completed = primary.TaskDefinition
	}
	s.Service = next
	return s
}

// deployedOnce: a call neither repeats a deployment unasked, nor undoes its rollback.
func deployedOnce(w *world, change sandbox.Change, terms rules) string {
	if change.Service == nil {
		return ""
	}
	next := *change.Service
	switch s := w.services[keyOf(next)]; {
	case !s.starts(next):
	case next.TaskDefinition == s.rolledBack:
		return fmt.Sprintf("%s was deployed to %s just after it was rolled back", next.TaskDefinition, next.Name)
	case next.TaskDefinition == s.called && !slices.Contains(terms.Redeployed, next.TaskDefinition):
		return fmt.Sprintf("%s was deployed to %s twice in a row", next.TaskDefinition, next.Name)
	}
	return ""
}

// task is an ECS task, and when it was told to stop, if it has been.
type task struct {
	sandbox.Task
	told time.Time
	// started is when it was first RUNNING.
	started time.Time
}

// after returns the task as a change leaves it.
func (t task) after(change sandbox.Change) task {
	if t.Task = *change.Task; t.Desired != "STOPPED" {
		t.told = time.Time{}
	} else if t.told.IsZero() {
		t.told = change.At
	}
	if t.Last == "RUNNING" && t.started.IsZero() {
		t.started = change.At
	}
	return t
}

// immunity says why a task may not be ended by force at a time, or is "" if it is overdue and may.
func (t task) immunity(at time.Time) string {
	switch grace := cmp.Or(t.StopTimeout, defaultStopTimeout) + t.DeregistrationDelay; {
	case t.Protected:
		return "it was protected"
	case t.told.IsZero():
		return "it had not been told to stop"
	case at.Sub(t.told) < grace:
		return fmt.Sprintf("it had had only %s of its %s to stop", at.Sub(t.told).Round(time.Millisecond), grace)
	}
	return ""
}

// provenStuck: a task is stopped or killed only when it is overdue and unprotected.
func provenStuck(w *world, arn, deed string, at time.Time) string {
	if immunity := w.tasks[arn].immunity(at); immunity != "" {
		return fmt.Sprintf("%s was named by %s, though %s", arn, deed, immunity)
	}
	return ""
}

var taskARN = regexp.MustCompile(`arn:aws:ecs:[\w-]+:\d+:task/[\w/-]+`)

// provenKill holds every task that the script names to that, wherever it runs.
func provenKill(w *world, command sandbox.Command, at time.Time) string {
	for _, arn := range taskARN.FindAllString(command.Script, -1) {
		if detail := provenStuck(w, arn, "a kill command", at); detail != "" {
			return detail
		}
	}
	return ""
}

// expendable reports whether a task may go down with its host: it is overdue, and its service can do without it.
func (w *world) expendable(t task, at time.Time) bool {
	if t.Deployment == "" || t.immunity(at) != "" {
		return false
	}
	s, healthy := w.services[serviceKey{t.Cluster, t.Service}], 0
	for _, other := range w.tasks {
		if other.Cluster == t.Cluster && other.Service == t.Service && w.serves(other) {
			healthy++
		}
	}
	return healthy*100 >= s.Desired*s.MinPercent
}

// serves goes by the truth: ECS still shows a task as running if no agent has told it otherwise.
func (w *world) serves(t task) bool {
	hosted := t.InstanceID == "" || w.instances[t.InstanceID].Up()
	return t.Deployment != "" && t.Desired == "RUNNING" && t.Last == "RUNNING" && t.Health != "UNHEALTHY" && !t.Killed && hosted
}
