package roll

import (
	"cmp"
	"fmt"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/roll"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

func (r *runbook) carryOut(o *op.Op, step roll.Step) error {
	switch {
	case step.Mark != nil:
		return r.mark(o, *step.Mark)
	case step.Prepare != nil:
		return r.prepare(o, *step.Prepare)
	case step.Launch != nil:
		return r.launch(o, *step.Launch)
	case step.Submit != nil:
		r.Shards.Submit(step.Submit, nil)
		return nil
	case step.Patch != nil:
		return r.patch(o, *step.Patch)
	case step.Withdraw != nil:
		r.Shards.Withdraw(step.Withdraw.Request, step.Withdraw.InstanceIDs...)
		return nil
	case step.Cancel != nil:
		return r.cancel(o, *step.Cancel)
	case step.Restore != nil:
		return r.restore(o, *step.Restore)
	case !step.Until.IsZero():
		return o.Delay(step.Name, step.Verdict, step.Until)
	}
	return o.Expect(step.Name, step.Verdict, step.Timeout)
}

// change takes a step, and puts on the record what it did.
func change[In any](o *op.Op, step string, activity core.Activity[In, core.Act], request In) error {
	act, err := op.Do(o, step, activity, request)
	if err == nil && act.Message != "" {
		o.Note(core.EventDone, act.Message, act.Evidence...)
	}
	return err
}

func (r *runbook) mark(o *op.Op, request roll.MarkRequest) error {
	return change(o, "mark the nodes", roll.MarkNodes, request)
}

func (r *runbook) prepare(o *op.Op, request roll.GroupRequest) error {
	err := change(o, "prepare "+request.Group, roll.PrepareGroup, request)
	r.Record.Prepared(request, err == nil, o.Now())
	return err
}

func (r *runbook) restore(o *op.Op, request roll.GroupRequest) error {
	err := change(o, "restore "+request.Group, roll.RestoreGroup, request)
	if err == nil {
		r.Record.Restored(request.Group, o.Now())
	}
	return err
}

func (r *runbook) launch(o *op.Op, request roll.Launch) error {
	launched, err := op.Do(o, "launch the replacements", roll.LaunchReplacements, request)
	if err != nil {
		r.Record.LaunchFailed(op.MayHaveActed(err))
		return err
	}
	r.Record.Launched(launched, o.Now())
	if launched.Count > 0 {
		what := cmp.Or(core.Some(launched.InstanceIDs), core.Count(launched.Count, "instance"))
		o.Note(core.EventDone, fmt.Sprintf("had %s launch %s in %s", request.Group, what, cmp.Or(request.Zone, "a zone of its choice")))
	}
	return nil
}

func (r *runbook) cancel(o *op.Op, request roll.CancelRequest) error {
	err := change(o, "cancel the launches of "+request.Group, roll.CancelLaunches, request)
	if err == nil {
		r.Record.Cancelled(request, o.Now())
	}
	return err
}

func (r *runbook) patch(o *op.Op, request roll.PatchRequest) error {
	sent, err := op.Do(o, "send the commands", roll.PatchInstances, request)
	if err != nil {
		if op.MayHaveActed(err) {
			r.Record.PatchedAt = o.Now()
		}
		return err
	}
	r.Record.Patched(sent)
	what := "the commands"
	if len(request.Commands) == 0 {
		what = "a reboot"
	}
	o.Note(core.EventDone, fmt.Sprintf("sent %s to %s, as the SSM command %s", what, core.Some(sent.InstanceIDs), sent.CommandID))
	return nil
}
