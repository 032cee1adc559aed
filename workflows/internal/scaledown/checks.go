package scaledown

import (
	"fmt"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/workflows/internal/checks"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// awaitChecksToStop holds back the removal of a replica. It returns the evidence for the audit trail.
func (r *runbook) awaitChecksToStop(o *op.Op, set observed.StatefulSet) ([]core.Evidence, error) {
	if len(r.spec.Checks) == 0 {
		return nil, nil
	}
	step := "wait for the checks before stopping " + set.Pod(set.Last())
	if waivers := o.Waivers(step); len(waivers) > 0 {
		return []core.Evidence{waivers[0].Evidence()}, nil
	}
	verdict := r.readChecks(o, fmt.Sprint(step, set.Generation))
	return []core.Evidence{checks.Evidence(verdict)}, checks.Expect(o, step, verdict, r.timeout())
}

// awaitChecksToDelete holds back the deletion of an ordinal's claims, which no override may unlock.
func (r *runbook) awaitChecksToDelete(o *op.Op, set observed.StatefulSet, ordinal observed.Ordinal) error {
	if len(r.spec.Checks) == 0 {
		return nil
	}
	pod := set.Pod(ordinal.Number)
	// Each drain of an ordinal ends with a lock pod of its own.
	verdict := r.readChecks(o, ordinal.Pod.UID)
	verdict.Waivable = nil
	if err := checks.Expect(o, "wait for the checks before deleting the claims of "+pod, verdict, r.timeout()); err != nil {
		return err
	}
	o.Note(core.EventNoticed, "the checks let the claims of "+pod+" go", checks.Evidence(verdict))
	return nil
}

func (r *runbook) readChecks(o *op.Op, occasion string) core.Verdict {
	return checks.Read(o.Context(), r.Checks.Request(o, "", r.spec.Checks, occasion))
}
