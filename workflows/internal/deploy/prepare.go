package deploy

import (
	"path"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/deploy"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// prepare finds or registers the task definition, and records what the service ran before.
func (r *runbook) prepare(o *op.Op, state deploy.Observation) (err error) {
	if r.spec.Undo != nil {
		r.Rollout, err = r.prepareUndo(o, state)
	} else {
		r.Rollout, err = r.prepareRollout(o, state)
	}
	if err != nil {
		return err
	}
	// A deploy that an earlier release began keeps the whole of its timeout.
	if has(o.Context(), knowsRevisions) {
		r.FailuresSince = o.Now()
	}
	r.showRevisions(o)
	r.noteChanges(o, state.Primary().TaskDefinition)
	return op.ErrAgain
}

func (r *runbook) prepareUndo(o *op.Op, state deploy.Observation) (*deploy.Rollout, error) {
	request := deploy.UndoRequest{ServiceName: observed.ServiceOf(r.spec), Undo: *r.spec.Undo, Unfinished: r.Unfinished}
	way, err := op.Do(o, "find the revision to return to", deploy.FindWayBack, request)
	if err != nil {
		return nil, err
	}
	return deploy.NewUndo(state.ServiceState, way), nil
}

func (r *runbook) prepareRollout(o *op.Op, state deploy.Observation) (*deploy.Rollout, error) {
	target, err := op.Do(o, "prepare the task definition", deploy.PrepareRevision, r.spec)
	if err != nil {
		return nil, err
	}
	if state.Serving == "" && has(o.Context(), knowsRevisions) {
		state.Serving, err = r.lastServed(o)
		if err != nil {
			return nil, err
		}
	}
	again := r.spec.Force || deploy.FailedAt(state.Service, target) && has(o.Context(), retriesFailed)
	rollout := deploy.NewRollout(state.ServiceState, target, again)
	rollout.Follow(r.Unfinished, state.Serving)
	return rollout, nil
}

// lastServed is for a service that has no completed deployment left. A deploy needs the answer only to roll back.
func (r *runbook) lastServed(o *op.Op) (string, error) {
	served, err := op.Do(o, "find the revision that served last", deploy.FindLastServed, observed.ServiceOf(r.spec))
	if why, halts := op.Halts(err); halts && !r.spec.Rollback {
		o.Note(core.EventNoticed, "it is not known which revision served before: "+why.Message)
		return "", nil
	}
	return served, err
}

// showRevisions leaves the status as it is during a rollback.
func (r *runbook) showRevisions(o *op.Op) {
	if r.Rollout.Undoes == "" {
		o.ShowRevisions(&core.Revisions{Previous: r.Rollout.Previous, Target: r.Rollout.Target})
	}
}

// noteChanges only informs, so the deploy goes on without it.
func (r *runbook) noteChanges(o *op.Op, from string) {
	to := r.Rollout.Target
	if from == to || !has(o.Context(), knowsRevisions) {
		return
	}
	request := deploy.ComparisonRequest{Region: r.spec.Region, From: from, To: to}
	differences, err := op.Try(o.Context(), "compare the task definitions", deploy.CompareRevisions, request)
	o.Note(core.EventNoticed, "from "+path.Base(from)+" to "+path.Base(to)+": "+core.SomeDifferences(differences, err))
}
