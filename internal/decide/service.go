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

// maxInHand bounds each list of a survey, and so a workflow's history. The rest get their turn as these are cleared.
const maxInHand = 100

// Deployable judges whether Interlock can follow a service at all.
func Deployable(name model.ServiceName, service model.Service) model.Verdict {
	switch {
	case service.Name == "":
		return model.Blockedf(model.ServiceNotFound, "there is no active service %s in %s", name, name.Region).WithRemedy("Check the spec's `cluster`, `service` and `region`.")
	case service.Controller != "ECS":
		return model.Blockedf(model.ServiceUnsupported, "%s has the deployment controller %s", name, service.Controller).WithRemedy("Only ECS's own controller has deployments to follow.")
	}
	return model.Metf("%s wants %s", name, model.Count(service.Desired, "task"))
}

// FirstSeen carries over the times that ECS does not keep, for what is still so, and starts the others now.
func FirstSeen(earlier map[string]time.Time, view model.ServiceView) map[string]time.Time {
	var silent, undated []string
	for _, arn := range slices.Sorted(maps.Keys(view.Hosts)) {
		if !view.Hosts[arn].Connected {
			silent = append(silent, arn)
		}
	}
	for _, task := range view.Tasks {
		if task.Stopping() && task.Told.IsZero() {
			undated = append(undated, task.ARN)
		}
	}
	seen := map[string]time.Time{}
	for _, arns := range [][]string{silent, undated} {
		slices.SortStableFunc(arns, func(a, b string) int { return trueFirst(!earlier[a].IsZero(), !earlier[b].IsZero()) })
		for _, arn := range arns[:min(len(arns), maxInHand)] {
			seen[arn] = cmp.Or(earlier[arn], view.At)
		}
	}
	return seen
}

// Stuck returns all the tasks that are, those first that have been the longest. It does not say which are protected.
func Stuck(question model.ServiceQuestion, view model.ServiceView) (stuck []model.StuckTask) {
	for _, task := range view.Tasks {
		told := cmp.Or(task.Told, question.FirstSeen[task.ARN])
		revision, known := view.Revisions[task.Definition]
		if task.Stopping() && known && !told.IsZero() && view.At.Sub(told) >= view.Deregistration+revision.StopTimeout+time.Duration(question.Stuck.Margin) {
			stuck = append(stuck, model.StuckTask{ARN: task.ARN, HostRef: hostRef(view.Hosts[task.HostARN]), Since: told, StopTimeout: revision.StopTimeout})
		}
	}
	slices.SortFunc(stuck, func(a, b model.StuckTask) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.ARN, b.ARN)) })
	return stuck
}

func hostRef(host model.ContainerHost) model.HostRef {
	return model.HostRef{InstanceID: host.InstanceID, HostARN: host.ARN}
}

// InHand returns the stuck tasks that a survey lists.
func InHand(stuck []model.StuckTask) []model.StuckTask { return stuck[:min(len(stuck), maxInHand)] }

// current reports whether a task belongs to the primary deployment. A forced one has the same task definition as the last.
func current(task model.Task, service model.Service) bool {
	_, ofAnother := service.Find(func(d model.Deployment) bool { return !d.Primary && d.ID == task.StartedBy })
	return !ofAnother && task.Definition == service.Primary().TaskDefinition
}

// healthy is false on a host whose agent is disconnected, since what ECS says of it may be long out of date.
func healthy(task model.Task, view model.ServiceView) bool {
	revision, known := view.Revisions[task.Definition]
	return known && !task.Stopping() && task.Last == "RUNNING" && (task.Health == "HEALTHY" || !revision.HealthChecked && task.Health != "UNHEALTHY") &&
		(task.HostARN == "" || view.Hosts[task.HostARN].Connected)
}

func count[T any](items []T, test func(T) bool) (n int) {
	for _, item := range items {
		if test(item) {
			n++
		}
	}
	return n
}

// Outstanding returns a few old tasks that ECS has not told to stop, whose protection may explain a wait.
func Outstanding(view model.ServiceView) (arns []string) {
	const perCall = 10
	for _, task := range view.Tasks {
		if !task.Stopping() && !current(task, view.Service) && len(arns) < perCall {
			arns = append(arns, task.ARN)
		}
	}
	return arns
}

// SurveyService sums up a view. The question must have that view's FirstSeen.
func SurveyService(question model.ServiceQuestion, view model.ServiceView, protected map[string]bool) model.ServiceSurvey {
	stuck := Stuck(question, view)
	survey := model.ServiceSurvey{
		Service: view.Service, Serving: serving(view.Service), Stuck: slices.Clone(InHand(stuck)), Blind: view.Blind, FirstSeen: question.FirstSeen, At: view.At,
		Progress: progress(view, stuck, protected), Resources: slices.Concat(revisionRows(view, stuck), stuckRows(view, stuck)),
	}
	for i, task := range survey.Stuck {
		survey.Stuck[i].Protected = protected[task.ARN]
	}
	for _, arn := range slices.Sorted(maps.Keys(view.Hosts)) {
		if since, silent := question.FirstSeen[arn]; silent {
			host := model.SilentHost{HostRef: hostRef(view.Hosts[arn]), Lost: view.At.Sub(since) >= time.Duration(question.Stuck.AgentTimeout)}
			survey.Silent = append(survey.Silent, host)
			survey.Resources = append(survey.Resources, model.Resource{Type: "instance", ID: host.InstanceID, Role: "disconnected", Detail: "its agent, since " + since.Format(time.RFC3339)})
		}
	}
	return survey
}

// serving prefers the deployment that was completed, since the primary may be a bad one under way.
func serving(service model.Service) string {
	if completed, found := service.Find(func(d model.Deployment) bool { return d.State == "COMPLETED" }); found || len(service.Deployments) == 0 {
		return completed.TaskDefinition
	}
	return slices.MaxFunc(service.Deployments, func(a, b model.Deployment) int { return cmp.Compare(a.Running, b.Running) }).TaskDefinition
}

func progress(view model.ServiceView, stuck []model.StuckTask, protected map[string]bool) model.Verdict {
	primary := view.Primary()
	ready := count(view.Tasks, func(t model.Task) bool { return current(t, view.Service) && healthy(t, view) })
	old := count(view.Tasks, func(t model.Task) bool { return !t.Stopping() && !current(t, view.Service) })
	stopping := count(view.Tasks, model.Task.Stopping)
	message := fmt.Sprintf("%s has %d of %d healthy", path.Base(primary.TaskDefinition), ready, view.Desired)
	if settled := primary.State == "COMPLETED" || primary.State == ""; primary.ID != "" && settled && ready >= view.Desired && old+stopping == 0 {
		return model.Metf("%s, and no other task is left", message)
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

// OnlyStranded reports whether every task left on a draining host is one that its drain may leave behind.
func OnlyStranded(stranded *model.Stranded, host model.ContainerHost, left []model.Task) bool {
	return stranded != nil && host.Status == "DRAINING" && len(left) > 0 && !slices.ContainsFunc(left, func(t model.Task) bool {
		return !t.Stopping() || t.Group != "service:"+stranded.Service.Name || !slices.Contains(stranded.Tasks, t.ARN)
	})
}

// Abandonable proves that a host may go with such tasks on it: none is protected, and their service has its minimum elsewhere.
func Abandonable(s model.Subject, left []model.Task, protected map[string]bool, view model.ServiceView) model.StageResult {
	ready := count(view.Tasks, func(t model.Task) bool { return healthy(t, view) })
	least := (view.Desired*view.MinPercent + 99) / 100
	switch i := slices.IndexFunc(left, func(t model.Task) bool { return protected[t.ARN] }); {
	case i >= 0:
		return tasksRemain("%s still has the protected task %s", s.InstanceID, path.Base(left[i].ARN))
	case view.Name == "":
		return tasksRemain("ECS does not show the service of the tasks on %s", s.InstanceID)
	case ready < least:
		return model.StageResult{Verdict: model.Pendingf(model.BelowMinimum, "%s stays while %s has %s, and its minimum is %d", s.InstanceID, view.Name, model.Count(ready, "healthy task"), least).
			WithRemedy("Give the cluster another host, or allow a gentler rung.", model.ProofTasksStopped)}
	}
	return proof(model.ProofTasksStopped, fmt.Sprintf("it is DRAINING, with only %s of %s left, which has %d healthy against a minimum of %d", model.Count(len(left), "stuck task"), view.Name, ready, least))
}
