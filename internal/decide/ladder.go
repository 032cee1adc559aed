package decide

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// Allowed returns the rungs that a spec, or the tag of a service that it watches, permits.
func Allowed(spec config.Deploy, service model.Service) ([]config.Rung, model.Verdict) {
	switch {
	case len(spec.Stuck.Allow) > 0:
		return spec.Stuck.Allow, model.Metf("")
	case !spec.Watch || service.Allow == nil:
		return []config.Rung{config.RungStopTask}, model.Metf("")
	}
	// A tag cannot hold a comma, so anything but a letter parts the rungs.
	var rungs []config.Rung
	for _, word := range strings.FieldsFunc(*service.Allow, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if !slices.Contains(config.Ladder(), config.Rung(word)) {
			return nil, model.Blockedf(model.InvalidTag, "the tag %s of %s has %.40q, which is none of %v", model.TagStuckAllow, service.Name, word, config.Ladder()).WithRemedy("Mend the tag.")
		}
		rungs = append(rungs, config.Rung(word))
	}
	return rungs, model.Metf("")
}

// rungsFor is the ladder, of which Fargate has only the first rung.
func rungsFor(task model.StuckTask) []config.Rung {
	if task.InstanceID == "" {
		return config.Ladder()[:1]
	}
	return config.Ladder()
}

// HostWish is a host that should be drained. With tasks to strand, it should be replaced as well.
type HostWish struct {
	model.HostRef
	Tasks []string
}

// Escalation is what to do next about a service's stuck tasks and lost hosts.
type Escalation struct {
	// Rung, if set, is due now for Tasks.
	Rung  config.Rung
	Tasks []model.StuckTask
	Hosts []HostWish
	// Wake is when the next rung that is being given time has had it.
	Wake time.Time
	// Verdict is Blocked if nothing more may be tried.
	Verdict model.Verdict
}

// Escalate gives each stuck task the gentlest allowed rung that it has not had.
func Escalate(operationID string, survey model.ServiceSurvey, efforts []model.Effort, allowed []config.Rung, now time.Time) (next Escalation) {
	if next.Verdict = model.Metf(""); survey.Blind {
		if slices.ContainsFunc(survey.Silent, func(h model.SilentHost) bool { return h.Lost }) {
			next.Verdict = model.Blockedf(model.AgentsDisconnected, "every agent of the cluster is disconnected, so the fault is unlikely to be a host's; %s", survey.Progress.Message).
				WithRemedy("Look at the hosts' way to ECS, and at their instance role.")
		}
		return next
	}
	due := map[config.Rung][]model.StuckTask{}
	var exhausted []model.StuckTask
	for _, task := range survey.Stuck {
		effort := EffortOn(efforts, task.ARN)
		untried := slices.DeleteFunc(rungsFor(task), func(r config.Rung) bool { return !slices.Contains(allowed, r) || slices.Contains(effort.Tried, r) })
		switch {
		// ECS is about to show the tasks of a host that is deregistered as stopped.
		case task.HostARN != "" && task.InstanceID == "":
		case now.Before(effort.Until):
			next.Wake = model.Earliest(next.Wake, effort.Until)
		case task.Protected || len(untried) == 0:
			exhausted = append(exhausted, task)
		default:
			due[untried[0]] = append(due[untried[0]], task)
		}
	}
	for _, rung := range config.Ladder() {
		if rung != config.RungReplaceInstance && next.Rung == "" && len(due[rung]) > 0 {
			next.Rung, next.Tasks = rung, due[rung]
		}
	}
	// One host at a time, so that a failure on the next does not restart it again.
	if next.Rung == config.RungRestartAgent {
		host := next.Tasks[0].HostRef
		next.Tasks = slices.DeleteFunc(next.Tasks, func(t model.StuckTask) bool { return t.HostRef != host })
	}
	next.Hosts = hostWishes(due[config.RungReplaceInstance], survey.Silent)
	if len(exhausted) > 0 && len(exhausted) == len(survey.Stuck) {
		next.Verdict = outOfRungs(operationID, survey, exhausted, allowed)
	}
	return next
}

// EffortOn returns what has been tried on a task.
func EffortOn(efforts []model.Effort, taskARN string) model.Effort {
	if i := slices.IndexFunc(efforts, func(e model.Effort) bool { return e.Task == taskARN }); i >= 0 {
		return efforts[i]
	}
	return model.Effort{Task: taskARN}
}

func hostWishes(stranded []model.StuckTask, silent []model.SilentHost) (wishes []HostWish) {
	wish := func(host model.HostRef) *HostWish {
		if i := slices.IndexFunc(wishes, func(w HostWish) bool { return w.HostRef == host }); i >= 0 {
			return &wishes[i]
		}
		wishes = append(wishes, HostWish{HostRef: host})
		return &wishes[len(wishes)-1]
	}
	for _, task := range stranded {
		w := wish(task.HostRef)
		w.Tasks = append(w.Tasks, task.ARN)
	}
	for _, host := range silent {
		if host.Lost {
			wish(host.HostRef)
		}
	}
	return wishes
}

func outOfRungs(operationID string, survey model.ServiceSurvey, tasks []model.StuckTask, allowed []config.Rung) model.Verdict {
	verdict := survey.Progress
	verdict.State = model.Blocked
	i := slices.IndexFunc(tasks, func(t model.StuckTask) bool { return !t.Protected })
	if i < 0 {
		verdict.Reason, verdict.Message = model.TaskProtected, verdict.Message+"; they are protected, so they are left alone"
		return verdict.WithRemedy("End their protection, or wait until it runs out.")
	}
	forbidden := slices.DeleteFunc(rungsFor(tasks[i]), func(r config.Rung) bool { return slices.Contains(allowed, r) })
	if len(forbidden) == 0 {
		return verdict.WithRemedy("No rung is left that applies to them. Take it up with AWS.")
	}
	does := map[config.Rung]string{
		config.RungStopTask:        "ask ECS again to stop them",
		config.RungKillContainers:  "stop, and then kill, just their containers through SSM",
		config.RungRestartAgent:    "restart their hosts' ECS agents through SSM",
		config.RungReplaceInstance: "drain and terminate their hosts",
	}
	return verdict.WithRemedy(fmt.Sprintf("What is allowed has not cleared them. To %s: `interlock retry %s --allow %s`.", does[forbidden[0]], operationID, forbidden[0]))
}

// Clearable proves of some tasks that a rung may be used on them, and returns those for which that still holds.
func Clearable(order model.RungOrder, view model.ServiceView, protected map[string]bool) ([]model.StuckTask, []model.Evidence, error) {
	tasks := slices.DeleteFunc(Stuck(order.ServiceQuestion, view), func(t model.StuckTask) bool {
		isProtected, answered := protected[t.ARN]
		return !slices.Contains(order.Tasks, t.ARN) || !answered || isProtected || !slices.Contains(rungsFor(t), order.Rung)
	})
	if view.Blind || len(tasks) == 0 {
		return nil, nil, model.Mootf("those tasks of %s are not seen to be stuck any more", order.ServiceName).Err()
	}
	return tasks, []model.Evidence{
		{Proof: model.ProofOwned, Detail: "they are tasks of " + order.String()},
		{Proof: model.ProofStuck, Detail: fmt.Sprintf("the last was told to stop at %s, and has had its deregistration delay of %s, its stop timeout of %s and the margin of %s",
			tasks[len(tasks)-1].Since.Format(time.RFC3339), config.Duration(view.Deregistration), config.Duration(tasks[len(tasks)-1].StopTimeout), order.Stuck.Margin)},
		{Proof: model.ProofUnprotected, Detail: "ECS shows no task protection"},
	}, nil
}

// TaskNames names some tasks by their ids.
func TaskNames(tasks []model.StuckTask) string {
	names := make([]string, len(tasks))
	for i, task := range tasks {
		names[i] = path.Base(task.ARN)
	}
	return model.Some(names)
}
