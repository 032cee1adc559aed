package roll

import (
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/roll"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// This file keeps a halt, which may last for days, from leaving a group unable to launch.

// putOffHalt takes the error of an observation or a step. It puts a halt off if there are launches to resume first.
func (r *runbook) putOffHalt(o *op.Op, err error, ofStep bool) error {
	verdict, halts := op.Halts(err)
	if !halts {
		return err
	}
	var failure *core.Verdict
	if ofStep {
		failure = &verdict
	}
	if r.Record.GiveUpCancels(failure, o.Now()) {
		return op.ErrAgain
	}
	return err
}

// resumeLaunches needs no observation, since that may be what has failed.
func (r *runbook) resumeLaunches(o *op.Op) error {
	choice := roll.Choice{Run: runID(o)}
	if o.Rewound() {
		choice.Run = r.Record.Rewound // The activity refuses what a record from before the reset asks for.
	}
	for _, group := range r.Record.Groups {
		if group.Surge == nil || group.Surge.ResumeAt.IsZero() {
			continue
		}
		why := core.Pendingf(core.Confirming, "the roll cannot go on, and will resume Launch in %s once no call can still lower its desired capacity", group.Name)
		if err := o.Delay("wait to resume the launches of "+group.Name, why, group.Surge.ResumeAt); err != nil {
			return err
		}
		request := roll.GroupRequest{Choice: choice, Region: r.spec.Region, Group: group.Name, Tag: group.Surge.Tag, ResumeLaunches: true}
		if err := r.prepare(o, request); err != nil {
			return err
		}
		o.ShowResources(nil) // They say that Launch is suspended, and the next observation may fail.
	}
	return nil
}
