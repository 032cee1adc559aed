package decide

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/model"
)

// progress is Met once a service needs nothing more, and otherwise says all that it is waiting for.
func progress(question model.ServiceQuestion, view model.ServiceView, stuck []model.StuckTask, protected map[string]bool) model.Verdict {
	isCurrent := func(t model.Task) bool { return current(t, view.Service) }
	ready, ours := serves(view, isCurrent), count(view.Tasks, isCurrent)
	old := count(view.Tasks, func(t model.Task) bool { return !t.Stopping() && !isCurrent(t) })
	stopping := count(view.Tasks, model.Task.Stopping)
	message := fmt.Sprintf("%s has %d of %d healthy", path.Base(view.Primary().TaskDefinition), ready, view.Desired)
	if whole(view) && ours == len(view.Tasks) && len(stuck) == 0 && (!question.AwaitsScaleIn || ours == view.Desired) {
		return model.Metf("%s, and no old task is left", message)
	}
	reason := model.Deploying
	if ready < view.Desired {
		var why string
		if reason, why = whyShort(view); why != "" {
			message += " (" + why + ")"
		}
	}
	if old > 0 {
		message += "; " + model.Count(old, "old task") + " not told to stop"
	}
	if slices.ContainsFunc(Outstanding(view), func(arn string) bool { return protected[arn] }) {
		reason, message = model.TaskProtected, message+", and task protection is holding some"
	}
	if n := stopping - len(stuck); n > 0 {
		message += fmt.Sprintf("; %d stopping", n)
	}
	if len(stuck) > 0 {
		reason, message = model.TasksStuck, fmt.Sprintf("%s; %d stuck stopping%s", message, len(stuck), capacityHeld(view, stuck))
	}
	return model.Pendingf(reason, "%s", message)
}

// whyShort says why the primary deployment lacks healthy tasks.
func whyShort(view model.ServiceView) (model.Reason, string) {
	ours := slices.DeleteFunc(slices.Clone(view.Tasks), func(t model.Task) bool { return t.Stopping() || !current(t, view.Service) })
	silent := count(ours, func(t model.Task) bool { return t.HostARN != "" && !view.Hosts[t.HostARN].Connected })
	unplaced := count(ours, func(t model.Task) bool { return t.Last == "PROVISIONING" && t.HostARN == "" && !t.Fargate })
	var failure model.Task
	for _, task := range view.Stopped {
		if task.StartedBy == view.Primary().ID && task.Failed && task.Told.After(failure.Told) {
			failure = task
		}
	}
	said, event := model.Clip(model.OneLine(failure.StopReason), 200), cmp.Or(view.Events...)
	switch {
	case silent > 0:
		return model.AgentDisconnected, fmt.Sprintf("%d on hosts whose agents are disconnected", silent)
	case unplaced > 0:
		return model.NoCapacity, fmt.Sprintf("%d pending for want of capacity", unplaced)
	case strings.Contains(event, "unable to place"):
		return model.NoCapacity, "ECS says: " + model.Clip(model.OneLine(event), 300)
	case strings.Contains(said, "CannotPull"):
		return model.ImagePull, "the last to stop: " + said
	case strings.Contains(said, "health check"):
		return model.HealthChecks, "the last to stop: " + said
	case said != "":
		return model.TasksFailing, "the last to stop: " + said
	case view.Unwell > 0:
		return model.HealthChecks, fmt.Sprintf("a load balancer does not find %d of its targets healthy", view.Unwell)
	case slices.ContainsFunc(ours, func(t model.Task) bool { return t.Last == "RUNNING" && !healthy(t, view) }):
		return model.HealthChecks, "some have not passed their health checks"
	}
	return model.Deploying, ""
}

// capacityHeld says where stuck tasks are, and what they keep from others.
func capacityHeld(view model.ServiceView, stuck []model.StuckTask) string {
	hosts, arns := map[string]bool{}, map[string]bool{}
	for _, task := range stuck {
		if arns[task.ARN] = true; task.InstanceID != "" {
			hosts[task.InstanceID] = true
		}
	}
	if len(hosts) == 0 {
		return ""
	}
	cpu, memory := 0, 0
	for _, task := range view.Tasks {
		if arns[task.ARN] {
			cpu, memory = cpu+task.CPU, memory+task.Memory
		}
	}
	return fmt.Sprintf(" on %s, holding %d CPU units and %d MiB", model.Some(slices.Sorted(maps.Keys(hosts))), cpu, memory)
}

// revisionRows count each revision's tasks by their real state, which the service's own counts hide.
func revisionRows(view model.ServiceView, stuck []model.StuckTask) (rows []model.Resource) {
	isStuck, states := map[string]bool{}, map[string]map[string]int{}
	for _, task := range stuck {
		isStuck[task.ARN] = true
	}
	for _, task := range view.Tasks {
		state := "pending"
		switch {
		case isStuck[task.ARN]:
			state = "stuck stopping"
		case task.Stopping():
			state = "stopping"
		case healthy(task, view):
			state = "healthy"
		case task.Last == "RUNNING":
			state = "running, not known to be healthy"
		}
		if states[task.Definition] == nil {
			states[task.Definition] = map[string]int{}
		}
		states[task.Definition][state]++
	}
	for _, definition := range slices.Sorted(maps.Keys(states)) {
		row := model.Resource{Type: "taskDefinition", ID: path.Base(definition), Role: "old"}
		if definition == view.Primary().TaskDefinition {
			row.Role = "current"
		}
		for _, state := range slices.Sorted(maps.Keys(states[definition])) {
			row.Detail = strings.TrimPrefix(fmt.Sprintf("%s; %d %s", row.Detail, states[definition][state], state), "; ")
		}
		rows = append(rows, row)
	}
	return rows
}

func stuckRows(view model.ServiceView, stuck []model.StuckTask) (rows []model.Resource) {
	for _, task := range InHand(stuck) {
		detail := "told to stop at " + task.Since.Format(time.RFC3339) + capacityHeld(view, []model.StuckTask{task})
		rows = append(rows, model.Resource{Type: "task", ID: path.Base(task.ARN), Role: "stuck", Detail: detail})
	}
	return rows
}
