package fleet

import (
	"slices"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

const (
	checksStep = "wait for the checks"
	// failingStep has the deadline of one unbroken failure.
	failingStep = "wait for the checks to stop failing"
)

// hasChecks is false once a person has waived them, until the replacement is over.
func (r *runbook) hasChecks() bool { return len(r.spec.Checks) > 0 && r.ChecksWaiver == nil }

func (r *runbook) resetChecks() {
	r.Checks.Reset()
	r.ChecksWaiver = nil
}

// checksVerdict is for a step of a replacement. An older worker's observation has none, which proves nothing.
func (r reconciler) checksVerdict() core.Verdict {
	if r.state.Checks == nil {
		return core.Pendingf(checks.Unknown, "the worker that observed the fleet did not read its checks")
	}
	return *r.state.Checks
}

// expectChecks holds back a step of a replacement.
func (r reconciler) expectChecks() error {
	if !r.hasChecks() {
		return nil
	}
	return r.o.Expect(checksStep, r.checksVerdict(), r.timeout())
}

// proveChecks holds back a candidate that has passed its gates, and rejects it if a check keeps failing.
// The checks passed before it was launched, so the failure is taken for its own.
func (r reconciler) proveChecks(candidate *member) error {
	if !r.hasChecks() {
		return nil
	}
	verdict := r.checksVerdict()
	if verdict.Reason != checks.Failing {
		r.o.ResetDeadline(failingStep)
		return r.expectChecks()
	}
	err := r.o.Expect(failingStep, verdict, r.timeout())
	if overdue, lasted := op.Halts(err); lasted {
		r.o.ResetDeadline(failingStep)
		r.o.ResetDeadline(checksStep)
		r.reject(r.o, candidate, overdue.Message)
		return op.ErrAgain
	}
	// A check that swings between failing and unknown must still halt in the end.
	if overall := r.expectChecks(); isHalt(overall) {
		return overall
	}
	return err
}

func isHalt(err error) bool {
	_, halts := op.Halts(err)
	return halts
}

// checksEvidence is for the audit trail of a step that the checks have let go.
func (r reconciler) checksEvidence() []core.Evidence {
	switch {
	case r.ChecksWaiver != nil:
		return []core.Evidence{r.ChecksWaiver.Evidence()}
	case r.state.Checks != nil && r.state.Checks.State == core.Met:
		return []core.Evidence{{Proof: checks.Proof, Detail: r.state.Checks.Message}}
	}
	return nil
}

// checkedRemoval leaves out the old instances that an older worker has picked without reading the checks.
func (r reconciler) checkedRemoval() fleet.Removal {
	removal := r.state.Removal
	if !r.hasChecks() || r.state.Checks != nil || r.Record.Destroying {
		return removal
	}
	removal.Submit = slices.DeleteFunc(slices.Clone(removal.Submit), func(submission fleet.Submission) bool {
		m := r.Record.Member(submission.FleetID)
		isWanted := r.wanted != nil && r.wanted.Member == m
		return !isWanted && m.State() != fleet.MemberCancelled
	})
	return removal
}
