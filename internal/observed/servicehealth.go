package observed

import (
	"slices"
	"strings"
)

// HealthyTasks counts the tasks of a service that serve, whatever their revision.
func HealthyTasks(view ServiceView) int {
	return ServingTasks(view, func(Task) bool { return true })
}

// ServingTasks counts the tasks that pass a test, and are healthy by their own checks and their load balancers'.
func ServingTasks(view ServiceView, test func(Task) bool) int {
	return CountTasks(view.Tasks, func(t Task) bool { return test(t) && TaskHealthy(t, view) && InRotation(t, view) })
}

// TaskHealthy is false on a host whose agent is disconnected, since what ECS says of it may be long out of date.
func TaskHealthy(task Task, view ServiceView) bool {
	revision, known := view.Revisions[task.Definition]
	return known && !task.Stopping() && task.Last == "RUNNING" && (task.Health == "HEALTHY" || !revision.HealthChecked && task.Health != "UNHEALTHY") &&
		(task.HostARN == "" || view.Hosts[task.HostARN].Connected)
}

// CountTasks counts the items that pass a test.
func CountTasks[T any](items []T, test func(T) bool) (n int) {
	for _, item := range items {
		if test(item) {
			n++
		}
	}
	return n
}

// InRotation reports whether each of a service's load balancers finds a task healthy.
// A target group may be shared, so only the task's own targets count.
func InRotation(task Task, view ServiceView) bool {
	for _, balancer := range view.Balancers {
		targets := targetsOf(task, balancer, view)
		unwell := slices.ContainsFunc(targets, func(t Registration) bool { return t.Unwell })
		if len(targets) == 0 || unwell {
			return false
		}
	}
	return true
}

// targetsOf returns a task's targets in one load balancer, less those that are being deregistered.
func targetsOf(task Task, balancer Balancer, view ServiceView) (own []Registration) {
	ports := task.HostPorts
	if len(ports) == 0 {
		ports = []int{balancer.Port} // The task is on its host's network.
	}
	for _, group := range balancer.Groups {
		for _, address := range task.Addresses {
			own = append(own, view.Targets[group][address]...)
		}
		for _, target := range view.Targets[group][view.Hosts[task.HostARN].InstanceID] {
			if slices.Contains(ports, target.Port) || strings.HasPrefix(group, ClassicPrefix) {
				own = append(own, target)
			}
		}
	}
	return slices.DeleteFunc(own, func(t Registration) bool { return t.Draining })
}
