package op

import (
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
)

// forward is all that a workflow does whose id is not its spec's. The id is the
// lock, so the workflow with the right one does the work, and this one stands
// in for it. It reports whether there is more to do in a new run.
func (o *Op) forward() (more bool) {
	o.longRunning = true
	target := core.Request{ID: o.state.Status.ID}
	if !o.state.Forwarded {
		target.RequestID = Token(o.ctx)
		apply := core.Apply{Request: target, Kind: o.state.Status.Kind, Spec: o.spec}
		if _, err := Try(o.ctx, "forward to "+target.ID, core.ForwardSpec, apply); err != nil {
			o.Settle(core.Failed, core.ForwardRefused, err.Error())
			return false
		}
		o.state.Forwarded = true
	}
	for {
		o.passOn()
		switch {
		case o.state.Status.Phase.Closed():
			return false
		case workflow.GetInfo(o.ctx).GetContinueAsNewSuggested():
			return true
		}
		status, err := Watch(o, "follow "+target.ID, core.MirrorStatus, target)
		if err == nil {
			o.state.Status = status
			// Receipts are forgotten in time, and this one has done its job.
			target.RequestID = ""
		}
		o.scheduleNext(err)
	}
}

func (o *Op) passOn() {
	for {
		m, ok := o.inbox.next()
		if !ok {
			return
		}
		if err := workflow.SignalExternalWorkflow(o.ctx, o.state.Status.ID, "", m.signal, m.payload).Get(o.ctx, nil); err != nil {
			workflow.GetLogger(o.ctx).Warn("Cannot pass a control on", "signal", m.signal, "error", err)
		}
	}
}
