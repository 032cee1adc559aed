package core

import (
	"slices"
	"strings"
)

// Plan is what applying a spec would do.
type Plan struct {
	ID string `json:"id"`
	// Sees describes the world as it is.
	Sees []string `json:"sees"`
	// Changes is empty if there is nothing to do.
	Changes []Change `json:"changes"`
	// Halts, if set, is what would stop the operation.
	Halts *Verdict `json:"halts"`
}

// Change is one step of a plan.
type Change struct {
	Action   string  `json:"action"`
	Destroys bool    `json:"destroys"`
	Proofs   []Proof `json:"proofs,omitempty"`
	// Differences are those of the task definition or the fleet request, with secrets hidden.
	Differences []Difference `json:"differences,omitempty"`
}

// CheckResult is the outcome of one of doctor's checks.
type CheckResult string

// The outcomes. A skipped check says why.
const (
	CheckPassed  CheckResult = "pass"
	CheckFailed  CheckResult = "fail"
	CheckSkipped CheckResult = "skip"
)

// Check is one line of doctor's report.
type Check struct {
	Name   string      `json:"name"`
	Result CheckResult `json:"result"`
	Detail string      `json:"detail"`
}

// NewPlan returns one that sees and changes nothing. Its lists are empty, and not null, in JSON.
func NewPlan(id string) Plan { return Plan{ID: id, Sees: []string{}, Changes: []Change{}} }

// Expect adds to a plan a condition that the operation would wait for.
func (p *Plan) Expect(verdict Verdict) {
	p.Sees = append(p.Sees, verdict.Message)
	if verdict.State != Met && p.Halts == nil {
		p.Halts = &verdict
	}
}

// Rehearsal is the plan as a dry run records it. The proofs of its changes are marked as not
// checked, apart from those that were, since they depend on steps that a dry run does not take.
func (p Plan) Rehearsal(checked ...Evidence) (message string, evidence []Evidence) {
	const mostActions = 20
	for _, e := range checked {
		if !slices.Contains(evidence, e) {
			evidence = append(evidence, e)
		}
	}
	var actions []string
	for _, change := range p.Changes {
		actions = append(actions, change.Action)
		for _, proof := range change.Proofs {
			if !slices.ContainsFunc(evidence, func(e Evidence) bool { return e.Proof == proof }) {
				evidence = append(evidence, Evidence{Proof: proof, Detail: "not checked in a dry run", NotChecked: true})
			}
		}
	}
	if more := len(actions) - mostActions; more > 0 {
		actions = append(actions[:mostActions], "take "+Count(more, "more step"))
	}

	message = "it would change nothing"
	if len(actions) > 0 {
		message = "it would " + strings.Join(actions, "; ")
	}
	switch stop := p.Halts; {
	case stop == nil:
	case stop.State == Blocked:
		message += "; today it would halt as " + string(stop.Reason) + ": " + stop.Message
	default:
		message += "; today it would wait as " + string(stop.Reason) + ": " + stop.Message
	}
	return OneLine(message), evidence
}
