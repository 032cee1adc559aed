package drain

import (
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// NotBusy proves that an instance has no work in hand, by a reading from no earlier than some time.
// Graceful is set if the drain has commands, by which an instance finishes its work and takes no more.
func NotBusy(in Instance, reading observed.DemandReading, graceful bool, from, now time.Time) Result {
	source := *in.Causes.Demand()
	name := observed.DemandSourceName(source)
	if verdict := observed.Credible(source, reading, now); verdict.State != core.Met {
		return Result{Verdict: verdict}
	}
	if reading.At.Before(from.Truncate(time.Second)) {
		verdict := core.Pendingf(core.DemandStale, "%s has no figure from since the drain of %s began to wait", name, in.ID)
		return Result{Verdict: verdict.WithRemedy(observed.DemandRemedy)}
	}
	if !observed.Busy(reading, in.ID, graceful) {
		return proven(core.ProofIdle, "%s does not show it as busy", name)
	}

	verdict := core.Pendingf(core.InstanceBusy, "%s is busy, says %s", in.ID, name)
	if reading.Busy == nil {
		verdict = core.Pendingf(core.InstanceBusy, "%s may be busy: %s has work under way, and does not say whose", in.ID, name)
	}
	const remedy = "Wait for its work to end, or give the fleet `drain.commands` that have it take no more."
	return Result{Verdict: verdict.WithRemedy(remedy), WorkLeft: true}
}
