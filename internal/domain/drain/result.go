package drain

import (
	"fmt"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Batch is the argument of every step's activity.
type Batch struct {
	Region string `json:"region"`
	// Source is set for the actions of one source.
	Source    SourceName      `json:"source,omitempty"`
	Instances []Instance      `json:"instances"`
	Pools     map[string]Pool `json:"pools,omitempty"`
}

// IDs lists the batch's instances.
func (b Batch) IDs() []string {
	ids := make([]string, len(b.Instances))
	for i, in := range b.Instances {
		ids[i] = in.ID
	}
	return ids
}

// Results answers a Batch.
type Results struct {
	// Results has one for each instance, in order.
	Results []Result `json:"results"`
	// Pools are those that the results' placements name.
	Pools map[string]Pool `json:"pools,omitempty"`
}

// Fingerprint implements core.Fingerprinted.
func (r Results) Fingerprint() core.Fingerprint {
	parts := make([]core.Fingerprint, len(r.Results))
	for i, result := range r.Results {
		parts[i] = result.Fingerprint()
	}
	return core.Combine(parts)
}

// Result is a step's verdict on one instance, with what it found out.
type Result struct {
	Verdict  core.Verdict    `json:"verdict"`
	Evidence []core.Evidence `json:"evidence,omitempty"`
	// Acted is set if the step changed something, or may have. Did says what, for the audit trail.
	Acted bool   `json:"acted,omitempty"`
	Did   string `json:"did,omitempty"`
	// Moved names the pods or tasks that this sets moving.
	Moved []string `json:"moved,omitempty"`
	// Restored is set if the source has been put back, and no earlier call can still take it out.
	Restored bool `json:"restored,omitempty"`

	// WorkLeft marks a verdict that names work on the instance, as opposed to a read that failed.
	WorkLeft bool `json:"workLeft,omitempty"`
	// Cut marks a source that is empty because the instance went down, and not because its work moved.
	Cut bool `json:"cut,omitempty"`
	// Partial marks a search that passed although some of its reads failed.
	Partial bool `json:"partial,omitempty"`
	// Empty lists the sources in which the instance has nothing.
	Empty []SourceName `json:"empty,omitempty"`
	// Restart goes with a Stale verdict.
	Restart Restart `json:"restart,omitzero"`
	// Again is when a step that recurs is next due.
	Again time.Duration `json:"again,omitempty"`
	// Milestone changes when a wait has made progress, which gives it all its time again.
	Milestone string `json:"milestone,omitempty"`

	// These are set only where they are new.
	State   observed.InstanceState `json:"state,omitzero"`
	Listed  *bool                  `json:"listed,omitempty"`
	Vacated time.Time              `json:"vacated,omitzero"`
	Updates []Update               `json:"updates,omitempty"`
	Lost    []string               `json:"lost,omitempty"`

	// These are what the step found.
	Placement *Placement              `json:"placement,omitempty"`
	Node      string                  `json:"node,omitempty"`
	Host      *observed.ContainerHost `json:"host,omitempty"`
	Targets   []observed.Registration `json:"targets,omitempty"`
	Command   Command                 `json:"command,omitzero"`
	Served    Served                  `json:"served,omitzero"`
}

// Restart says what has to be repeated.
type Restart struct {
	// Source goes on from the step From, or with none from its first.
	Source SourceName `json:"source,omitempty"`
	From   Action     `json:"from,omitempty"`
	// Resend is set for commands that have ended and do not count.
	Resend bool `json:"resend,omitempty"`
	// Budget has to be asked again.
	Budget string `json:"budget,omitempty"`
}

// Update is what a step found out about a cause.
type Update struct {
	// Cause is its ID.
	Cause      string `json:"cause"`
	Admit      bool   `json:"admit,omitempty"`
	CordonOnly bool   `json:"cordonOnly,omitempty"`
	// Close, if set, says why it no longer counts.
	Close    string    `json:"close,omitempty"`
	Deadline time.Time `json:"deadline,omitzero"`
	HookOver bool      `json:"hookOver,omitempty"`
}

// Passed reports whether the drain may go on.
func (r Result) Passed() bool { return r.Verdict.State == core.Met }

// FoundNothing reports whether an observation found no work, even if another has to confirm that.
func (r Result) FoundNothing() bool { return r.Passed() || r.Verdict.Reason == core.Confirming }

// ChangesDrain reports whether the result has a change that the drain's other steps should be given.
func (r Result) ChangesDrain() bool {
	return r.State.Name != "" || r.Listed != nil || len(r.Updates) > 0
}

// Fingerprint implements core.Fingerprinted.
func (r Result) Fingerprint() core.Fingerprint {
	seen := r.Verdict.Fingerprint()
	if r.ChangesDrain() || !r.Vacated.IsZero() || len(r.Lost) > 0 {
		seen.Facts += " with news"
	}
	return seen
}

// Passed is the result of a step that lets the drain go on.
func Passed(evidence ...core.Evidence) Result {
	return Result{Verdict: core.Metf(""), Evidence: evidence}
}

// Quiet is a passive step's result while nothing happens.
func Quiet() Result {
	return Result{Verdict: core.Verdict{State: core.Pending, Reason: core.Watching}}
}

// AllOf returns the first result that has not passed, or else the evidence of them all.
func AllOf(results ...Result) Result {
	all := Passed()
	for _, result := range results {
		if !result.Passed() {
			return result
		}
		all.Evidence = append(all.Evidence, result.Evidence...)
		all.Lost = append(all.Lost, result.Lost...)
	}
	return all
}

// NotEmpty is the result for a source that the drain had finished with, and that the final proof does not show empty.
func NotEmpty(source Source, seen Result) Result {
	verdict := seen.Verdict
	if len(verdict.Waivable) == 0 {
		verdict.Waivable = []core.Proof{source.Proof}
	}
	// Only work can be moved. A failed read is tried again, and a halt needs a person.
	hasWork := seen.WorkLeft || verdict.State == core.Stale ||
		slices.Contains([]core.Reason{core.TasksRemain, core.TargetsDraining, core.VolumesAttached, core.Confirming}, verdict.Reason)
	if !hasWork {
		return Result{Verdict: verdict}
	}
	return restart(verdict, Restart{Source: source.Name, Resend: seen.Restart.Resend})
}

// WithWaivers adds to a proof the operator's word on the sources that it skipped.
func (in Instance) WithWaivers(result Result) Result {
	for _, source := range Sources() {
		waiver, waived := in.Waiver(source.Proof)
		if waived && result.Passed() && !slices.Contains(result.Evidence, waiver.Evidence()) {
			result.Evidence = append(result.Evidence, waiver.Evidence())
		}
	}
	return result
}

func proven(proof core.Proof, format string, args ...any) Result {
	return Passed(core.Evidence{Proof: proof, Detail: fmt.Sprintf(format, args...)})
}

// notChecked is the result for a source that the settings tell the worker not to look in.
func notChecked(proof core.Proof, why string) Result {
	return Passed(core.Evidence{Proof: proof, Detail: "not checked, because " + why, NotChecked: true})
}

// absentFrom adds to a result that the instance has nothing in a source.
func (r Result) absentFrom(source SourceName) Result {
	if r.Passed() {
		r.Empty = []SourceName{source}
	}
	return r
}

func restart(verdict core.Verdict, what Restart) Result {
	verdict.State = core.Stale
	return Result{Verdict: verdict, Restart: what}
}

// confirming has a step observe again once every read shows what happened at t.
func confirming(t time.Time, clock core.Clock, format string, args ...any) Result {
	return Result{Verdict: core.Pendingf(core.Confirming, format, args...), Again: t.Add(clock.Lag).Sub(clock.Now)}
}
