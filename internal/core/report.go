package core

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
