package deploy

import (
	"fmt"
	"path"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/deploy"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// rollOut gets the service onto the spec's deployment, and judges whether it still is.
func (r *runbook) rollOut(o *op.Op, state deploy.Observation) (followed core.Verdict, err error) {
	if !r.spec.Rolls() {
		return deploy.Unfailing(state.Service), nil
	}
	if r.Rollout == nil {
		return followed, r.prepare(o, state)
	}
	if updateDue := deploy.Recognise(r.Rollout, state.ServiceState); updateDue {
		return followed, r.update(o, state)
	}
	return deploy.Followed(*r.Rollout, state.ServiceState), nil
}

// prepare finds or registers the task definition, and records what the service ran before.
func (r *runbook) prepare(o *op.Op, state deploy.Observation) error {
	target, err := op.Do(o, "prepare the task definition", deploy.PrepareRevision, r.spec)
	if err != nil {
		return err
	}
	again := r.spec.Force || deploy.FailedAt(state.Service, target) && has(o.Context(), retriesFailed)
	r.Rollout = deploy.NewRollout(state.ServiceState, target, again)
	return op.ErrAgain
}

func (r *runbook) update(o *op.Op, state deploy.Observation) (err error) {
	rollout := r.Rollout
	request := deploy.UpdateRequest{
		ServiceName:    observed.ServiceOf(r.spec),
		From:           state.Primary().ID,
		TaskDefinition: rollout.Target,
		Force:          rollout.Replaces != "",
		Undoes:         rollout.Undoes != "",
	}
	rollout.Already = false
	rollout.ID, err = op.Do(o, "update the service", deploy.UpdateService, request)
	if op.MayHaveActed(err) {
		rollout.Before = state.Deployments
		rollout.Traces = state.Traces
		rollout.SentAt = o.Now()
	}
	if err != nil {
		return err
	}
	done := fmt.Sprintf("started the deployment %s, of %s", rollout.ID, path.Base(rollout.Target))
	if rollout.ID == "" {
		done = "had ECS stop the deployment " + request.From + " and roll it back"
	}
	o.Note(core.EventDone, done)
	return op.ErrAgain
}

// mayRollBack reports whether the spec asks for a rollback, and there is something to go back to.
func (r *runbook) mayRollBack() bool { return r.spec.Rollback && r.Rollout.Previous != "" }

// rollBack turns the rollout round.
func (r *runbook) rollBack(o *op.Op, why core.Verdict) error {
	r.Rollout = &deploy.Rollout{Target: r.Rollout.Previous, Undoes: why.Message}
	o.ResetDeadlines()
	o.Note(core.EventNoticed, "rolling back to "+path.Base(r.Rollout.Target)+": "+why.Message)
	return op.ErrAgain
}

func (r *runbook) fail(o *op.Op, state deploy.Observation, why core.Verdict) error {
	if why.Reason == core.DeploymentFailed {
		why.Message += "; " + state.Progress.Message
		if r.mayRollBack() {
			return r.rollBack(o, why)
		}
	}
	return r.end(o, state, core.Failed, why.Reason, why.Message)
}

func (r *runbook) succeed(o *op.Op, state deploy.Observation) error {
	// A task that was just told to stop has left one listing, and may not be in the other yet.
	r.DoneSince = core.Earliest(r.DoneSince, state.At)
	if left := state.Lag - state.At.Sub(r.DoneSince); left > 0 && !r.spec.Watch {
		confirming := core.Pendingf(core.Deploying, "%s; looking again, since ECS's listings lag", state.Progress.Message)
		return op.WakeBy(o.Expect("confirm", confirming, 0), o.Now().Add(left))
	}
	r.Escalations, r.StopTimeouts = nil, nil
	switch message := state.Progress.Message; {
	case r.spec.Watch:
		// What a person allowed for one incident is not for the next.
		r.Granted = nil
		return r.end(o, state, core.Steady, core.Watching, message)
	case r.Rollout != nil && r.Rollout.Undoes != "":
		return r.end(o, state, core.Failed, core.RolledBack, "rolled back, and "+message+"; the cause: "+r.Rollout.Undoes)
	case r.Rollout != nil && r.Rollout.Already:
		message += "; the service ran it already, so nothing was started; to pull its images again, set force: true"
		return r.end(o, state, core.Succeeded, core.AlreadyDeployed, message)
	default:
		return r.end(o, state, core.Succeeded, core.Deployed, message)
	}
}

// end settles once no host is left out of service on the operation's account.
func (r *runbook) end(o *op.Op, state deploy.Observation, phase core.Phase, reason core.Reason, message string) error {
	if err := r.releaseHosts(o, state); err != nil {
		return err
	}
	o.Settle(phase, reason, message)
	return nil
}
