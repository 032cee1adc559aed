package deploy

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Allowed returns the steps that a spec, or the tag of a service that it watches, permits.
func Allowed(spec config.Deploy, service observed.Service) ([]config.EscalationStep, core.Verdict) {
	switch {
	case len(spec.Stuck.Allow) > 0:
		return spec.Stuck.Allow, core.Metf("")
	case !spec.Watch || service.Allow == nil:
		return []config.EscalationStep{config.StepStopTask}, core.Metf("")
	}
	// A tag cannot hold a comma, so anything but a letter parts the steps.
	var steps []config.EscalationStep
	for _, word := range strings.FieldsFunc(*service.Allow, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if !slices.Contains(config.EscalationSteps(), config.EscalationStep(word)) {
			return nil, core.Blockedf(core.InvalidTag, "the tag %s of %s has %.40q, which is none of %v", observed.TagStuckAllow, service.Name, word, config.EscalationSteps()).WithRemedy("Fix the tag.")
		}
		steps = append(steps, config.EscalationStep(word))
	}
	return steps, core.Metf("")
}

// stepsFor is the escalation, of which Fargate and the hosts that AWS manages have only the first step.
func stepsFor(task StuckTask) []config.EscalationStep {
	if task.InstanceID == "" || task.Managed {
		return config.EscalationSteps()[:1]
	}
	return config.EscalationSteps()
}

// Escalation is what to do next about a service's stuck tasks and lost hosts.
type Escalation struct {
	// Ask are the instances whose stop timeouts have to be read before anything else is done.
	Ask []string
	// Step, if set, is due now for Tasks.
	Step  config.EscalationStep
	Tasks []StuckTask
	Hosts []DesiredDrain
	// Wake is when the next step that is being given time has had it.
	Wake time.Time
	// Verdict is Blocked if nothing more may be tried.
	Verdict core.Verdict
}

// Escalate gives each stuck task the gentlest allowed step that it has not had.
func Escalate(operationID string, state ServiceState, escalations []TaskEscalation, allowed []config.EscalationStep, now time.Time) Escalation {
	if state.Blind {
		return Escalation{Verdict: whileBlind(state)}
	}
	next := Escalation{Verdict: core.Metf("")}
	due := map[config.EscalationStep][]StuckTask{}
	var exhausted []StuckTask
	for _, task := range state.Stuck {
		escalation := EscalationOf(escalations, task.ARN)
		untried := slices.DeleteFunc(stepsFor(task), func(r config.EscalationStep) bool {
			return !slices.Contains(allowed, r) || slices.Contains(escalation.Tried, r)
		})
		switch {
		// ECS is about to show the tasks of a host that is deregistered as stopped.
		case task.HostARN != "" && task.InstanceID == "":
		case now.Before(escalation.Until):
			next.Wake = core.Earliest(next.Wake, escalation.Until)
		// SSM ends a script at its timeout.
		case state.Scripts[escalation.Script.CommandID].State == ScriptRunning:
		case task.Protected || len(untried) == 0:
			exhausted = append(exhausted, task)
		case needsHostsWord(task, untried[0]):
			next.Ask = append(next.Ask, task.InstanceID)
		default:
			due[untried[0]] = append(due[untried[0]], task)
		}
	}
	slices.Sort(next.Ask)
	next.Ask = slices.Compact(next.Ask)
	next.Step, next.Tasks = gentlest(due)
	for _, task := range due[config.StepReplaceInstance] {
		next.Hosts = withHost(next.Hosts, task.HostRef, task.ARN)
	}
	if len(exhausted) > 0 && len(exhausted) == len(state.Stuck) {
		next.Verdict = outOfSteps(operationID, state, escalations, allowed)
	}
	return next
}

// needsHostsWord reports whether a step could cut short a stop that the task's host allows. StopTask cannot.
func needsHostsWord(task StuckTask, step config.EscalationStep) bool {
	return task.AskHost && step != config.StepStopTask
}

func whileBlind(state ServiceState) core.Verdict {
	if !slices.ContainsFunc(state.Silent, func(h SilentHost) bool { return h.Lost }) {
		return core.Metf("")
	}
	return core.Blockedf(core.AgentsDisconnected, "every agent of the cluster is disconnected, so the fault is unlikely to be a host's; %s", state.Progress.Message).
		WithRemedy("Check the hosts' route to ECS, and their instance role.")
}

// gentlest picks the next step to use. It leaves out replaceInstance, which is a drain.
func gentlest(due map[config.EscalationStep][]StuckTask) (config.EscalationStep, []StuckTask) {
	for _, step := range []config.EscalationStep{config.StepStopTask, config.StepKillContainers} {
		if len(due[step]) > 0 {
			return step, due[step]
		}
	}
	tasks := due[config.StepRestartAgent]
	if len(tasks) == 0 {
		return "", nil
	}
	// One host at a time, so that a failure on the next does not restart it again.
	host := tasks[0].HostRef
	return config.StepRestartAgent, slices.DeleteFunc(tasks, func(t StuckTask) bool { return t.HostRef != host })
}

// EscalationOf returns what has been tried on a task.
func EscalationOf(escalations []TaskEscalation, taskARN string) TaskEscalation {
	if i := slices.IndexFunc(escalations, func(e TaskEscalation) bool { return e.Task == taskARN }); i >= 0 {
		return escalations[i]
	}
	return TaskEscalation{Task: taskARN}
}

func outOfSteps(operationID string, state ServiceState, escalations []TaskEscalation, allowed []config.EscalationStep) core.Verdict {
	verdict := state.Progress
	verdict.State = core.Blocked
	tasks := slices.DeleteFunc(slices.Clone(state.Stuck), func(t StuckTask) bool { return t.Protected })
	if len(tasks) == 0 {
		verdict.Reason, verdict.Message = core.TaskProtected, verdict.Message+"; they are protected, so they are left alone"
		return verdict.WithRemedy("End their protection, or wait until it runs out.")
	}
	remedy := nextStepRemedy(operationID, tasks, allowed)
	for _, escalation := range escalations {
		if escalation.Failure != "" {
			verdict.Message += "; " + escalation.Failure
			return verdict.WithRemedy("Fix what made the script fail, and a retry sends it again. " + remedy)
		}
		if state.Scripts[escalation.Script.CommandID].State == ScriptUndelivered {
			verdict.Message += fmt.Sprintf("; SSM has not delivered the command %s to %s", escalation.Script.CommandID, escalation.Script.InstanceID)
			return verdict.WithRemedy("Check the host's SSM agent. " + remedy)
		}
	}
	return verdict.WithRemedy(remedy)
}

func nextStepRemedy(operationID string, tasks []StuckTask, allowed []config.EscalationStep) string {
	does := map[config.EscalationStep]string{
		config.StepStopTask:        "ask ECS again to stop them",
		config.StepKillContainers:  "stop, and then kill, just their containers through SSM",
		config.StepRestartAgent:    "restart their hosts' ECS agents through SSM",
		config.StepReplaceInstance: "drain and terminate their hosts",
	}
	for _, step := range config.EscalationSteps() {
		applies := slices.ContainsFunc(tasks, func(t StuckTask) bool { return slices.Contains(stepsFor(t), step) })
		if applies && !slices.Contains(allowed, step) {
			return fmt.Sprintf("What is allowed has not cleared them. To %s: `%s`.", does[step], allowCommand(operationID, step))
		}
	}
	return "No escalation step is left that applies to them. If they stay, ask AWS Support."
}

func allowCommand(operationID string, step config.EscalationStep) string {
	return fmt.Sprintf("interlock retry %s --allow %s", operationID, step)
}

// Clearable proves of some tasks that a step may be used on them, and returns those for which that still holds.
func Clearable(request EscalationRequest, view observed.ServiceView, protected map[string]bool) ([]StuckTask, []core.Evidence, error) {
	tasks := slices.DeleteFunc(Stuck(request.ObserveRequest, view), func(t StuckTask) bool {
		isProtected, answered := protected[t.ARN]
		applies := slices.Contains(stepsFor(t), request.Step) && !needsHostsWord(t, request.Step)
		return !slices.Contains(request.Tasks, t.ARN) || !answered || isProtected || !applies
	})
	if view.Blind || len(tasks) == 0 {
		return nil, nil, core.Stalef("those tasks of %s are not seen to be stuck any more", request.ServiceName).Err()
	}
	return tasks, []core.Evidence{
		{Proof: core.ProofOwned, Detail: "they are tasks of " + request.String()},
		{Proof: core.ProofStuck, Detail: fmt.Sprintf("the last was told to stop at %s, and has had its deregistration delay of %s, its stop timeout of %s and the margin of %s",
			tasks[len(tasks)-1].Since.Format(time.RFC3339), config.Duration(view.Deregistration), config.Duration(tasks[len(tasks)-1].StopTimeout), request.Stuck.Margin)},
		{Proof: core.ProofUnprotected, Detail: "ECS shows no task protection"},
	}, nil
}

// TaskNames names some tasks by their ids.
func TaskNames(tasks []StuckTask) string {
	names := make([]string, len(tasks))
	for i, task := range tasks {
		names[i] = path.Base(task.ARN)
	}
	return core.Some(names)
}
