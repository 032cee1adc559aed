package deploy

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// maxInHand bounds each list of an observation, and so a workflow's history. The rest get their turn as these are cleared.
const maxInHand = 100

// Deployable judges whether Interlock can follow a service at all.
func Deployable(name observed.ServiceName, service observed.Service) core.Verdict {
	switch {
	case service.Name == "":
		return core.Blockedf(core.ServiceNotFound, "there is no active service %s in %s", name, name.Region).WithRemedy("Check the spec's `cluster`, `service` and `region`.")
	case service.Controller != "ECS":
		return core.Blockedf(core.ServiceUnsupported, "%s has the deployment controller %s", name, service.Controller).WithRemedy("Only ECS's own controller has deployments to follow.")
	}
	return core.Metf("%s wants %s", name, core.Count(service.Desired, "task"))
}

// AboutService is the request of a spec that knows nothing yet.
func AboutService(spec config.Deploy) ObserveRequest {
	return ObserveRequest{ServiceName: observed.ServiceOf(spec), Stuck: spec.WithDefaults().Stuck, AwaitsScaleIn: !spec.Rolls() && !spec.Watch}
}

// FirstSeen carries over the times that ECS does not keep, for what is still so, and starts the others now.
func FirstSeen(earlier map[string]time.Time, view observed.ServiceView) map[string]time.Time {
	var silent, undated []string
	for _, arn := range slices.Sorted(maps.Keys(view.Hosts)) {
		if !view.Hosts[arn].Connected {
			silent = append(silent, arn)
		}
	}
	for _, task := range view.Tasks {
		if task.Stopping() && task.StoppingAt.IsZero() {
			undated = append(undated, task.ARN)
		}
	}
	seen := map[string]time.Time{}
	for _, arns := range [][]string{silent, undated} {
		slices.SortStableFunc(arns, func(a, b string) int { return core.TrueFirst(!earlier[a].IsZero(), !earlier[b].IsZero()) })
		for _, arn := range arns[:min(len(arns), maxInHand)] {
			seen[arn] = cmp.Or(earlier[arn], view.At)
		}
	}
	return seen
}

// Stuck returns all the tasks that are, those first that have been the longest. It does not say which are protected.
func Stuck(request ObserveRequest, view observed.ServiceView) (stuck []StuckTask) {
	for _, task := range view.Tasks {
		told := cmp.Or(task.StoppingAt, request.FirstSeen[task.ARN])
		revision, known := view.Revisions[task.Definition]
		timeout, askHost := timeToStop(task, revision, request, view)
		due := told.Add(view.Deregistration + timeout + time.Duration(request.Stuck.Margin))
		if task.Stopping() && known && !told.IsZero() && !view.At.Before(due) {
			stuck = append(stuck, StuckTask{
				ARN: task.ARN, HostRef: hostRef(view, task.HostARN), Since: told, StopTimeout: timeout, Managed: task.Managed, AskHost: askHost,
			})
		}
	}
	slices.SortFunc(stuck, func(a, b StuckTask) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.ARN, b.ARN)) })
	return stuck
}

// unknownStopTimeout is what a working host is taken to give a container, if it cannot be asked.
const unknownStopTimeout = time.Hour

// timeToStop is how long a task's containers may take to stop. With askHost, it holds only if the host has not raised the default.
func timeToStop(task observed.Task, revision observed.Revision, request ObserveRequest, view observed.ServiceView) (timeout time.Duration, askHost bool) {
	host := view.Hosts[task.HostARN]
	byDefault, asked := request.StopTimeouts[host.InstanceID]
	switch {
	case revision.Unstated == 0 || host.InstanceID == "" || task.Managed:
		byDefault = observed.DefaultStopTimeout
	case !asked:
		byDefault, askHost = observed.DefaultStopTimeout, true
	case byDefault == 0 && host.Connected:
		byDefault = unknownStopTimeout
	// A host that answers neither ECS nor SSM is not at work on a graceful stop.
	case byDefault == 0:
		byDefault = observed.DefaultStopTimeout
	}
	return revision.TimeToStop(byDefault), askHost
}

func hostRef(view observed.ServiceView, arn string) HostRef {
	return HostRef{InstanceID: view.Hosts[arn].InstanceID, HostARN: arn}
}

// InHand returns the stuck tasks that an observation lists. It takes whole hosts, since a host can go only once all its tasks are known to be stuck.
func InHand(stuck []StuckTask) (taken []StuckTask) {
	hosts := map[string]bool{}
	for _, first := range stuck {
		switch {
		case len(taken) >= maxInHand:
			return taken
		case first.HostARN == "":
			taken = append(taken, first)
		case !hosts[first.HostARN]:
			hosts[first.HostARN] = true
			taken = append(taken, slices.DeleteFunc(slices.Clone(stuck), func(t StuckTask) bool { return t.HostARN != first.HostARN })...)
		}
	}
	return taken
}

// current reports whether a task belongs to the primary deployment. A forced one has the same task definition as the last.
func current(task observed.Task, service observed.Service) bool {
	_, ofAnother := service.Find(func(d observed.Deployment) bool { return !d.Primary && d.ID == task.StartedBy })
	// ECS drops a deployment while its tasks are still stopping.
	ofDropped := task.Stopping() && task.StartedBy != "" && task.StartedBy != service.Primary().ID
	return !ofAnother && !ofDropped && task.Definition == service.Primary().TaskDefinition
}

// Outstanding returns a few old or surplus tasks that ECS has not told to stop, whose protection may explain a wait.
func Outstanding(view observed.ServiceView) (arns []string) {
	const perCall = 10
	surplus := observed.CountTasks(view.Tasks, func(t observed.Task) bool { return !t.Stopping() && current(t, view.Service) }) > view.Desired
	for _, task := range view.Tasks {
		if !task.Stopping() && (surplus || !current(task, view.Service)) && len(arns) < perCall {
			arns = append(arns, task.ARN)
		}
	}
	return arns
}

// Observe sums up a view. The request must have that view's FirstSeen.
func Observe(request ObserveRequest, view observed.ServiceView, protected map[string]bool) ServiceState {
	stuck := Stuck(request, view)
	state := ServiceState{
		Service: view.Service, Serving: serving(view.Service), Traces: traces(view),
		Stuck: InHand(stuck), Whole: whole(view), PlannedWait: plannedWait(view), Failing: keepsFailing(view, request.FailuresSince),
		Blind: view.Blind, FirstSeen: request.FirstSeen, At: view.At,
		Progress: progress(request, view, stuck, protected), Resources: slices.Concat(revisionRows(view, stuck), stuckRows(view, stuck)),
	}
	for i, task := range state.Stuck {
		state.Stuck[i].Protected = protected[task.ARN]
	}
	for _, arn := range slices.Sorted(maps.Keys(view.Hosts)) {
		if since, silent := request.FirstSeen[arn]; silent {
			host := SilentHost{HostRef: hostRef(view, arn), Lost: view.At.Sub(since) >= time.Duration(request.Stuck.AgentTimeout)}
			host.Managed = slices.ContainsFunc(view.Tasks, func(t observed.Task) bool { return t.HostARN == arn && t.Managed })
			state.Silent = append(state.Silent, host)
			state.Resources = append(state.Resources, core.Resource{Type: "instance", ID: host.InstanceID, Role: "disconnected", Detail: "its agent, since " + since.Format(time.RFC3339)})
		}
	}
	return state
}

var deploymentID = regexp.MustCompile(`ecs-svc/\d+`)

func traces(view observed.ServiceView) []string {
	ids := deploymentID.FindAllString(strings.Join(view.Events, " "), -1)
	for _, deployment := range view.Deployments {
		ids = append(ids, deployment.ID)
	}
	for _, task := range slices.Concat(view.Tasks, view.Stopped) {
		ids = append(ids, task.StartedBy)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// serving returns the task definition that last took over, since the primary deployment may be a bad one under way.
func serving(service observed.Service) string {
	// ECS rolls back only to a deployment that was completed.
	served, found := service.Find(func(d observed.Deployment) bool {
		return d.State == "COMPLETED" || d.Primary && d.State == "IN_PROGRESS" && rollsBack(d)
	})
	if found {
		return served.TaskDefinition
	}
	// Behind a Classic Load Balancer no deployment has a state. ECS keeps the old one's tasks until the new ones work.
	var stateless []observed.Deployment
	for _, d := range service.Deployments {
		if d.State == "" && (d.Running > 0 || service.Desired == 0) {
			stateless = append(stateless, d)
		}
	}
	if len(stateless) == 0 {
		return ""
	}
	return slices.MinFunc(stateless, func(a, b observed.Deployment) int { return a.Created.Compare(b.Created) }).TaskDefinition
}

func whole(view observed.ServiceView) bool {
	primary := view.Primary()
	completed := primary.ID != "" && (primary.State == "COMPLETED" || primary.State == "") && view.Stage == nil
	return completed && observed.ServingTasks(view, func(t observed.Task) bool { return current(t, view.Service) }) >= view.Desired
}
