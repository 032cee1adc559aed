package release

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// rollbackStep is the step under which the operations of a rollback are shown.
const rollbackStep = "rollback"

// Deploy is one change to one service.
type Deploy struct {
	// Spec has the service, and how patient to be with it.
	Spec config.Deploy `json:"spec"`
	core.Revisions
	// Wave orders the deploys. Those of one wave ran side by side.
	Wave int `json:"wave"`
}

func newDeploy(spec config.Deploy, wave int) *Deploy {
	service := config.Deploy{Region: spec.Region, Cluster: spec.Cluster, Service: spec.Service, Stuck: spec.Stuck, Timeout: spec.Timeout}
	return &Deploy{Spec: service, Wave: wave}
}

func (d Deploy) same(other Deploy) bool {
	return d.Spec.ID() == other.Spec.ID() && d.Revisions == other.Revisions
}

// Ending is why a release has stopped going forward, and what it does about that.
type Ending struct {
	Reason core.Reason `json:"reason"`
	Cause  string      `json:"cause,omitempty"`
	// Urgent has the operations in progress aborted. Otherwise they may finish.
	Urgent   bool `json:"urgent,omitempty"`
	Rollback bool `json:"rollback,omitempty"`
	// Returned are the services that have gone back, and MovedOn those that somebody else has deployed since.
	Returned []string `json:"returned,omitempty"`
	MovedOn  []string `json:"movedOn,omitempty"`
}

// MayUndo says why a rollback has nothing to work on.
func (r Record) MayUndo(undo config.ReleaseUndo) error {
	switch {
	case r.Version == "":
		return errors.New("this installation has no record of a version of " + r.ID)
	case undo.Version != "" && undo.Version != r.Version:
		return fmt.Errorf("the latest version is %s, not %s", r.Version, undo.Version)
	}
	return nil
}

// End stops the release going forward. It keeps what an earlier ending has done.
func (r *Record) End(ending Ending) {
	if earlier := r.Ending; earlier != nil {
		ending.Returned, ending.MovedOn = earlier.Returned, earlier.MovedOn
	}
	r.Ending, r.Abandoned = &ending, true
	r.Setbacks = slices.DeleteFunc(r.Setbacks, func(o Operation) bool { return o.Undoes })
}

// MustAbort reports whether an operation in progress is to be aborted.
func (e Ending) MustAbort(o Operation) bool {
	if o.Undoes {
		return !e.Rollback
	}
	return e.Urgent || Obsolete(o)
}

func (r *Record) noteDeploy(o Operation) {
	if o.Deploy == nil || o.Undoes || o.Deploy.Previous == "" {
		return
	}
	// One that has gone back by itself is kept, so that a rollback proves that too.
	if !slices.ContainsFunc(r.Deploys, o.Deploy.same) {
		r.Deploys = append(r.Deploys, *o.Deploy)
	}
}

func (r *Record) noteUndo(o Operation) {
	if o.State != Succeeded && o.Reason != core.Superseded {
		r.Setbacks = append(r.Setbacks, o)
		return
	}
	r.Deploys = slices.DeleteFunc(r.Deploys, o.Deploy.same)
	switch {
	case r.Ending == nil:
	case o.State == Succeeded:
		r.Ending.Returned = append(r.Ending.Returned, o.Deploy.Spec.Service+" to "+path.Base(o.Deploy.Previous))
	default:
		r.Ending.MovedOn = append(r.Ending.MovedOn, o.Deploy.Spec.Service)
	}
}

// failedUndo ends a rollback, since an earlier step's service may be needed by the one that has not gone back.
func (r Record) failedUndo() (Operation, bool) {
	i := slices.IndexFunc(r.Setbacks, func(o Operation) bool { return o.Undoes })
	if i < 0 {
		return Operation{}, false
	}
	return r.Setbacks[i], true
}

// StartUndoing puts the undoing of the latest wave of deploys on record, and returns what to send.
// It returns nothing if the rollback is over. No operation may be in progress.
func (r *Record) StartUndoing(requestID string) (applies []core.Apply, err error) {
	// If the version is applied again, it is deployed, approved and baked again.
	r.Done = slices.DeleteFunc(r.Done, func(done Done) bool { return done.Kind == "" || done.Kind == config.KindDeploy })
	if _, failed := r.failedUndo(); failed || len(r.Deploys) == 0 {
		return nil, nil
	}
	latest := slices.MaxFunc(r.Deploys, func(a, b Deploy) int { return a.Wave - b.Wave }).Wave
	for _, deploy := range r.Deploys {
		if deploy.Wave != latest {
			continue
		}
		spec := deploy.Spec
		spec.Undo = &config.Undo{From: deploy.Target, To: deploy.Previous}
		apply, err := r.add(Operation{Step: rollbackStep, Deploy: &deploy, Undoes: true}, &spec, requestID)
		if err != nil {
			return nil, err
		}
		applies = append(applies, apply)
	}
	return applies, nil
}

// Outcome is how a release ends.
type Outcome struct {
	Phase   core.Phase  `json:"phase"`
	Reason  core.Reason `json:"reason"`
	Message string      `json:"message"`
}

// Conclude ends an ending, and says what is left. A rollback that was asked for succeeds if every service is back.
func (r *Record) Conclude(askedFor bool) Outcome {
	ending := *r.Ending
	outcome := Outcome{Phase: core.Failed, Reason: ending.Reason}
	parts := []string{ending.Cause}
	undo, failed := r.failedUndo()
	switch {
	case !ending.Rollback:
	case failed:
		outcome.Reason = RollbackFailed
		parts = append(parts, "the rollback stopped at "+undo.String())
	case askedFor && len(ending.MovedOn) > 0:
		outcome.Reason = core.Superseded
	case askedFor:
		outcome.Phase, outcome.Reason = core.Succeeded, core.RolledBack
	case len(ending.Returned) > 0:
		outcome.Reason = core.RolledBack
	}
	parts = slices.DeleteFunc(append(parts, r.leftovers()...), func(part string) bool { return part == "" })
	outcome.Message = strings.Join(parts, "; ")
	r.Ending = nil
	return outcome
}

// leftovers says how the version leaves the services and the data.
func (r Record) leftovers() (parts []string) {
	const shown = 10
	list := func(words string, names []string) {
		if len(names) > 0 {
			parts = append(parts, words+core.First(shown, names))
		}
	}
	var deployed, applied []string
	for _, deploy := range r.Deploys {
		wentBack := func(o Operation) bool { return o.Reason == core.RolledBack && o.Deploy != nil && o.Deploy.same(deploy) }
		if !slices.ContainsFunc(r.Setbacks, wentBack) {
			deployed = append(deployed, deploy.Spec.Service)
		}
	}
	for _, done := range r.Done {
		if done.Kind == config.KindMigration {
			applied = append(applied, done.ID)
		}
	}

	list("rolled back: ", r.Ending.Returned)
	list("left alone, since somebody else has deployed since: ", r.Ending.MovedOn)
	list("not rolled back, until you type `interlock rollback "+r.ID+"`: ", deployed)
	if len(parts) == 0 {
		parts = append(parts, "version "+r.Version+" has no deploy to take back")
	}
	list("migrations that stay applied: ", applied)
	for _, setback := range r.Setbacks {
		if setback.Kind == config.KindMigration && setback.State == Interrupted {
			parts = append(parts, setback.String())
		}
	}
	return parts
}
