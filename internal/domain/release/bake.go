package release

import (
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
)

// Bake adds up what the checks of a step have said. Only time during which they were watched counts.
type Bake struct {
	Checks checks.Streak `json:"checks"`
	// Passing is how long they have passed since they last failed.
	Passing time.Duration `json:"passing,omitempty"`
	// NotPassing is how long they have failed or had no result, in all.
	NotPassing time.Duration `json:"notPassing,omitempty"`

	// Verdict is on the whole step. It is Met once the bake is over.
	core.Verdict `json:"verdict"`
	// Failed is set once a failure has lasted, which alone may roll a release back.
	Failed bool `json:"failed,omitempty"`
}

// Read returns the bake after one more reading of the checks.
func (r BakeRequest) Read(verdict core.Verdict, at time.Time) Bake {
	bake, before := r.Bake, r.Bake.Checks
	watched := at.Sub(before.Until)
	if watched < 0 || watched > checks.LongestGap {
		watched = 0
	}
	bake.Checks.Add(verdict, at)

	switch {
	case verdict.State != core.Met:
		bake.NotPassing += watched
	case before.Verdict.State == core.Met:
		bake.Passing += watched
	}
	if verdict.Reason == checks.Failing {
		bake.Passing = 0
	}
	bake.Failed = bake.Checks.FailedFor(time.Duration(r.FailAfter))
	bake.Verdict = r.judge(bake)
	return bake
}

func (r BakeRequest) judge(bake Bake) core.Verdict {
	verdict := bake.Checks.Verdict
	switch {
	case verdict.State == core.Met && bake.Passing >= time.Duration(r.For):
		return verdict
	case verdict.State == core.Met:
		return core.Pendingf(core.Baking, "the checks pass, and must do so for %s", r.For)
	case bake.Failed:
		verdict.State = core.Blocked
		return verdict
	case bake.NotPassing >= time.Duration(r.Timeout):
		return verdict.Overdue(time.Duration(r.Timeout))
	}
	return verdict
}

// Left is how much longer the checks must pass.
func (r BakeRequest) Left() time.Duration { return max(time.Duration(r.For)-r.Bake.Passing, 0) }
