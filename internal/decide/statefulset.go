package decide

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// Workable judges whether a StatefulSet can be scaled down safely at all.
func Workable(set model.StatefulSet) model.Verdict {
	switch {
	case set.UID == "":
		return model.Blockedf(model.StatefulSetNotFound, "there is no StatefulSet %s", set.SetName).
			WithRemedy("Check the spec's `namespace` and `statefulSet`, and which cluster the worker has.")
	case set.AutoDeletes:
		return model.Blockedf(model.ClaimsAutoDeleted, "%s has whenScaled: Delete, so Kubernetes would delete its claims before any drain", set.SetName).
			WithRemedy("Set the StatefulSet's `spec.persistentVolumeClaimRetentionPolicy.whenScaled` to `Retain`.")
	case set.Recipe.Fault != "":
		return model.Blockedf(model.InvalidPod, "%s: %s", set.SetName, set.Recipe.Fault).WithRemedy("Mend the StatefulSet's annotations.")
	}
	return model.Metf("%s has %s", set.SetName, model.Count(set.Replicas, "replica"))
}

// Receiver judges whether anything could take an ordinal's data, apart from the ordinal itself.
func Receiver(set model.StatefulSet, ordinal int) model.Verdict {
	pod := set.Pod(ordinal)
	other := func(names []string) string {
		if i := slices.IndexFunc(names, func(name string) bool { return name != pod }); i >= 0 {
			return names[i]
		}
		return ""
	}
	ready, endpoint, service := other(set.Ready), other(set.Endpoints), set.Recipe.Service
	switch {
	case ready == "":
		return model.Pendingf(model.NoReceiver, "no other pod of %s is Ready to take the data of %s", set.SetName, pod).
			WithRemedy("Get one of the pods that stay Ready.")
	case service == "":
		return model.Metf("%s is Ready", ready)
	case set.EndpointsFault != "":
		return model.Pendingf(model.NoReceiver, "%s", set.EndpointsFault).WithRemedy("See that the worker may list EndpointSlices.")
	case endpoint == "":
		return model.Pendingf(model.NoReceiver, "the Service %s has no ready endpoint to take the data of %s", service, pod).
			WithRemedy("Check that the Service exists, and selects the pods that stay.")
	}
	return model.Metf("%s is Ready, and the Service %s has the ready endpoint %s", ready, service, endpoint)
}

// Stoppable judges whether the set's last pod may be stopped: its data must have somewhere to go,
// unless it is the only one, whose claims are kept.
func Stoppable(set model.StatefulSet) model.Verdict {
	last := set.Ordinal(set.Last())
	if set.Replicas == 1 {
		return model.Metf("%s is the last pod, so its claims are kept", set.Pod(last.Number))
	}
	if len(last.Unlabelled) > 0 {
		return model.Blockedf(model.ClaimAmbiguous, "%s lacks the labels of the selector of %s, so it would be left undrained", model.Some(last.Unlabelled), set.SetName).
			WithRemedy("If the claim is this StatefulSet's, give it the labels in `spec.selector.matchLabels`.")
	}
	if verdict := ownClaims(last); verdict.State != model.Met {
		return verdict
	}
	return Receiver(set, last.Number)
}

func ownClaims(ordinal model.Ordinal) model.Verdict {
	for _, claim := range ordinal.Claims {
		if claim.Rival != "" {
			return model.Blockedf(model.ClaimAmbiguous, "the StatefulSet %s also names a claim %s, so whose data it holds is unknown", claim.Rival, claim.Name).
				WithRemedy("Rename one of the StatefulSets, or its claim template.")
		}
	}
	return model.Metf("by name and labels, no other StatefulSet has %s", model.Some(ordinal.ClaimNames()))
}

// Orphaned judges whether an ordinal's claims are the set's, all there, and in nobody's use.
func Orphaned(set model.StatefulSet, ordinal model.Ordinal) model.Verdict {
	if set.Has(ordinal.Number) {
		return model.Mootf("%s is wanted again", set.Pod(ordinal.Number))
	}
	for _, claim := range ordinal.Claims {
		if claim.User != "" && claim.Rival == "" {
			return model.Pendingf(model.ClaimInUse, "the pod %s has %s mounted", claim.User, claim.Name).WithRemedy("Stop that pod.", model.ProofDrained)
		}
	}
	verdict := ownClaims(ordinal)
	if verdict.State != model.Met {
		return verdict.WithRemedy(verdict.Remedy, model.ProofDrained)
	}
	return verdict
}

// Lockable judges whether a lock pod may be started for an ordinal.
func Lockable(set model.StatefulSet, ordinal model.Ordinal, role model.Role) model.Verdict {
	if verdict := Vacated(set, ordinal); verdict.State != model.Met {
		return verdict
	}
	verdict := Orphaned(set, ordinal)
	whole := slices.DeleteFunc(slices.Clone(ordinal.Claims), func(c model.Claim) bool { return c.Deleting })
	switch {
	case verdict.State != model.Met:
	case len(whole) < set.Templates:
		// On an empty stand-in for the others, a check would pass and prove nothing.
		verdict = model.Blockedf(model.ClaimMissing, "%s has only %d of its %d claims: %s", set.Pod(ordinal.Number), len(whole), set.Templates, model.Some(ordinal.ClaimNames())).
			WithRemedy("Scale up, so that the StatefulSet makes the others, or deal with these by hand.", model.ProofDrained)
	case role == model.RoleDrain:
		verdict = Receiver(set, ordinal.Number)
	}
	return verdict
}

// Vacated judges whether an ordinal's name is free.
func Vacated(set model.StatefulSet, ordinal model.Ordinal) model.Verdict {
	switch pod, name := ordinal.Pod, set.Pod(ordinal.Number); {
	case pod == nil:
		return model.Metf("there is no pod %s", name)
	case pod.Member || pod.Deleting:
		return model.Pendingf(model.PodStopping, "the pod %s has yet to go", name).
			WithRemedy("Look at the pod and its node. A StatefulSet stops no pod while a lower one is not Ready.")
	case pod.Lock != nil:
		return model.Pendingf(model.ForeignPod, "the pod %s is a lock of the Interlock whose owner is %s", name, pod.Lock.Foreign).
			WithRemedy("Let that operation end. If it is lost, delete the pod.")
	default:
		return model.Pendingf(model.ForeignPod, "the pod %s is neither the StatefulSet's nor Interlock's", name).
			WithRemedy("Turn off any other drain controller, and delete its pod.")
	}
}

// Finished judges the pod of a ticket, which was started. It is Blocked once the pod cannot pass any more.
func Finished(set model.StatefulSet, ordinal model.Ordinal, ticket model.Ticket) model.Verdict {
	name, failed := fmt.Sprintf("the %s pod %s", ticket.Role, set.Pod(ordinal.Number)), model.DrainFailed
	if ticket.Role == model.RoleVerify {
		failed = model.VerifyFailed
	}
	shared := slices.IndexFunc(ordinal.Claims, func(c model.Claim) bool { return c.User != "" })
	switch lock := ordinal.Lock(); {
	case lock == nil || lock.Ticket != ticket || ordinal.Pod.Deleting:
		return model.Blockedf(failed, "%s was deleted by somebody else", name)
	case slices.ContainsFunc(ordinal.Claims, func(c model.Claim) bool { return c.ReleasedBy == ordinal.Pod.UID }):
		return model.Blockedf(failed, "%s has let go of its claims", name)
	case shared >= 0:
		return model.Blockedf(failed, "%s proves nothing, since the pod %s has had %s too", name, ordinal.Claims[shared].User, ordinal.Claims[shared].Name)
	case lock.Passed:
		return model.Metf("%s %s", name, lock.Detail)
	case lock.TimedOut:
		return model.Blockedf(model.PodTimedOut, "%s %s", name, lock.Detail)
	case lock.Failed:
		return model.Blockedf(failed, "%s %s", name, lock.Detail)
	default:
		return model.Pendingf(model.PodRunning, "%s %s", name, lock.Detail)
	}
}

// Snapshotted judges the snapshots taken under an ordinal's present lock.
func Snapshotted(ordinal model.Ordinal) model.Verdict {
	const remedy = "Look at the VolumeSnapshot, and at the CSI snapshot controller."
	var names []string
	for _, claim := range ordinal.Claims {
		switch snapshot := claim.Snapshot; {
		case snapshot == nil:
			return model.Pendingf(model.SnapshotPending, "%s has no snapshot", claim.Name).WithRemedy(remedy, model.ProofDrained)
		case !snapshot.Ready:
			return model.Pendingf(model.SnapshotPending, "the VolumeSnapshot %s is not ready: %s", snapshot.Name, cmp.Or(snapshot.Error, "it gives no error")).
				WithRemedy(remedy, model.ProofDrained)
		default:
			names = append(names, snapshot.Name)
		}
	}
	return model.Metf("ready to use: %s", model.Some(names))
}

// Current judges whether an order is still for what there is.
func Current(set model.StatefulSet, order model.LockOrder) model.Verdict {
	ordinal := set.Ordinal(order.Ordinal)
	if verdict := Workable(set); verdict.State != model.Met {
		return verdict
	}
	if !stillFor(set, ordinal, order.Recipe, order.Claims) {
		return model.Mootf("%s has changed", set.Pod(order.Ordinal))
	}
	return model.Metf("%s is as it was", set.Pod(order.Ordinal))
}

func stillFor(set model.StatefulSet, ordinal model.Ordinal, recipe string, claims []string) bool {
	return !set.Has(ordinal.Number) && set.Replicas > 0 && set.Recipe.Digest == recipe && len(ordinal.Claims) > 0 &&
		!slices.ContainsFunc(ordinal.Claims, func(c model.Claim) bool { return !slices.Contains(claims, c.UID) })
}

// Still returns nil if every verdict is Met. Otherwise the step that asked is moot: its runbook
// saw them hold, and knows from its next look what to do instead.
func Still(verdicts ...model.Verdict) error {
	for _, verdict := range verdicts {
		if verdict.State != model.Met {
			return model.Mootf("%s", verdict.Message).Err()
		}
	}
	return nil
}

// Deletable is the proof for deleting an ordinal's claims.
func Deletable(set model.StatefulSet, order model.LockOrder) ([]model.Evidence, error) {
	ordinal, recipe := set.Ordinal(order.Ordinal), set.Recipe
	verified := recipe.Verifies && order.Ticket.Role == model.RoleVerify
	snapshots := recipe.Volumes == config.VolumesSnapshot && verified == recipe.Verifies
	if !snapshots && (recipe.Volumes != config.VolumesDelete || !verified) {
		return nil, model.Mootf("nothing allows the claims of %s to be deleted", set.Pod(order.Ordinal)).Err()
	}
	owned, passed := Orphaned(set, ordinal), Finished(set, ordinal, order.Ticket)
	if err := Still(Current(set, order), owned, passed); err != nil {
		return nil, err
	}
	evidence := []model.Evidence{
		{Proof: model.ProofOwned, Detail: owned.Message},
		{Proof: model.ProofDrained, Detail: passed.Message},
		{Proof: model.ProofLocked, Detail: "that pod, " + ordinal.Pod.UID + ", still has the ordinal's name"},
	}
	if verified {
		evidence[1].Proof = model.ProofVerified
	}
	if !snapshots {
		return evidence, nil
	}
	saved := Snapshotted(ordinal)
	return append(evidence, model.Evidence{Proof: model.ProofSnapshot, Detail: saved.Message}), Still(saved)
}
