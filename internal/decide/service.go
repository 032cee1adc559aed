package decide

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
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

// AboutService is the question of a spec that knows nothing yet.
func AboutService(spec config.Deploy) model.ServiceQuestion {
	return model.ServiceQuestion{ServiceName: model.ServiceOf(spec), Stuck: spec.WithDefaults().Stuck, AwaitsScaleIn: !spec.Rolls() && !spec.Watch}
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
			stuck = append(stuck, model.StuckTask{ARN: task.ARN, HostRef: hostRef(view, task.HostARN), Since: told, StopTimeout: revision.StopTimeout})
		}
	}
	slices.SortFunc(stuck, func(a, b model.StuckTask) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.ARN, b.ARN)) })
	return stuck
}

func hostRef(view model.ServiceView, arn string) model.HostRef {
	return model.HostRef{InstanceID: view.Hosts[arn].InstanceID, HostARN: arn}
}

// InHand returns the stuck tasks that a survey lists. It takes whole hosts, since a host can go only once all its tasks are known to be stuck.
func InHand(stuck []model.StuckTask) (taken []model.StuckTask) {
	hosts := map[string]bool{}
	for _, first := range stuck {
		switch {
		case len(taken) >= maxInHand:
			return taken
		case first.HostARN == "":
			taken = append(taken, first)
		case !hosts[first.HostARN]:
			hosts[first.HostARN] = true
			taken = append(taken, slices.DeleteFunc(slices.Clone(stuck), func(t model.StuckTask) bool { return t.HostARN != first.HostARN })...)
		}
	}
	return taken
}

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

// Outstanding returns a few old or surplus tasks that ECS has not told to stop, whose protection may explain a wait.
func Outstanding(view model.ServiceView) (arns []string) {
	const perCall = 10
	surplus := count(view.Tasks, func(t model.Task) bool { return !t.Stopping() && current(t, view.Service) }) > view.Desired
	for _, task := range view.Tasks {
		if !task.Stopping() && (surplus || !current(task, view.Service)) && len(arns) < perCall {
			arns = append(arns, task.ARN)
		}
	}
	return arns
}

// SurveyService sums up a view. The question must have that view's FirstSeen.
func SurveyService(question model.ServiceQuestion, view model.ServiceView, protected map[string]bool) model.ServiceSurvey {
	stuck := Stuck(question, view)
	survey := model.ServiceSurvey{
		Service: view.Service, Serving: serving(view.Service), Traces: traces(view),
		Stuck: InHand(stuck), Whole: whole(view), Blind: view.Blind, FirstSeen: question.FirstSeen, At: view.At,
		Progress: progress(question, view, stuck, protected), Resources: slices.Concat(revisionRows(view, stuck), stuckRows(view, stuck)),
	}
	for i, task := range survey.Stuck {
		survey.Stuck[i].Protected = protected[task.ARN]
	}
	for _, arn := range slices.Sorted(maps.Keys(view.Hosts)) {
		if since, silent := question.FirstSeen[arn]; silent {
			host := model.SilentHost{HostRef: hostRef(view, arn), Lost: view.At.Sub(since) >= time.Duration(question.Stuck.AgentTimeout)}
			survey.Silent = append(survey.Silent, host)
			survey.Resources = append(survey.Resources, model.Resource{Type: "instance", ID: host.InstanceID, Role: "disconnected", Detail: "its agent, since " + since.Format(time.RFC3339)})
		}
	}
	return survey
}

var deploymentID = regexp.MustCompile(`ecs-svc/\d+`)

func traces(view model.ServiceView) []string {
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

// serving prefers the deployment that was completed, since the primary may be a bad one under way.
func serving(service model.Service) string {
	if completed, found := service.Find(func(d model.Deployment) bool { return d.State == "COMPLETED" }); found || len(service.Deployments) == 0 {
		return completed.TaskDefinition
	}
	return slices.MaxFunc(service.Deployments, func(a, b model.Deployment) int { return cmp.Compare(a.Running, b.Running) }).TaskDefinition
}

// serves counts the healthy tasks that pass a test. Which task a load balancer finds fault with is not known, so each such target takes one off.
func serves(view model.ServiceView, test func(model.Task) bool) int {
	return max(count(view.Tasks, func(t model.Task) bool { return test(t) && healthy(t, view) })-view.Unwell, 0)
}

func whole(view model.ServiceView) bool {
	primary := view.Primary()
	return primary.ID != "" && (primary.State == "COMPLETED" || primary.State == "") && serves(view, func(t model.Task) bool { return current(t, view.Service) }) >= view.Desired
}

// OnlyStranded reports whether every task left on a draining host is one that its drain may leave behind.
func OnlyStranded(stranded *model.Stranded, host model.ContainerHost, left []model.Task) bool {
	return stranded != nil && host.Status == "DRAINING" && len(left) > 0 && !slices.ContainsFunc(left, func(t model.Task) bool {
		return !t.Stopping() || t.Group != "service:"+stranded.Service.Name || !slices.Contains(stranded.Tasks, t.ARN)
	})
}

// Abandonable proves that a host may go with such tasks on it: none is protected, and their service has its minimum elsewhere.
func Abandonable(s model.Subject, left []model.Task, protected map[string]bool, view model.ServiceView) model.StageResult {
	ready := serves(view, func(model.Task) bool { return true })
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
