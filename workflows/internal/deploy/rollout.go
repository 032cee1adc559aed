package deploy

import (
	"fmt"
	"path"
	"time"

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
	if err := r.awaitEarlierUpdate(o, state); err != nil {
		return followed, err
	}
	if r.Rollout == nil {
		return followed, r.prepare(o, state)
	}
	r.showRevisions(o)
	if movedOn := deploy.MovedOn(*r.Rollout, state.Service); movedOn.State != core.Met {
		return movedOn, nil
	}
	if updateDue := deploy.Recognise(r.Rollout, state.ServiceState); updateDue {
		return followed, r.update(o, state)
	}
	return deploy.Followed(*r.Rollout, state.ServiceState), nil
}

// awaitEarlierUpdate holds a hotfix or a rollback back while the update that it replaces could still land on top of it.
func (r *runbook) awaitEarlierUpdate(o *op.Op, state deploy.Observation) error {
	if r.Rollout.Begun() || !state.At.Before(r.LandsBy) {
		return nil
	}
	waiting := core.Pendingf(core.Confirming, "an earlier update of the service got no answer, and may still take effect")
	return op.WakeBy(o.Expect("wait for the earlier update", waiting, 0), r.LandsBy)
}

func (r *runbook) update(o *op.Op, state deploy.Observation) (err error) {
	rollout := r.Rollout
	restores := r.rollingBack() || r.spec.Undo != nil
	request := deploy.UpdateRequest{
		ServiceName:    observed.ServiceOf(r.spec),
		From:           state.Primary().ID,
		TaskDefinition: rollout.Target,
		Force:          rollout.Replaces != "",
		Restores:       restores,
		// ECS's own rollback goes to the revision that it last completed, and to no other.
		Undoes: restores && state.Serving == rollout.Target,
	}
	rollout.Already = false
	rollout.ID, err = op.Do(o, "update the service", deploy.UpdateService, request)
	if op.MayHaveActed(err) {
		rollout.Before = state.Deployments
		rollout.Traces = state.Traces
		rollout.SentAt = o.Now()
	}
	if err != nil && op.MayHaveActed(err) && has(o.Context(), expectsLateUpdates) {
		r.LandsBy = o.Now().Add(state.Lag)
		rollout.SentAt = r.LandsBy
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

func (r *runbook) rollingBack() bool { return r.Rollout != nil && r.Rollout.Undoes != "" }

// rollBack turns the rollout round.
func (r *runbook) rollBack(o *op.Op, why core.Verdict) error {
	r.Rollout = r.Rollout.Reversed(why.Message)
	if !has(o.Context(), knowsRevisions) {
		r.Rollout.Leaves, r.Rollout.LeavesOnly = nil, false
	}
	r.FailuresSince, r.DoneSince = o.Now(), time.Time{}
	o.ResetDeadlines()
	o.Note(core.EventNoticed, "rolling back to "+path.Base(r.Rollout.Target)+": "+why.Message)
	return op.ErrAgain
}

// failFast gives up a deployment whose tasks keep failing, or that has made a check fail. Otherwise it returns nil.
func (r *runbook) failFast(o *op.Op, state deploy.Observation) error {
	step, why := checksStep, core.Metf("")
	switch {
	case state.Failing != nil:
		step, why = rolloutStep, *state.Failing
	case r.hasChecks(o):
		why = r.Bake.Failure(r.spec)
	}
	if why.State == core.Met {
		return nil
	}
	if r.mayRollBack() {
		return r.rollBack(o, why)
	}
	r.DoneSince = time.Time{}
	return o.Expect(step, why, 0)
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

// confirm returns nil once the service has needed nothing more for as long as a read may lag.
// A task that was just told to stop has left one listing, and may not be in the other yet.
func (r *runbook) confirm(o *op.Op, state deploy.Observation) error {
	r.DoneSince = core.Earliest(r.DoneSince, state.At)
	left := state.Lag - state.At.Sub(r.DoneSince)
	if left <= 0 || r.spec.Watch {
		return nil
	}
	confirming := core.Pendingf(core.Deploying, "%s; looking again, since ECS's listings lag", state.Progress.Message)
	return op.WakeBy(o.Expect("confirm", confirming, 0), o.Now().Add(left))
}

func (r *runbook) succeed(o *op.Op, state deploy.Observation) error {
	// The bake counts towards the confirmation.
	r.DoneSince = core.Earliest(r.DoneSince, state.At)
	if err := r.awaitChecks(o); err != nil {
		return err
	}
	if err := r.confirm(o, state); err != nil {
		return err
	}
	r.Escalations, r.StopTimeouts = nil, nil
	switch message := state.Progress.Message; {
	case r.spec.Watch:
		// What a person allowed for one incident is not for the next.
		r.Granted = nil
		return r.end(o, state, core.Steady, core.Watching, message)
	case r.rollingBack():
		return r.end(o, state, core.Failed, core.RolledBack, "rolled back, and "+message+"; the cause: "+r.Rollout.Undoes)
	case r.spec.Undo != nil && r.Rollout.SentAt.IsZero():
		message += "; the service had gone back to it already, so nothing was started"
		return r.end(o, state, core.Succeeded, core.AlreadyUndone, message)
	case r.spec.Undo != nil:
		return r.end(o, state, core.Succeeded, core.Undone, "rolled back, and "+message)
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
	var evidence []core.Evidence
	if phase == core.Succeeded {
		evidence = r.checksEvidence(o)
	}
	o.Settle(phase, reason, message, evidence...)
	return nil
}
