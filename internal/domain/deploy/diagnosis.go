package deploy

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// progress is Met once a service needs nothing more, and otherwise says all that it is waiting for.
func progress(request ObserveRequest, view observed.ServiceView, stuck []StuckTask, protected map[string]bool) core.Verdict {
	isCurrent := func(t observed.Task) bool { return current(t, view.Service) }
	ready, ours := observed.ServingTasks(view, isCurrent), observed.CountTasks(view.Tasks, isCurrent)
	old := observed.CountTasks(view.Tasks, func(t observed.Task) bool { return !t.Stopping() && !isCurrent(t) })
	stopping := observed.CountTasks(view.Tasks, observed.Task.Stopping)
	message := fmt.Sprintf("%s has %d of %d healthy", path.Base(view.Primary().TaskDefinition), ready, view.Desired)
	if whole(view) && ours == len(view.Tasks) && len(stuck) == 0 && (!request.AwaitsScaleIn || ours == view.Desired) {
		return core.Metf("%s, and no old task is left", message)
	}
	reason := core.Deploying
	if ready < view.Desired {
		var why string
		if reason, why = whyShort(view); why != "" {
			message += " (" + why + ")"
		}
	}
	if view.Stage != nil {
		message += "; " + describeStage(*view.Stage)
	}
	if old > 0 {
		message += "; " + core.Count(old, "old task") + " not told to stop"
	}
	if slices.ContainsFunc(Outstanding(view), func(arn string) bool { return protected[arn] }) {
		reason, message = core.TaskProtected, message+", and task protection is holding some"
	}
	if n := stopping - len(stuck); n > 0 {
		message += fmt.Sprintf("; %d stopping", n)
	}
	if len(stuck) > 0 {
		reason, message = core.TasksStuck, fmt.Sprintf("%s; %d stuck stopping%s", message, len(stuck), capacityHeld(view, stuck))
	}
	return core.Pendingf(reason, "%s", message)
}

// whyShort says why the primary deployment lacks healthy tasks.
func whyShort(view observed.ServiceView) (core.Reason, string) {
	ours := slices.DeleteFunc(slices.Clone(view.Tasks), func(t observed.Task) bool { return t.Stopping() || !current(t, view.Service) })
	silent := observed.CountTasks(ours, func(t observed.Task) bool { return t.HostARN != "" && !view.Hosts[t.HostARN].Connected })
	unplaced := observed.CountTasks(ours, func(t observed.Task) bool { return t.Last == "PROVISIONING" && t.HostARN == "" && !t.Fargate })
	outOfRotation := observed.CountTasks(ours, func(t observed.Task) bool { return t.Last == "RUNNING" && !observed.InRotation(t, view) })
	failed, event := failedSince(view, time.Time{}), cmp.Or(view.Events...)
	switch {
	case silent > 0:
		return core.AgentDisconnected, fmt.Sprintf("%d on hosts whose agents are disconnected", silent)
	case unplaced > 0:
		return core.NoCapacity, fmt.Sprintf("%d pending for want of capacity", unplaced)
	case strings.Contains(event, "unable to place"):
		return core.NoCapacity, "ECS says: " + core.Clip(core.OneLine(event), 300)
	case len(failed) > 0:
		return whyStopped(failed[0])
	case outOfRotation > 0:
		return core.HealthChecks, fmt.Sprintf("a load balancer does not find %d of them healthy", outOfRotation)
	case slices.ContainsFunc(ours, func(t observed.Task) bool { return t.Last == "RUNNING" && !observed.TaskHealthy(t, view) }):
		return core.HealthChecks, "some have not passed their health checks"
	}
	return core.Deploying, ""
}

// capacityHeld says where stuck tasks are, and what they keep from others.
func capacityHeld(view observed.ServiceView, stuck []StuckTask) string {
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
	return fmt.Sprintf(" on %s, holding %d CPU units and %d MiB", core.Some(slices.Sorted(maps.Keys(hosts))), cpu, memory)
}

// revisionRows count each revision's tasks by their real state, which the service's own counts hide.
func revisionRows(view observed.ServiceView, stuck []StuckTask) (rows []core.Resource) {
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
		case observed.TaskHealthy(task, view) && observed.InRotation(task, view):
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
		row := core.Resource{Type: "taskDefinition", ID: path.Base(definition), Role: "old"}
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

func stuckRows(view observed.ServiceView, stuck []StuckTask) (rows []core.Resource) {
	for _, task := range InHand(stuck) {
		detail := "told to stop at " + task.Since.Format(time.RFC3339) + capacityHeld(view, []StuckTask{task})
		rows = append(rows, core.Resource{Type: "task", ID: path.Base(task.ARN), Role: "stuck", Detail: detail})
	}
	return rows
}
