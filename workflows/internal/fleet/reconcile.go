package fleet

import (
	"cmp"
	"errors"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// Reconcile implements op.Runbook.
func (r *runbook) Reconcile(o *op.Op) error {
	state, err := r.observe(o)
	if err != nil {
		return err
	}
	if changed := r.updateMembers(o, state); changed {
		return op.ErrAgain
	}
	return newReconciler(r, o, state).reconcile()
}

// observe sends any order that is due, or else reads the fleets and takes in what they show.
func (r *runbook) observe(o *op.Op) (fleet.Observation, error) {
	if err := r.Shards.Flush(o, drainStep); err != nil {
		return fleet.Observation{}, err
	}
	request := r.observeRequest()
	if r.hasChecks() {
		request.Checks = r.Checks.Request(o, r.spec.Region, r.spec.Checks, "")
	}
	// A reset forgets the drains that were ordered, but does not stop them.
	if o.Rewound() {
		request.Drain.Busy = true
	}
	state, err := op.Watch(o, "look at the fleet", fleet.ObserveFleet, request)
	if err != nil {
		return state, err
	}
	r.Resolved = state.Resolved
	r.Record.Roles = state.Roles
	r.recordDesired(o, state)
	o.ShowResources(r.resources(state))
	o.ShowSize(state.Size)
	r.reportDrains(o, state.Removal)
	// A later failure has its own time to pass.
	if state.Checks != nil && state.Checks.State == core.Met {
		o.ResetDeadline(checksStep)
	}
	return state, nil
}

// reconciler is a runbook with one fresh observation.
type reconciler struct {
	*runbook
	o     *op.Op
	state fleet.Observation
	members
}

func newReconciler(r *runbook, o *op.Op, state fleet.Observation) reconciler {
	return reconciler{runbook: r, o: o, state: state, members: r.membersIn(state)}
}

// reconcile takes the next step, from the most urgent down.
func (r reconciler) reconcile() error {
	if err := r.convergeAndDrain(); err != nil {
		return err
	}
	if err := r.deleteTemplates(); err != nil {
		return err
	}
	if err := r.claim(); err != nil {
		return err
	}
	r.settle()
	return nil
}

// convergeAndDrain works on the fleets and on their drains side by side, so that neither holds the other up.
func (r reconciler) convergeAndDrain() error {
	tainting := r.taintOutdated()
	if errors.Is(tainting, op.ErrAgain) {
		return op.ErrAgain
	}
	// No drain is ordered before the taint is on. A failure to set it holds up nothing else.
	if tainting == nil {
		if ordersDue := r.planDrains(r.o, r.checkedRemoval()); ordersDue {
			return op.ErrAgain
		}
	}

	converging := r.converge()
	draining := cmp.Or(tainting, r.awaitDrains())
	demand := r.expectDemand()
	err := r.mostSevere(converging, draining, demand)
	if tainting != nil || errors.Is(err, op.ErrAgain) {
		return err
	}
	return r.liftBeforeHalt(err)
}

// mostSevere picks which stall to show. A wait for a maintenance window may last for days, so it hides nothing.
func (r reconciler) mostSevere(converging, draining, demand error) error {
	shown := converging
	if r.drainsComeFirst(converging, draining) {
		shown = draining
	}
	if shown == nil || op.Delayed(shown) && demand != nil {
		return demand
	}
	return shown
}

// drainsComeFirst puts a drain that needs a person before any other halt, but not before
// capacity that is still on its way. A rejection is shown once the rejected fleet has been cleared away.
func (r reconciler) drainsComeFirst(converging, draining error) bool {
	_, convergingHalts := op.Halts(converging)
	_, drainingHalts := op.Halts(draining)
	switch {
	case draining == nil:
		return false
	case converging == nil, op.Delayed(converging):
		return true
	}
	return convergingHalts && (drainingHalts || r.Rejected != nil)
}

func (r reconciler) settle() {
	if r.Record.Destroying {
		r.o.Settle(core.Succeeded, core.Destroyed, fleet.NoneLeft(r.spec.Name, r.state.Others))
		return
	}
	r.MayAdopt = false
	switch wanted := r.wanted; {
	case wanted.State() != fleet.MemberActive:
		r.o.Settle(core.Steady, core.Unverified, wanted.ID+" has a capacity of 0, and no instance of its request has passed the gates yet")
	case wanted.Desired.Fallback > 0:
		r.o.Settle(core.Steady, core.OnDemandFallback, r.state.Gate.Message+", until there is spot capacity again")
	default:
		r.o.Settle(core.Steady, core.FleetReady, r.state.Gate.Message)
	}
}
