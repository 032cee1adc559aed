package drain

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/model"
)

// obey carries out an order. Every order may come twice.
func (s *Shard) obey(ctx workflow.Context, order model.DrainOrder) {
	if order.Action == model.DrainSubmit && order.Cause != nil {
		s.submit(ctx, *order.Cause, order.InstanceIDs)
		return
	}
	for _, d := range s.Drains {
		named := slices.Contains(order.InstanceIDs, d.InstanceID)
		switch {
		case d.Stage == model.StageDone || s.cause(d).Fleet.FleetName != order.From:
		case order.Action == model.DrainAbort, order.Action == model.DrainRecall && named && !d.Begun:
			s.interrupt(d)
			d.Withdrawn = true
		case order.Action == model.DrainResume && named:
			s.resume(ctx, d, order.Waiver)
		}
	}
}

func (s *Shard) submit(ctx workflow.Context, cause model.DrainCause, instanceIDs []string) {
	var earlier model.DrainCause
	if i := slices.IndexFunc(s.Causes, func(c model.DrainCause) bool { return c.Fleet.ID == cause.Fleet.ID }); i >= 0 {
		earlier, s.Causes[i] = s.Causes[i], cause
	} else {
		s.Causes = append(s.Causes, cause)
	}
	for _, d := range s.Drains {
		if d.FleetID != cause.Fleet.ID || d.Outcome != "" || earlier.Equal(cause) {
			continue
		}
		// A newer spec may be the very mend that a blocked drain was waiting for.
		d.Revision = cause.Revision
		s.interrupt(d)
		if d.Verdict.State == model.Blocked && (earlier.Timeout != cause.Timeout || !slices.Equal(earlier.Commands, cause.Commands)) {
			s.resume(ctx, d, nil)
		}
	}
	for _, id := range instanceIDs {
		s.Drains = slices.DeleteFunc(s.Drains, func(d *tracked) bool {
			return d.InstanceID == id && d.Stage == model.StageDone && d.Outcome == model.DrainWithdrawn
		})
		if !slices.ContainsFunc(s.Drains, func(d *tracked) bool { return d.InstanceID == id }) {
			d := &tracked{Drain: model.Drain{InstanceID: id, FleetID: cause.Fleet.ID, Revision: cause.Revision}}
			s.enter(ctx, d, model.StageAdmit)
			s.Drains = append(s.Drains, d)
		}
	}
}

// resume gives a drain's stage a fresh start, with a waiver if there is one.
func (s *Shard) resume(ctx workflow.Context, d *tracked, waiver *model.Waiver) {
	s.interrupt(d)
	if waiver != nil && !slices.Contains(d.Waivers, *waiver) {
		d.Waivers = append(d.Waivers, *waiver)
	}
	switch {
	case d.batch == nil && waiver != nil && waiver.Proof == model.ProofGone:
		d.prove(waiver.Evidence())
		s.depart(ctx, d)
	case d.batch == nil && waiver == nil && d.Verdict.Reason == model.CommandFailed:
		// Only commands that are known to have ended are sent again.
		d.CommandID, d.Marker = "", ""
		s.enter(ctx, d, model.StageBudget)
	default:
		s.enter(ctx, d, d.Stage)
	}
}
