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
		apply := core.Apply{Request: target, Kind: o.state.Status.Kind, Spec: o.spec, Requester: o.state.Requester}
		if _, err := Try(o.ctx, "forward to "+target.ID, core.ForwardSpec, apply); err != nil {
			o.Settle(core.Failed, core.ForwardRefused, err.Error())
			return false
		}
		o.state.Forwarded = true
	}
	for {
		o.passOn(target)
		o.inbox.FinishUpdates(o.ctx)
		switch {
		case o.inbox.Waiting():
			continue
		case o.state.Status.Phase.Closed():
			return false
		case workflow.GetInfo(o.ctx).GetContinueAsNewSuggested():
			return true
		}
		status, err := Watch(o, "follow "+target.ID, core.MirrorStatus, target)
		if err == nil {
			o.mirror(status, target)
			// Receipts are forgotten in time, and this one has done its job.
			target.RequestID = ""
		}
		o.scheduleNext(err)
	}
}

func (o *Op) mirror(status core.Status, target core.Request) {
	o.state.Status = status
	if receipt, answered := status.Receipt(target.RequestID); answered {
		o.state.Started = receipt.Accepted && receipt.Seq == 0
	}
}

func (o *Op) passOn(target core.Request) {
	for m, ok := o.inbox.Take(); ok; m, ok = o.inbox.Take() {
		if m.cancel && !o.mayAbort(target) {
			o.show(core.Aborted, "", core.AbortRequested, "this workflow has stopped following "+target.ID+", which it did not start, and which goes on", "")
			continue
		}
		err := workflow.SignalExternalWorkflow(o.ctx, target.ID, "", m.Signal, m.Payload).Get(o.ctx, nil)
		if err != nil {
			workflow.GetLogger(o.ctx).Warn("Cannot pass a control on", "signal", m.Signal, "error", err)
		}
		m.Answer("passed on to "+target.ID+", whose page shows what came of it", err)
	}
}

// mayAbort reports whether a cancel is to end the operation too. It is only if this workflow is known to have started that.
func (o *Op) mayAbort(target core.Request) bool {
	if workflow.GetVersion(o.ctx, "cancels-only-its-own", workflow.DefaultVersion, 1) == workflow.DefaultVersion {
		return true
	}
	if target.RequestID != "" {
		status, err := Try(o.ctx, "see who started "+target.ID, core.MirrorStatus, core.Wait[core.Request]{For: target})
		if err == nil {
			o.mirror(status, target)
		}
	}
	return o.state.Started
}

func (o *Op) forwardingNotice() string {
	cancel := "It did not start that operation, so cancelling it leaves the operation running."
	if o.state.Started {
		cancel = "It started that operation, so cancelling it aborts the operation."
	}
	return "> **This workflow only forwards to `" + o.state.Status.ID + "`,** which does the work. " + cancel + "\n\n"
}
