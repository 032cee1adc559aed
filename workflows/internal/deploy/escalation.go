package deploy

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/deploy"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// clearStuck takes the next step against stuck tasks and lost hosts. With none due, it returns when one
// may be, and a word on the hosts that are being drained.
func (r *runbook) clearStuck(o *op.Op, state deploy.Observation, allowed []config.EscalationStep) (wake time.Time, hosts string, err error) {
	const step = "clear the stuck tasks"
	r.Escalations = slices.DeleteFunc(r.Escalations, func(e deploy.TaskEscalation) bool {
		return !slices.ContainsFunc(state.Stuck, func(t deploy.StuckTask) bool { return t.ARN == e.Task })
	})
	r.settleScripts(o, state)
	// By the observation's time, so that a step has failed only if an observation after its time shows that.
	next := deploy.Escalate(r.spec.ID(), state.ServiceState, r.Escalations, allowed, state.At)
	if len(next.Ask) > 0 {
		return wake, "", r.askHosts(o, next.Ask)
	}
	if next.Step != "" {
		return wake, "", r.escalate(o, next)
	}

	// A drain moves other services' tasks too.
	lost := deploy.LostHosts(state.ServiceState)
	forbidden := len(lost) > 0 && !slices.Contains(allowed, config.StepReplaceInstance)
	if forbidden && has(o.Context(), sparesLostHosts) {
		next.Spare(r.spec.ID(), state.ServiceState, lost)
	} else {
		next.Drain(lost)
	}
	drained, err := r.reconcileHosts(o, state, next.Hosts)
	if err != nil {
		return wake, "", err
	}
	if drained.State == core.Blocked {
		return wake, "", o.Expect(hostsStep, drained, 0)
	}
	return next.Wake, drained.Message, o.Expect(step, next.Verdict, 0)
}

func (r *runbook) askHosts(o *op.Op, instanceIDs []string) error {
	request := deploy.HostsRequest{Region: r.spec.Region, InstanceIDs: instanceIDs}
	timeouts, err := op.Do(o, "read the hosts' stop timeouts", deploy.ReadStopTimeouts, request)
	if err != nil {
		return err
	}
	if r.StopTimeouts == nil {
		r.StopTimeouts = map[string]time.Duration{}
	}
	//workflowcheck:ignore The order of the copy makes no difference.
	maps.Copy(r.StopTimeouts, timeouts)
	for _, id := range instanceIDs {
		message := fmt.Sprintf("%s gives containers %s to stop", id, config.Duration(timeouts[id]))
		if timeouts[id] == 0 {
			message = id + " does not say through SSM how long it gives containers to stop"
		}
		o.Note(core.EventNoticed, message)
	}
	return op.ErrAgain
}

func (r *runbook) escalate(o *op.Op, next deploy.Escalation) error {
	request := deploy.EscalationRequest{ObserveRequest: r.observeRequest(), Step: next.Step}
	for _, task := range next.Tasks {
		request.Tasks = append(request.Tasks, task.ARN)
	}
	used, err := clearTasks(o, request)
	if err != nil {
		return err
	}
	o.Note(core.EventDestroyed, used.Message, used.Evidence...)
	for _, task := range next.Tasks {
		if slices.Contains(used.Left, task.ARN) {
			continue
		}
		escalation := deploy.EscalationOf(r.Escalations, task.ARN)
		escalation.Tried = append(escalation.Tried, next.Step)
		escalation.Until = o.Now().Add(time.Duration(r.spec.Stuck.Margin))
		// These give the containers their stop signal, perhaps for the first time.
		if next.Step != config.StepStopTask {
			escalation.Until = escalation.Until.Add(task.StopTimeout)
		}
		commandID, scripted := used.Commands[task.InstanceID]
		escalation.Script = deploy.SentScript{CommandID: commandID, InstanceID: task.InstanceID}
		if scripted && commandID == "" {
			escalation.Fail("SSM cannot reach it")
		}
		r.Escalations = append(slices.DeleteFunc(r.Escalations, func(e deploy.TaskEscalation) bool { return e.Task == task.ARN }), escalation)
	}
	return op.ErrAgain
}

func clearTasks(o *op.Op, request deploy.EscalationRequest) (deploy.EscalationResult, error) {
	step := "escalate to " + string(request.Step)
	if has(o.Context(), readsScripts) {
		return op.Do(o, step, deploy.ClearStuckTasks, request)
	}
	return op.Do(o, step, deploy.EscalateV1, request)
}

// settleScripts stops following the scripts that have ended, since a later read may be out of date.
// It records each failure once, however many tasks the script was for.
func (r *runbook) settleScripts(o *op.Op, state deploy.Observation) {
	noted := map[string]bool{}
	for i := range r.Escalations {
		escalation := &r.Escalations[i]
		commandID := escalation.Script.CommandID
		result := state.Scripts[commandID]
		if result.State == deploy.ScriptSucceeded {
			escalation.Script = deploy.SentScript{}
		}
		if result.State != deploy.ScriptFailed {
			continue
		}
		escalation.Fail(result.Failure)
		if !noted[commandID] {
			o.Note(core.EventNoticed, escalation.Failure)
		}
		noted[commandID] = true
	}
}

// forgetFailures has a retry send the scripts that failed again, and ask the hosts again, since a person may have fixed the cause.
func (r *runbook) forgetFailures() {
	r.StopTimeouts = nil
	for i := range r.Escalations {
		escalation := &r.Escalations[i]
		escalation.Tried = slices.DeleteFunc(escalation.Tried, func(step config.EscalationStep) bool { return slices.Contains(escalation.Failed, step) })
		escalation.Failed, escalation.Failure = nil, ""
	}
}
