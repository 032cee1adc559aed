package release

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// keptVersions is how far back a version is known to be out of date.
const keptVersions = 100

// Record is what the latest version of a release has done. It outlives the workflow, so that
// another can resume that version or roll it back. It is saved before each thing that the release starts.
type Record struct {
	ID string `json:"id"`
	// Seq counts the times that it has been saved.
	Seq     int    `json:"seq,omitempty"`
	Version string `json:"version,omitempty"`
	// Spec is the digest of the spec that is being carried out.
	Spec string `json:"spec,omitempty"`
	// Earlier are the versions that this one has followed, the oldest first.
	Earlier []string `json:"earlier,omitempty"`
	// Abandoned is set once the version has failed, or been aborted or rolled back.
	Abandoned bool `json:"abandoned,omitempty"`

	// Done has what has succeeded, and is not to be repeated.
	Done []Done `json:"done,omitempty"`
	// Active are the operations in progress, and Setbacks those that have ended without success.
	Active   Operations `json:"active,omitempty"`
	Setbacks Operations `json:"setbacks,omitempty"`
	// Deploys have changed a service, and have not been taken back.
	Deploys []Deploy `json:"deploys,omitempty"`
	// Waves counts the times that the release has started operations.
	Waves int `json:"waves,omitempty"`
	// Ending is set from when the release stops going forward until it has ended.
	Ending *Ending `json:"ending,omitempty"`
}

// Done is an operation, an approval or a bake that has succeeded.
type Done struct {
	Key string `json:"key"`
	// ID and Kind are set for an operation.
	ID     string `json:"id,omitempty"`
	Kind   string `json:"kind,omitempty"`
	Detail string `json:"detail"`
}

// Digest changes whenever the record needs saving.
func (r Record) Digest() string {
	r.Seq, r.Active = 0, r.Active.facts()
	return core.Digest(r)
}

// Follows reports whether a record may take the place of the saved one. A repeat of the last save may.
func (r Record) Follows(saved Record) bool {
	return r.Seq > saved.Seq || r.Seq == saved.Seq && r.Digest() == saved.Digest()
}

// For returns the record with which a spec begins. The same version keeps what it has done.
func (r Record) For(spec config.Release) Record {
	if r.Version != spec.Version {
		earlier := slices.DeleteFunc(slices.Clone(r.Earlier), func(version string) bool { return version == spec.Version })
		if r.Version != "" {
			earlier = append(earlier, r.Version)
		}
		r = Record{ID: r.ID, Seq: r.Seq, Version: spec.Version, Earlier: core.LastOf(earlier, keptVersions), Waves: r.Waves}
	}
	r.Spec = core.Digest(spec)
	r.Abandoned, r.Active, r.Setbacks, r.Ending = false, nil, nil, nil
	return r
}

// InOrder keeps an old pipeline that runs again from taking the services back unasked.
func (r Record) InOrder(version string) core.Verdict {
	if r.Abandoned || !slices.Contains(r.Earlier, version) {
		return core.Metf("no later version stands")
	}
	verdict := core.Blockedf(core.OutOfOrder, "version %s has been followed by version %s, so to apply it would go back", version, r.Version)
	return verdict.WithRemedy("If you mean to go back, waive the proof.", core.ProofInOrder)
}

// OperationKey stands for one spec in one step, so a spec that is corrected runs again.
func OperationKey(step config.ReleaseStep, spec config.Spec) string {
	return step.Name + "/" + core.Digest(spec)
}

// GateKey stands for an approval or a bake. Each holds only for the very spec that it was part of.
func (r Record) GateKey(step config.ReleaseStep) string { return step.Name + "/" + r.Spec }

// Find returns what was done under a key.
func (r Record) Find(key string) (Done, bool) {
	i := slices.IndexFunc(r.Done, func(done Done) bool { return done.Key == key })
	if i < 0 {
		return Done{}, false
	}
	return r.Done[i], true
}

// Left returns the specs of a step that have not succeeded.
func (r Record) Left(step config.ReleaseStep) (left config.Specs) {
	for _, spec := range step.Apply {
		if _, done := r.Find(OperationKey(step, spec)); !done {
			left = append(left, spec)
		}
	}
	return left
}

// IsDone reports whether a whole step has succeeded.
func (r Record) IsDone(step config.ReleaseStep) bool {
	if len(step.Apply) > 0 {
		return len(r.Left(step)) == 0
	}
	_, done := r.Find(r.GateKey(step))
	return done
}

// Due returns the specs of a step that are to be started.
func (r Record) Due(step config.ReleaseStep) config.Specs {
	started := slices.Concat(r.Active, r.Setbacks)
	return slices.DeleteFunc(r.Left(step), func(spec config.Spec) bool {
		return slices.ContainsFunc(started, func(o Operation) bool { return o.ID == spec.ID() })
	})
}

// Start puts some specs of a step on record as one wave, and returns what to send.
func (r *Record) Start(step config.ReleaseStep, specs config.Specs, rollback bool, requestID string) ([]core.Apply, error) {
	r.Waves++
	var applies []core.Apply
	for _, spec := range specs {
		operation := Operation{Step: step.Name, Key: OperationKey(step, spec)}
		if deploy, is := spec.(*config.Deploy); is && deploy.Rolls() {
			operation.Deploy = newDeploy(*deploy, r.Waves)
			spec = withRollback(*deploy, rollback)
		}
		apply, err := r.add(operation, spec, requestID)
		if err != nil {
			return nil, err
		}
		applies = append(applies, apply)
	}
	return applies, nil
}

// withRollback has a deploy that misses its deadline fail, and so take the release back, where it would only halt.
func withRollback(deploy config.Deploy, rollback bool) *config.Deploy {
	deploy.Rollback = deploy.Rollback || rollback
	return &deploy
}

func (r *Record) add(operation Operation, spec config.Spec, requestID string) (core.Apply, error) {
	operation.Ref = core.Ref{ID: spec.ID(), RequestID: requestID, OwnSpec: true}
	operation.Kind, operation.State, operation.Message = spec.Kind(), Running, "starting"
	r.Active = append(r.Active, operation)
	text, err := json.Marshal(spec)
	return core.Apply{Request: core.Request{ID: spec.ID(), RequestID: requestID}, Kind: spec.Kind(), Spec: text}, err
}

// Started takes in the runs that have the specs, and returns their operations.
func (r *Record) Started(runs []core.Ref) (started Operations) {
	for _, run := range runs {
		if operation := r.Operation(run.ID); operation != nil {
			operation.RunID = run.RunID
			started = append(started, *operation)
		}
	}
	return started
}

// ForgetControls is for a workflow that takes over. The one before it may never have sent those that it put on record.
func (r *Record) ForgetControls() {
	for i := range r.Active {
		r.Active[i].Aborting, r.Active[i].Unanswered = false, ""
	}
}

// Operation returns one that is in progress, or nil.
func (r *Record) Operation(id string) *Operation {
	i := slices.IndexFunc(r.Active, func(o Operation) bool { return o.ID == id })
	if i < 0 {
		return nil
	}
	return &r.Active[i]
}

// Observe takes in how the operations stand, and returns those that have ended.
func (r *Record) Observe(seen Operations) (ended Operations) {
	r.Active = nil
	for _, operation := range seen {
		r.noteDeploy(operation)
		switch {
		case !operation.Ended():
			r.Active = append(r.Active, operation)
			continue
		case operation.Undoes:
			r.noteUndo(operation)
		case operation.State == Succeeded:
			const longest = 200
			detail := fmt.Sprint(operation.Reason, ": ", core.Clip(operation.Message, longest))
			r.Done = append(r.Done, Done{Key: operation.Key, ID: operation.ID, Kind: operation.Kind, Detail: detail})
		default:
			r.Setbacks = append(r.Setbacks, operation)
		}
		ended = append(ended, operation)
	}
	return ended
}

// Failure returns an operation of the present step that has failed.
func (r Record) Failure() (Operation, bool) {
	i := slices.IndexFunc(r.Setbacks, func(o Operation) bool { return o.State == Failed })
	if i < 0 {
		return Operation{}, false
	}
	return r.Setbacks[i], true
}

// Progress judges a step that applies specs, none of which has failed.
func (r Record) Progress(step config.ReleaseStep) core.Verdict {
	// Somebody else has a hand in this operation, and only a person can say who is right.
	if len(r.Setbacks) > 0 {
		verdict := core.Blockedf(StepInterrupted, "the step %s has lost %s", step.Name, r.Setbacks[0])
		verdict.Subjects = []string{r.Setbacks[0].ID}
		return verdict.WithRemedy("A retry applies the release's spec to that operation again.")
	}
	occasion := "step " + step.Name
	if all := len(step.Apply); all > 1 {
		occasion += fmt.Sprintf(", %d of %d done", all-len(r.Left(step)), all)
	}
	return r.Active.Verdict(StepRunning, occasion)
}

// InTheWay returns the operations in progress that a new spec has to wait for. A halted
// one that the new spec names too is not among them, since it is the new spec's to correct.
func (r Record) InTheWay(spec config.Release) Operations {
	return slices.DeleteFunc(slices.Clone(r.Active), func(o Operation) bool {
		named := slices.ContainsFunc(config.WithInner(&spec), func(inner config.Spec) bool { return inner.ID() == o.ID })
		return o.State == Halted && named && !o.Aborting
	})
}

// Obsolete reports whether an operation that is in a new spec's way is at a safe point, and will not move by itself.
func Obsolete(o Operation) bool { return o.State == Halted && !o.mayStillAct() }
