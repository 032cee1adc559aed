package scaledown

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Remember brings a record up to date with an observation, and forgets whatever the observation puts in doubt.
func Remember(record *Record, set observed.StatefulSet) {
	// With two changes unseen, the set may have grown, written to its claims, and shrunk again.
	if set.UID != record.Seen.UID || set.Generation > record.Seen.Generation+1 {
		record.Kept = nil
	}
	record.Kept = slices.DeleteFunc(record.Kept, func(kept KeptOrdinal) bool {
		return set.Has(kept.Number) || kept.Recipe != set.Recipe.Digest || !slices.Equal(kept.Claims, set.Ordinal(kept.Number).ClaimUIDs())
	})
	// A delete may have taken effect although its step failed.
	if job := record.Job; job != nil {
		if ordinal := set.Ordinal(job.Ordinal); ordinal.Lock() != nil && ordinal.Lock().Pinned {
			RememberDeleted(record, slices.DeleteFunc(slices.Clone(ordinal.Claims), func(c observed.Claim) bool { return !c.Deleting }))
		}
	}
	if job := record.Job; job != nil && (set.UID != record.Seen.UID || !stillFor(set, set.Ordinal(job.Ordinal), job.Recipe, job.Claims)) {
		record.Job = nil
	}
	record.Seen = set.SetRevision
	if set.UID != "" && (record.Lowest == nil || set.Replicas < *record.Lowest) {
		record.Lowest, record.Lowered = new(set.Replicas), 0
	}
}

// Unopposed judges whether a spec may go on lowering the replicas. Once somebody has raised them, it may not.
func Unopposed(spec config.ScaleDown, record Record, set observed.StatefulSet) core.Verdict {
	if spec.Replicas == nil || record.Lowest == nil || set.UID == "" {
		return core.Metf("nothing opposes it")
	}
	// A write can be undone before any observation sees it, which leaves only the generation changed.
	undone := record.Lowered > 0 && set.Generation > record.Lowered
	manager := cmp.Or(set.Manager, "an unnamed manager")
	switch raised := set.Replicas > *record.Lowest || undone; {
	case raised && set.ByHand:
		return core.Blockedf(core.ScaledUp, "%s was scaled up to %d with %s", set.SetName, set.Replicas, manager)
	case raised:
		return core.Blockedf(core.ReplicasReverted, "%s set the replicas of %s back to %d", manager, set.SetName, set.Replicas).
			WithRemedy("Scale down through that manager. Leave `replicas` out of the spec, and with `watch: true` it drains each claim as it is orphaned.")
	}
	return core.Metf("nothing opposes it")
}

// Shrinks judges, before anything has changed, whether a spec asks for a scale-down at all.
func Shrinks(spec config.ScaleDown, set observed.StatefulSet) core.Verdict {
	if spec.Replicas != nil && int(*spec.Replicas) > set.Replicas {
		return core.Blockedf(core.WouldScaleUp, "%s has %s, and a ScaleDown does not raise that to %d", set.SetName, core.Count(set.Replicas, "replica"), *spec.Replicas).
			WithRemedy("Scale up with `kubectl scale`.")
	}
	return core.Metf("it shrinks")
}

// UnwantedLock returns an ordinal whose lock pod should go: one of ours that no job is at, or
// anybody's that stands in the way of a scale-up.
func UnwantedLock(job *OrdinalJob, set observed.StatefulSet) (observed.Ordinal, bool) {
	for _, ordinal := range set.Ordinals {
		if lock := ordinal.Lock(); lock != nil && (set.Has(ordinal.Number) || lock.Foreign == "" && !job.Wants(*lock)) {
			return ordinal, true
		}
	}
	return observed.Ordinal{}, false
}

// NextOrphan returns the highest ordinal that has claims to drain.
func NextOrphan(record Record, set observed.StatefulSet) (observed.Ordinal, bool) {
	for _, ordinal := range orphans(set) {
		if set.Replicas > 0 && keptHow(record, ordinal) == "" {
			return ordinal, true
		}
	}
	return observed.Ordinal{}, false
}

// orphans leaves out an ordinal whose claims are all on their way out, since no pod can start on those.
func orphans(set observed.StatefulSet) []observed.Ordinal {
	return slices.DeleteFunc(slices.Clone(set.Ordinals), func(o observed.Ordinal) bool {
		return set.Has(o.Number) || !slices.ContainsFunc(o.Claims, func(c observed.Claim) bool { return !c.Deleting })
	})
}

// keptHow returns "" for an ordinal that is due for a drain.
func keptHow(record Record, ordinal observed.Ordinal) string {
	kept := keptAs(record, ordinal.Number)
	if kept.HoldOver {
		return ""
	}
	return kept.How
}

// SurplusStopped judges whether the pods that the set no longer wants have all gone.
func SurplusStopped(set observed.StatefulSet) core.Verdict {
	for _, ordinal := range set.Ordinals {
		if ordinal.Pod != nil && ordinal.Pod.Member && !set.Has(ordinal.Number) {
			return Vacated(set, ordinal)
		}
	}
	return core.Metf("no surplus pod is left")
}

// Claims tells of each claim that the set has no pod for.
func Claims(record Record, set observed.StatefulSet) (resources []core.Resource) {
	add := func(names []string, role, detail string) {
		for _, name := range names {
			resources = append(resources, core.Resource{Type: "claim", ID: name, Role: role, Detail: detail})
		}
	}
	for _, ordinal := range orphans(set) {
		switch job, how := record.Job, keptHow(record, ordinal); {
		case how != "":
			add(ordinal.ClaimNames(), "kept", how)
		case set.Replicas == 0:
			add(ordinal.ClaimNames(), "kept", "not drained, as there is no receiver")
		case job != nil && job.Ordinal == ordinal.Number && job.Wants(observed.Lock{Ticket: job.Ticket}):
			add(ordinal.ClaimNames(), "draining", fmt.Sprint("attempt ", job.Ticket.Attempt))
		default:
			add(ordinal.ClaimNames(), "kept", "not drained yet")
		}
	}
	for _, ordinal := range set.Ordinals {
		if !set.Has(ordinal.Number) {
			add(ordinal.Unlabelled, "ignored", "without the selector's labels")
		}
	}
	return append(resources, record.Deleted...)
}

// KeepsClaims reports whether the set has claims that it has no pod for.
func KeepsClaims(set observed.StatefulSet) bool { return len(orphans(set)) > 0 }

// RememberDeleted adds claims to the latest few that the record tells of.
func RememberDeleted(record *Record, claims []observed.Claim) {
	const remembered = 50
	for _, claim := range claims {
		deleted := core.Resource{Type: "claim", ID: claim.Name, Role: "deleted", Detail: "verified empty"}
		if claim.Snapshot != nil {
			deleted.Detail = "saved as the VolumeSnapshot " + claim.Snapshot.Name
		}
		if !slices.Contains(record.Deleted, deleted) {
			record.Deleted = core.LastOf(append(record.Deleted, deleted), remembered)
		}
	}
}

// ClaimsGone judges an ordinal whose claims have been deleted.
func ClaimsGone(ordinal observed.Ordinal) core.Verdict {
	if len(ordinal.Claims) == 0 {
		return core.Metf("its claims have gone")
	}
	return core.Pendingf(core.ClaimDeleting, "Kubernetes has yet to remove %s", core.Some(ordinal.ClaimNames())).
		WithRemedy("Look at the claim's finalizers, and for a pod that still names it.")
}

// FailedAttempt says why an attempt failed. It is Blocked if no other may follow.
func FailedAttempt(failure core.Verdict, job OrdinalJob, attempts int, logTail string) core.Verdict {
	if failure.Reason == core.PodRunning {
		failure.Reason = core.PodTimedOut
	}
	if failure.Reason != core.PodTimedOut && job.Ticket.Attempt < attempts {
		failure.State = core.Pending
	}
	failure.Message += fmt.Sprintf(" on attempt %d of %d", job.Ticket.Attempt, attempts)
	if logTail != "" {
		failure.Message += fmt.Sprintf(", and its log ends «%s»", logTail)
	}
	if job.DrainLog != "" {
		failure.Message += fmt.Sprintf("; the drain had exited 0, and its log ends «%s»", job.DrainLog)
	}
	return failure.WithRemedy("The claims are kept, and an override keeps them too. Fix the cause, or scale up to put the data back in service.", core.ProofDrained)
}

// ClaimsInWords sums up [Claims].
func ClaimsInWords(resources []core.Resource) string {
	var parts []string
	for len(resources) > 0 {
		first := resources[0]
		var names []string
		resources = slices.DeleteFunc(slices.Clone(resources), func(r core.Resource) bool {
			alike := r.Role == first.Role && r.Detail == first.Detail
			if alike {
				names = append(names, r.ID)
			}
			return alike
		})
		parts = append(parts, fmt.Sprintf("%s %s (%s)", first.Role, core.Some(names), first.Detail))
	}
	return cmp.Or(strings.Join(parts, "; "), "no claim is orphaned")
}

// Plan says what a spec would do to a set.
func Plan(spec config.ScaleDown, set observed.StatefulSet) core.Plan {
	plan := core.NewPlan(spec.ID())
	gate := func(verdict core.Verdict) bool {
		if verdict.State != core.Met && plan.Halts == nil {
			plan.Halts = &verdict
		}
		return verdict.State == core.Met
	}
	if !gate(Workable(set)) || !gate(Shrinks(spec, set)) {
		return plan
	}
	plan.Sees = append(plan.Sees, Workable(set).Message+", last set by "+cmp.Or(set.Manager, "nobody on record"), ClaimsInWords(Claims(Record{}, set)))
	for _, ordinal := range orphans(set) {
		if set.Replicas > 0 {
			gate(Lockable(set, ordinal, observed.RoleDrain))
			plan.Changes = append(plan.Changes, drainSteps(spec, set, ordinal.Number)...)
		}
	}
	for replicas := set.Replicas; spec.Replicas != nil && replicas > int(*spec.Replicas); replicas-- {
		gate(Stoppable(set))
		ordinal := set.Start + replicas - 1
		if replicas == 1 {
			plan.Changes = append(plan.Changes, core.Change{Action: "scale to 0, which stops " + set.Pod(ordinal) + " and keeps its claims"})
			break
		}
		plan.Changes = append(plan.Changes, core.Change{Action: fmt.Sprintf("scale to %d, which stops %s", replicas-1, set.Pod(ordinal)), Proofs: []core.Proof{core.ProofReceiver}})
		plan.Changes = append(plan.Changes, drainSteps(spec, set, ordinal)...)
	}
	return plan
}

func drainSteps(spec config.ScaleDown, set observed.StatefulSet, ordinal int) []core.Change {
	if set.Templates == 0 {
		return nil
	}
	drain := core.Change{Action: "drain " + set.Pod(ordinal), Proofs: []core.Proof{core.ProofReceiver}}
	remove := core.Change{Action: "delete the claims of " + set.Pod(ordinal), Destroys: true, Proofs: []core.Proof{core.ProofOwned, core.ProofDrained, core.ProofLocked}}
	if set.Recipe.Verifies {
		drain.Action, remove.Proofs[1] = drain.Action+", verify it", core.ProofVerified
	}
	if set.Recipe.Volumes == config.VolumesRetain || Retained(spec, set.Ordinal(ordinal)) {
		drain.Action += ", and keep its claims"
		if !set.Recipe.Verifies {
			drain.Action += " unverified"
		}
		return []core.Change{drain}
	}
	if set.Recipe.Volumes == config.VolumesSnapshot {
		drain.Action, remove.Proofs = drain.Action+", and snapshot its claims", append(remove.Proofs, core.ProofSnapshot)
	}
	if set.Recipe.Hold > 0 {
		remove.Action += " after a hold of " + set.Recipe.Hold.String()
	}
	return []core.Change{drain, remove}
}

// Unverified says what an outcome does not show if drains ran with no verify pod. Otherwise it is "".
func Unverified(record Record, set observed.StatefulSet) string {
	const doubt = "with no verify pod, nothing shows that the data has moved"
	switch {
	case set.Recipe.Verifies:
		return ""
	case len(record.Kept) > 0:
		return "the kept claims are unverified: " + doubt
	case len(record.Deleted) > 0 && set.Recipe.Volumes == config.VolumesSnapshot:
		return "keep the snapshots: " + doubt
	}
	return ""
}
