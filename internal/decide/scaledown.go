package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// Remember brings a record up to date with a look, and forgets whatever the look puts in doubt.
func Remember(record *model.ScaleRecord, set model.StatefulSet) {
	// With two changes unseen, the set may have grown, written to its claims, and shrunk again.
	if set.UID != record.Seen.UID || set.Generation > record.Seen.Generation+1 {
		record.Kept = nil
	}
	record.Kept = slices.DeleteFunc(record.Kept, func(kept model.KeptOrdinal) bool {
		return set.Has(kept.Number) || kept.Recipe != set.Recipe.Digest || !slices.Equal(kept.Claims, set.Ordinal(kept.Number).ClaimUIDs())
	})
	// A delete may have taken effect although its step failed.
	if job := record.Job; job != nil {
		if ordinal := set.Ordinal(job.Ordinal); ordinal.Lock() != nil && ordinal.Lock().Pinned {
			RememberDeleted(record, slices.DeleteFunc(slices.Clone(ordinal.Claims), func(c model.Claim) bool { return !c.Deleting }))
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
func Unopposed(spec config.ScaleDown, record model.ScaleRecord, set model.StatefulSet) model.Verdict {
	if spec.Replicas == nil || record.Lowest == nil || set.UID == "" {
		return model.Metf("nothing opposes it")
	}
	// A write can be undone before any look sees it, which leaves only the generation changed.
	undone := record.Lowered > 0 && set.Generation > record.Lowered
	manager := cmp.Or(set.Manager, "an unnamed manager")
	switch raised := set.Replicas > *record.Lowest || undone; {
	case raised && set.ByHand:
		return model.Blockedf(model.ScaledUp, "%s was scaled up to %d with %s", set.SetName, set.Replicas, manager)
	case raised:
		return model.Blockedf(model.ReplicasReverted, "%s set the replicas of %s back to %d", manager, set.SetName, set.Replicas).
			WithRemedy("Scale down through that manager. Leave `replicas` out of the spec, and with `watch: true` it drains each claim as it is orphaned.")
	}
	return model.Metf("nothing opposes it")
}

// Shrinks judges, before anything has changed, whether a spec asks for a scale-down at all.
func Shrinks(spec config.ScaleDown, set model.StatefulSet) model.Verdict {
	if spec.Replicas != nil && int(*spec.Replicas) > set.Replicas {
		return model.Blockedf(model.WouldScaleUp, "%s has %s, and a ScaleDown does not raise that to %d", set.SetName, model.Count(set.Replicas, "replica"), *spec.Replicas).
			WithRemedy("Scale up with `kubectl scale`.")
	}
	return model.Metf("it shrinks")
}

// UnwantedLock returns an ordinal whose lock pod should go: one of ours that no job is at, or
// anybody's that stands in the way of a scale-up.
func UnwantedLock(job *model.OrdinalJob, set model.StatefulSet) (model.Ordinal, bool) {
	for _, ordinal := range set.Ordinals {
		if lock := ordinal.Lock(); lock != nil && (set.Has(ordinal.Number) || lock.Foreign == "" && !job.Wants(*lock)) {
			return ordinal, true
		}
	}
	return model.Ordinal{}, false
}

// NextOrphan returns the highest ordinal that has claims to drain.
func NextOrphan(record model.ScaleRecord, set model.StatefulSet) (model.Ordinal, bool) {
	for _, ordinal := range orphans(set) {
		if set.Replicas > 0 && keptHow(record, ordinal) == "" {
			return ordinal, true
		}
	}
	return model.Ordinal{}, false
}

// orphans leaves out an ordinal whose claims are all on their way out, since no pod can start on those.
func orphans(set model.StatefulSet) []model.Ordinal {
	return slices.DeleteFunc(slices.Clone(set.Ordinals), func(o model.Ordinal) bool {
		return set.Has(o.Number) || !slices.ContainsFunc(o.Claims, func(c model.Claim) bool { return !c.Deleting })
	})
}

func keptHow(record model.ScaleRecord, ordinal model.Ordinal) string {
	if i := slices.IndexFunc(record.Kept, func(k model.KeptOrdinal) bool { return k.Number == ordinal.Number }); i >= 0 {
		return record.Kept[i].How
	}
	return ""
}

// SurplusStopped judges whether the pods that the set no longer wants have all gone.
func SurplusStopped(set model.StatefulSet) model.Verdict {
	for _, ordinal := range set.Ordinals {
		if ordinal.Pod != nil && ordinal.Pod.Member && !set.Has(ordinal.Number) {
			return Vacated(set, ordinal)
		}
	}
	return model.Metf("no surplus pod is left")
}

// Claims tells of each claim that the set has no pod for.
func Claims(record model.ScaleRecord, set model.StatefulSet) (resources []model.Resource) {
	add := func(names []string, role, detail string) {
		for _, name := range names {
			resources = append(resources, model.Resource{Type: "claim", ID: name, Role: role, Detail: detail})
		}
	}
	for _, ordinal := range orphans(set) {
		switch job, how := record.Job, keptHow(record, ordinal); {
		case how != "":
			add(ordinal.ClaimNames(), "kept", how)
		case set.Replicas == 0:
			add(ordinal.ClaimNames(), "kept", "not drained, as there is no receiver")
		case job != nil && job.Ordinal == ordinal.Number && job.Wants(model.Lock{Ticket: job.Ticket}):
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
func KeepsClaims(set model.StatefulSet) bool { return len(orphans(set)) > 0 }

// RememberDeleted adds claims to the latest few that the record tells of.
func RememberDeleted(record *model.ScaleRecord, claims []model.Claim) {
	const remembered = 50
	for _, claim := range claims {
		deleted := model.Resource{Type: "claim", ID: claim.Name, Role: "deleted", Detail: "verified empty"}
		if claim.Snapshot != nil {
			deleted.Detail = "saved as the VolumeSnapshot " + claim.Snapshot.Name
		}
		if !slices.Contains(record.Deleted, deleted) {
			record.Deleted = model.LastOf(append(record.Deleted, deleted), remembered)
		}
	}
}

// ClaimsGone judges an ordinal whose claims have been deleted.
func ClaimsGone(ordinal model.Ordinal) model.Verdict {
	if len(ordinal.Claims) == 0 {
		return model.Metf("its claims have gone")
	}
	return model.Pendingf(model.ClaimDeleting, "Kubernetes has yet to remove %s", model.Some(ordinal.ClaimNames())).
		WithRemedy("Look at the claim's finalizers, and for a pod that still names it.")
}

// FailedAttempt says why an attempt failed. It is Blocked if no other may follow.
func FailedAttempt(failure model.Verdict, job model.OrdinalJob, attempts int, logTail string) model.Verdict {
	if failure.Reason == model.PodRunning {
		failure.Reason = model.PodTimedOut
	}
	if failure.Reason != model.PodTimedOut && job.Ticket.Attempt < attempts {
		failure.State = model.Pending
	}
	failure.Message += fmt.Sprintf(" on attempt %d of %d", job.Ticket.Attempt, attempts)
	if logTail != "" {
		failure.Message += fmt.Sprintf(", and its log ends «%s»", logTail)
	}
	if job.DrainLog != "" {
		failure.Message += fmt.Sprintf("; the drain had exited 0, and its log ends «%s»", job.DrainLog)
	}
	return failure.WithRemedy("The claims are kept, and an override keeps them too. Mend the cause, or scale up to put the data back in service.", model.ProofDrained)
}

// ClaimsInWords sums up [Claims].
func ClaimsInWords(resources []model.Resource) string {
	var parts []string
	for len(resources) > 0 {
		first := resources[0]
		var names []string
		resources = slices.DeleteFunc(slices.Clone(resources), func(r model.Resource) bool {
			alike := r.Role == first.Role && r.Detail == first.Detail
			if alike {
				names = append(names, r.ID)
			}
			return alike
		})
		parts = append(parts, fmt.Sprintf("%s %s (%s)", first.Role, model.Some(names), first.Detail))
	}
	return cmp.Or(strings.Join(parts, "; "), "no claim is orphaned")
}

// PlanScaleDown says what a spec would do to a set.
func PlanScaleDown(spec config.ScaleDown, set model.StatefulSet) model.Plan {
	plan := model.NewPlan(spec.ID())
	gate := func(verdict model.Verdict) bool {
		if verdict.State != model.Met && plan.Halts == nil {
			plan.Halts = &verdict
		}
		return verdict.State == model.Met
	}
	if !gate(Workable(set)) || !gate(Shrinks(spec, set)) {
		return plan
	}
	plan.Sees = append(plan.Sees, Workable(set).Message+", last set by "+cmp.Or(set.Manager, "nobody on record"), ClaimsInWords(Claims(model.ScaleRecord{}, set)))
	for _, ordinal := range orphans(set) {
		if set.Replicas > 0 {
			gate(Lockable(set, ordinal, model.RoleDrain))
			plan.Changes = append(plan.Changes, drainSteps(set, ordinal.Number)...)
		}
	}
	for replicas := set.Replicas; spec.Replicas != nil && replicas > int(*spec.Replicas); replicas-- {
		gate(Stoppable(set))
		ordinal := set.Start + replicas - 1
		if replicas == 1 {
			plan.Changes = append(plan.Changes, model.Change{Action: "scale to 0, which stops " + set.Pod(ordinal) + " and keeps its claims"})
			break
		}
		plan.Changes = append(plan.Changes, model.Change{Action: fmt.Sprintf("scale to %d, which stops %s", replicas-1, set.Pod(ordinal)), Proofs: []model.Proof{model.ProofReceiver}})
		plan.Changes = append(plan.Changes, drainSteps(set, ordinal)...)
	}
	return plan
}

func drainSteps(set model.StatefulSet, ordinal int) []model.Change {
	if set.Templates == 0 {
		return nil
	}
	drain := model.Change{Action: "drain " + set.Pod(ordinal), Proofs: []model.Proof{model.ProofReceiver}}
	remove := model.Change{Action: "delete the claims of " + set.Pod(ordinal), Destroys: true, Proofs: []model.Proof{model.ProofOwned, model.ProofDrained, model.ProofLocked}}
	if set.Recipe.Verifies {
		drain.Action, remove.Proofs[1] = drain.Action+", verify it", model.ProofVerified
	}
	switch set.Recipe.Volumes {
	case config.VolumesDelete:
		return []model.Change{drain, remove}
	case config.VolumesSnapshot:
		drain.Action, remove.Proofs = drain.Action+", and snapshot its claims", append(remove.Proofs, model.ProofSnapshot)
		return []model.Change{drain, remove}
	default:
		drain.Action += ", and keep its claims"
		return []model.Change{drain}
	}
}
