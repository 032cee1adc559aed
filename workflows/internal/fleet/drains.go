package fleet

import (
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

const drainStep = "drain instances"

// planDrains queues the orders that a survey calls for, and reports whether there are any.
func (r *Runbook) planDrains(o *op.Op, removal model.Removal) bool {
	r.Drain.Busy = r.Drain.Busy || removal.Draining > 0
	policy, revision, witness := r.spec.Drain.WithDefaults(), r.revision(), r.witness()
	for _, submission := range removal.Submit {
		i := slices.IndexFunc(r.Record.Members, func(member model.Member) bool { return member.ID == submission.FleetID })
		r.Record.Members[i].PoolSize = submission.PoolSize
		order := model.DrainOrder{Action: model.DrainSubmit, Pool: &model.Pool{Policy: policy, Size: submission.PoolSize}}
		for _, id := range submission.InstanceIDs {
			order.Notices = append(order.Notices, model.Notice{InstanceID: id, Cause: model.Cause{
				Kind: model.CauseFleet, Key: submission.FleetID, At: o.Now(), Terminate: true, Fleet: new(r.ref(submission.FleetID)),
				Revision: revision, Spare: submission.Spare[id], Demand: witness,
			}})
			switch submission.Fates[id] {
			case model.Sick:
				o.Note(model.EventNoticed, id+" has failed its status checks for "+r.spec.Health.WithDefaults().Grace.String()+", and is to be replaced")
			case model.AtRisk:
				o.Note(model.EventNoticed, id+" is at risk of an interruption, and its successor is ready")
			default:
			}
		}
		r.order(order)
	}
	if len(removal.Recall) > 0 {
		r.order(model.DrainOrder{Action: model.DrainRecall, InstanceIDs: removal.Recall})
	}
	if removal.Verdict.State == model.Met && len(r.Orders) == 0 {
		r.Drain.Busy = false
		for i := range r.Record.Members {
			r.Record.Members[i].PoolSize = 0
		}
	}
	return len(r.Orders) > 0
}

// witness returns the source that must not show an instance as busy, or nil. One that
// names no instance has nothing to add to the commands' word.
func (r *Runbook) witness() *config.DemandSource {
	if demand := r.spec.Demand; demand != nil && (demand.URL != "" || len(r.spec.Drain.Commands) == 0) {
		return new(demand.WithDefaults(r.spec.Name).DemandSource)
	}
	return nil
}

func (r *Runbook) revision() string { return model.RevisionOf(r.spec.Drain, r.witness()) }

func (r *Runbook) order(order model.DrainOrder) {
	order.Region, order.Fleet = r.spec.Region, r.spec.Name
	r.Orders, r.Drain.Busy = append(r.Orders, order), true
}

// reportDrains puts the drains that have ended on the record, with their proofs.
func (r *Runbook) reportDrains(o *op.Op, removal model.Removal) {
	for _, drain := range removal.Ended {
		if reported := &r.Drain.Reported[model.ShardOf(drain.InstanceID)]; drain.Since.After(*reported) {
			*reported = drain.Since
		}
		switch drain.Outcome {
		case model.DrainTerminated:
			o.Note(model.EventDestroyed, "terminated "+drain.InstanceID+" of "+drain.FleetID, drain.Evidence...)
		case model.DrainEnded:
			o.Note(model.EventNoticed, drain.InstanceID+" went before its drain was done", drain.Evidence...)
		default:
			o.Note(model.EventNoticed, drain.InstanceID+" stays: its drain was taken back")
		}
	}
}

func (p pass) awaitDrains() error {
	switch verdict := p.survey.Removal.Verdict; verdict.Reason {
	case model.Draining:
		return p.o.Expect(drainStep, verdict, 0) // Each drain has its own deadlines.
	case model.OutsideWindow:
		return p.awaitWindow(drainStep, verdict)
	default:
		return p.o.Expect(drainStep, verdict, max(p.timeout(), slowEC2))
	}
}
