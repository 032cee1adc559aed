package fleet

import (
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

const drainStep = "drain instances"

// planDrains queues the orders that an observation calls for, and reports whether there are any.
func (r *runbook) planDrains(o *op.Op, removal fleet.Removal) bool {
	policy, revision, demandSource := r.spec.Drain.WithDefaults(), r.revision(), r.demandSource()
	for _, submission := range removal.Submit {
		r.Record.Member(submission.FleetID).PoolSize = submission.PoolSize
		var notices []drain.Notice
		for _, id := range submission.InstanceIDs {
			notices = append(notices, drain.Notice{InstanceID: id, Cause: drain.Cause{
				Kind: drain.CauseFleet, Key: submission.FleetID, At: o.Now(), Terminate: true, Fleet: new(r.ref(submission.FleetID)),
				Revision: revision, Spare: submission.Spare[id], Demand: demandSource,
			}})
			switch submission.Risks[id] {
			case observed.Sick:
				o.Note(core.EventNoticed, id+" has failed its status checks for "+r.spec.Health.WithDefaults().Grace.String()+", and is to be replaced")
			case observed.AtRisk:
				o.Note(core.EventNoticed, id+" is at risk of an interruption, and its successor is ready")
			default:
			}
		}
		r.Shards.Submit(notices, &drain.Pool{Policy: policy, Size: submission.PoolSize})
	}
	if len(removal.Recall) > 0 {
		r.Shards.Recall(removal.Recall)
	}
	r.Drain.Busy = r.Drain.Busy || r.Shards.Pending() || removal.Draining > 0
	if removal.Verdict.State == core.Met && !r.Shards.Pending() {
		r.Drain.Busy = false
		for i := range r.Record.Members {
			r.Record.Members[i].PoolSize = 0
		}
	}
	return r.Shards.Pending()
}

// demandSource returns the source that must not show an instance as busy, or nil. One that
// names no instance has nothing to add to the commands' word.
func (r *runbook) demandSource() *config.DemandSource {
	if demand := r.spec.Demand; demand != nil && (demand.URL != "" || len(r.spec.Drain.Commands) == 0) {
		return new(demand.WithDefaults(r.spec.Name).DemandSource)
	}
	return nil
}

func (r *runbook) revision() string { return drain.RevisionOf(r.spec.Drain, r.demandSource()) }

// reportDrains puts the drains that have ended on the record, with their proofs.
func (r *runbook) reportDrains(o *op.Op, removal fleet.Removal) {
	for _, ended := range removal.Ended {
		if reported := &r.Drain.Reported[drain.ShardOf(ended.InstanceID)]; ended.Since.After(*reported) {
			*reported = ended.Since
		}
		switch ended.Outcome {
		case drain.DrainTerminated:
			o.NoteTermination("terminated "+ended.InstanceID+" of "+ended.FleetID, ended.Evidence...)
		case drain.DrainEnded:
			o.Note(core.EventNoticed, ended.InstanceID+" went before its drain was done", ended.Evidence...)
		default:
			o.Note(core.EventNoticed, ended.InstanceID+" stays: its drain was taken back")
		}
	}
}

func (r reconciler) awaitDrains() error {
	switch verdict := r.state.Removal.Verdict; verdict.Reason {
	case core.Draining, core.Paused:
		return r.o.Expect(drainStep, verdict, 0) // Each drain has its own deadlines.
	case checks.Failing, checks.Unknown:
		return r.o.Expect(checksStep, verdict, r.timeout())
	case core.OutsideWindow:
		return r.awaitWindow(drainStep, verdict)
	default:
		return r.o.Expect(drainStep, verdict, max(r.timeout(), slowEC2))
	}
}
