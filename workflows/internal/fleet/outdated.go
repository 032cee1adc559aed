package fleet

import (
	"cmp"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// taintOutdated keeps pods off the old nodes while a replacement is under way. While it
// stands still those nodes may serve for days, so the taint is lifted.
func (r reconciler) taintOutdated() error {
	nodes := r.state.Outdated
	if nodes != (fleet.OutdatedNodes{}) && !has(r.o, taintsOutdated) {
		return nil
	}
	r.Tainted = nodes.Tainted
	underWay := !r.Halted && !r.Record.Destroying && r.state.NextWindow.IsZero() && r.state.Hold == nil
	switch {
	case underWay && nodes.Untainted:
		return cmp.Or(r.setTaint(r.o, true), op.ErrAgain)
	case !underWay && nodes.Tainted:
		return cmp.Or(r.setTaint(r.o, false), op.ErrAgain)
	}
	return nil
}

// liftBeforeHalt takes the error with which a reconcile ends. A halt is shown only once the taint has gone.
func (r reconciler) liftBeforeHalt(err error) error {
	_, halts := op.Halts(err)
	isNews := halts != r.Halted
	r.Halted = halts
	if isNews && halts && r.Tainted {
		return op.ErrAgain
	}
	return err
}

func (r *runbook) setTaint(o *op.Op, tainted bool) error {
	request := fleet.TaintRequest{Region: r.spec.Region, Tainted: tainted}
	for _, member := range r.Record.Members {
		if member.IsCancelled() {
			request.FleetIDs = append(request.FleetIDs, member.ID)
		}
	}
	act, err := op.Do(o, "taint the old nodes", fleet.TaintOutdatedNodes, request)
	if err != nil {
		r.Tainted = r.Tainted || tainted
		return err
	}
	r.Tainted = tainted
	o.Note(core.EventDone, act.Message)
	return nil
}
