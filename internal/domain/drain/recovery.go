package drain

import (
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Rejoined waits until every read shows an instance back in a source of AWS's. A drain that
// began sooner could read its targets as gone, or its host as drained by somebody else.
// Unless the source is Restored already, the clock is that of just before the calls that put it back.
func Rejoined(in Instance, source SourceName, clock core.Clock) Result {
	progress := in.Sources[source]
	if !clock.Shows(progress.Unanswered) {
		const again = "%s will be put back once more, since a call that takes it out got no answer and may still land"
		return confirming(progress.Unanswered, clock, again, in.ID)
	}
	restored := clock.Now
	if progress.Restored {
		restored = progress.RestoredAt
	}
	if clock.Shows(restored) {
		return Passed()
	}
	result := confirming(restored, clock, "%s has been put back; waiting until every read shows that", in.ID)
	result.Restored = true
	return result
}

// Capacity is what a pool has, and what it should have.
type Capacity struct {
	Pool    string
	Desired float64
	// Members are its instances that are up, with their units and status checks.
	Members []observed.Instance
	// TargetGroups are those in which the pool itself registers its members.
	TargetGroups []string
	// Faults says, by instance id, why a member does not serve.
	Faults map[string]string
	// Exits says, by instance id, how a member that waits for a slot is to leave its group.
	Exits map[string]Exit
}

// Expected is where a replacement has to serve, given the target groups in which its pool registers it.
func (s Served) Expected(attached []string) observed.Roles {
	roles := s.Roles
	if roles.HostsWork() {
		roles.TargetGroups = slices.DeleteFunc(slices.Clone(roles.TargetGroups), func(group string) bool { return !slices.Contains(attached, group) })
	}
	return roles
}

// Serves judges an instance by its fault in some roles, which is empty if it has none.
func Serves(instanceID string, roles observed.Roles, fault string) core.Verdict {
	names := roles.Names()
	switch {
	case fault != "":
		return core.Pendingf(core.NotServing, "%s %s", instanceID, fault).WithRemedy("Look at the instance.", core.ProofServing)
	case len(names) == 0:
		return core.Metf("%s is in no cluster or load balancer that the worker looks in", instanceID)
	}
	return core.Metf("%s is %s", instanceID, core.Some(names))
}

// PoolRecovered proves that a pool serves at its present size without the instance. A member that
// was there before and is in the budget too is counted, since its own drain answers for it. So is a
// spare that waits for a slot, since the pool will want one fewer once that has gone.
func PoolRecovered(in Instance, pool Capacity, budget Budget) Result {
	var serving, spares float64
	var faults []string
	for _, member := range pool.Members {
		fault, exit := pool.Faults[member.ID], pool.Exits[member.ID]
		switch {
		case member.ID == in.ID:
		case fault == "", !budget.Lacks(member.ID) && member.Launched.Before(in.Served.Since):
			serving += member.Units
		case exit.Shrink && pool.Desired-spares > float64(exit.Size):
			spares++
		default:
			faults = append(faults, member.ID+" "+fault)
		}
	}
	const slack = 1e-6 // Weights are fractions.
	needed := pool.Desired - spares
	if serving+slack >= needed {
		return proven(core.ProofRecovered, "%s serves at its desired size of %v", pool.Pool, needed)
	}
	why := "no replacement has been launched yet"
	if len(faults) > 0 {
		why = core.Some(faults)
	}
	return notRecovered(in, "%s has %v of %v in service: %s", pool.Pool, serving, needed, why)
}

// BackInService proves that an instance which was put back serves again. Fault says why it does not, if it does not.
func BackInService(in Instance, fault string) Result {
	served := in.Served
	switch {
	case fault != "":
		return notRecovered(in, "it %s", fault)
	case served.CommandsRan && !served.HostsWork() && len(served.TargetGroups) == 0:
		verdict := core.Blockedf(core.CommandsRan, "drain.commands ran on %s, and nothing undoes them or shows that it works again, so it keeps its slot in the budget", in.ID)
		return Result{Verdict: verdict.WithRemedy("Undo what the commands did, and then say so with an override. Or drain it again, and terminate it.", core.ProofRecovered)}
	}
	return proven(core.ProofRecovered, "%s serves again", in.ID)
}

// WorkloadRecovered proves that a workload has as many ready as before, or as it now wants if that is fewer.
func WorkloadRecovered(in Instance, before, now observed.Workload) Result {
	if needed := min(before.Ready, now.Wanted); now.Ready < needed {
		return notRecovered(in, "%s has %d ready of the %d that it needs", before, now.Ready, needed)
	}
	return Passed()
}

func notRecovered(in Instance, format string, args ...any) Result {
	what := "has been put back"
	switch {
	case in.State.Gone():
		what = "has gone"
	case in.State.Down():
		what = "is " + in.State.Name
	}
	message := fmt.Sprintf("%s %s, but keeps its slot in the budget: ", in.ID, what) + fmt.Sprintf(format, args...)
	if in.Served.CommandsRan {
		message += "; " + commandsRan().Detail
	}
	verdict := core.Pendingf(core.Recovering, "%s", message)
	return Result{Verdict: verdict.WithRemedy("Fix what does not serve, or lower the size that is asked for.", core.ProofRecovered)}
}
