package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

const unrecordedStep = "look for unrecorded fleets"

// converge takes the next step towards one ready fleet that runs the request,
// or towards none at all. It returns nil when only drains may be left.
func (r reconciler) converge() error {
	if err := r.adoptIfAllowed(); err != nil {
		return err
	}
	if r.Record.Destroying {
		return r.cancelAll()
	}
	// While the old fleet only waits for EC2, the new one has its turn.
	resizingOld := r.resizeOldFleet()
	if errors.Is(resizingOld, op.ErrAgain) {
		return op.ErrAgain
	}
	return cmp.Or(r.runRequest(), resizingOld)
}

// runRequest launches the fleet of the resolved request, proves it, and then retires every other.
func (r reconciler) runRequest() error {
	if r.Resolved == nil {
		return r.awaitFirstResolution()
	}
	if err := r.o.Expect("compare hashes", fleet.Comparable(r.Record, r.Resolved), 0); err != nil {
		return err
	}
	if err := r.discardCandidates(); err != nil {
		return err
	}
	if r.wanted == nil || r.wanted.ID == "" {
		return r.launch()
	}
	if err := r.expectListed(r.wanted); err != nil {
		return err
	}
	if err := r.resize(r.wanted); err != nil {
		return err
	}
	if err := r.prove(r.wanted); err != nil {
		return err
	}
	if err := r.retireOldFleets(); err != nil {
		return err
	}
	return cmp.Or(r.expectAllAccounted(), r.expectResolved())
}

// awaitFirstResolution is for a request that names an image or a template which has not been found yet.
func (r reconciler) awaitFirstResolution() error {
	// Whatever this request is meant to be, it has overtaken any candidate.
	if r.state.Unresolved.State == core.Blocked {
		if err := r.discardCandidates(); err != nil {
			return err
		}
	}
	return r.expectResolved()
}

// expectListed waits for EC2 to show what became of a member's launch or cancel.
func (r reconciler) expectListed(m *member) error {
	name := cmp.Or(m.ID, "the launch "+m.Token)
	verdict := core.Metf("")
	if m.seen.Condition == fleet.Unconfirmed {
		verdict = core.Pendingf(core.FleetUnconfirmed, "EC2 does not show yet what has become of %s", name)
		if m.seen.State != "" {
			verdict.Message += fmt.Sprintf(", which it lists as %s", m.seen.State)
		}
	}
	// The wait ends by itself with the consistency window, however short ready.timeout is.
	return r.o.Expect("confirm "+name, verdict, max(r.timeout(), slowEC2))
}

// prove waits for a fleet's capacity to pass its gates. A candidate that misses its deadline is rejected.
func (r reconciler) prove(m *member) error {
	isCandidate := m.State() == fleet.MemberCandidate
	needed := m.Desired.Needed
	if isCandidate && needed.Total() == 0 && r.Record.Capacity > 0 {
		return r.awaitRoom(m.ID)
	}

	err := r.o.Expect(readyStep(m), r.state.Gate, r.timeout())
	verdict, overdue := op.Halts(err)
	switch {
	case overdue && isCandidate:
		r.reject(r.o, m, verdict.Message)
		return op.ErrAgain
	case overdue:
		verdict.Reason = core.FleetNotReady
		verdict.Remedy = "Fix what keeps the instances from starting or serving, or apply another spec. The fleet keeps trying."
		return r.o.Expect(readyStep(m), verdict, r.timeout())
	case err != nil:
		return err
	case !needed.Exceeds(m.Verified):
		return nil
	}
	if isCandidate {
		if err := r.proveChecks(m); err != nil {
			return err
		}
	}
	m.Activate(needed)
	r.o.Note(core.EventNoticed, r.state.Gate.Message, r.checksEvidence()...)
	return op.ErrAgain
}

func readyStep(m *member) string { return "wait for " + m.ID + " to be ready" }

func (r reconciler) expectAllAccounted() error {
	return r.o.Expect(unrecordedStep, fleet.Accounted(nameOf(r.spec), r.state.Others), 0)
}

func (r reconciler) expectResolved() error {
	verdict := core.Metf("")
	if r.state.Unresolved != nil {
		verdict = *r.state.Unresolved
	}
	return r.o.Expect("resolve the request", verdict, r.timeout())
}

func (r reconciler) awaitRoom(fleetID string) error {
	step := "make room for " + fleetID
	if hold := r.state.Hold; hold != nil {
		return r.o.Expect(step, *hold, 0)
	}
	if !r.state.NextWindow.IsZero() {
		return r.awaitWindow(step, fleet.AwaitingWindow("the replacement goes on", r.state.NextWindow))
	}
	verdict := core.Pendingf(core.MakingRoom, "%s has no room until old instances have gone", fleetID).WithRemedy("See what keeps them, or set a greater `replace.maxSurge`.")
	return r.o.Expect(step, verdict, time.Duration(r.spec.Drain.WithDefaults().Timeout)+slowEC2)
}

// awaitWindow holds a step back until the next maintenance window, in which it has a new deadline.
func (r reconciler) awaitWindow(step string, why core.Verdict) error {
	r.o.ResetDeadline(step)
	return cmp.Or(r.o.Delay(step, why, r.state.NextWindow), op.ErrAgain)
}
