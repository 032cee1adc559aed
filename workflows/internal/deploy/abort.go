package deploy

import (
	"cmp"
	"path"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/deploy"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// OnAbort implements op.Runbook.
func (r *runbook) OnAbort(o *op.Op) (left string, err error) {
	if !r.Aborting && r.abortRollsBack() && has(o.Context(), abortsRollBack) {
		r.Aborting, r.Resumed = true, true
		if !r.rollingBack() {
			r.Rollout = r.rolloutToReverse()
			return "", r.rollBack(o, core.Verdict{Message: "the deploy was aborted"})
		}
	}
	if r.Aborting {
		return r.awaitRollback(o)
	}
	if len(r.Hosts) > 0 {
		state, err := r.observe(o)
		if err == nil {
			err = r.releaseHosts(o, state)
		}
		if err != nil {
			return "", err
		}
	}
	return "ECS goes on with the deployment that it has, and no host is left draining", nil
}

// abortRollsBack reports whether the spec asks for a rollback, and there may be something to take back.
func (r *runbook) abortRollsBack() bool {
	rollout := r.rolloutToReverse()
	changed := rollout.Begun() || len(rollout.Leaves) > 0
	return r.rollingBack() || r.spec.Rollback && rollout.Previous != "" && changed
}

// rolloutToReverse is that of the superseded spec, if the present one has none yet.
func (r *runbook) rolloutToReverse() *deploy.Rollout {
	return cmp.Or(r.Rollout, &deploy.Rollout{Previous: r.Unfinished.Previous, Leaves: r.Unfinished.Revisions})
}

// awaitRollback sees the rollback of an abort through. It clears no stuck task, since an abort destroys nothing more.
func (r *runbook) awaitRollback(o *op.Op) (left string, err error) {
	state, err := r.observe(o)
	if err != nil {
		return "", err
	}
	if err := r.releaseHosts(o, state); err != nil {
		return "", err
	}
	err = r.followRollback(o, state)
	// An operation that is being aborted takes no other spec, so a halt here would lock the fix out.
	if why, halts := op.Halts(err); halts {
		return "the rollback to " + path.Base(r.Rollout.Target) + " has not succeeded: " + why.Message, nil
	}
	return "rolled back, and " + state.Progress.Message, err
}

// followRollback returns nil once the previous revision is healthy.
func (r *runbook) followRollback(o *op.Op, state deploy.Observation) error {
	if _, err := r.checkService(o, state); err != nil {
		return err
	}
	followed, err := r.rollOut(o, state)
	if err != nil {
		return err
	}
	restored := state.Progress.State == core.Met || state.Whole && len(state.Stuck) > 0
	if followed.State == core.Met && restored {
		return r.confirm(o, state)
	}
	r.DoneSince = time.Time{}
	if followed.State == core.Pending {
		return r.awaitDeploymentListed(o, state, followed)
	}
	verdict := core.MostSevere([]core.Verdict{followed, state.Progress})
	if followed.State == core.Met && state.Failing != nil {
		verdict = *state.Failing
	}
	return o.Expect(rolloutStep, verdict, r.timeout()+r.PlannedWait.Allowance(state.At))
}
