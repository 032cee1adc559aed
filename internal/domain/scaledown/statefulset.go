package scaledown

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Workable judges whether a StatefulSet can be scaled down safely at all.
func Workable(set observed.StatefulSet) core.Verdict {
	switch {
	case set.UID == "":
		return core.Blockedf(core.StatefulSetNotFound, "there is no StatefulSet %s", set.SetName).
			WithRemedy("Check the spec's `namespace` and `statefulSet`, and which cluster the worker has.")
	case set.AutoDeletes:
		return core.Blockedf(core.ClaimsAutoDeleted, "%s has whenScaled: Delete, so Kubernetes would delete its claims before any drain", set.SetName).
			WithRemedy("Set the StatefulSet's `spec.persistentVolumeClaimRetentionPolicy.whenScaled` to `Retain`.")
	case set.Recipe.Fault != "":
		return core.Blockedf(core.InvalidPod, "%s: %s", set.SetName, set.Recipe.Fault).WithRemedy("Fix the StatefulSet's annotations.")
	}
	return core.Metf("%s has %s", set.SetName, core.Count(set.Replicas, "replica"))
}

// Receiver judges whether anything could take an ordinal's data, apart from the ordinal itself.
func Receiver(set observed.StatefulSet, ordinal int) core.Verdict {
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
		return core.Pendingf(core.NoReceiver, "no other pod of %s is Ready to take the data of %s", set.SetName, pod).
			WithRemedy("Get one of the pods that stay Ready.")
	case service == "":
		return core.Metf("%s is Ready", ready)
	case set.EndpointsFault != "":
		return core.Pendingf(core.NoReceiver, "%s", set.EndpointsFault).WithRemedy("See that the worker may list EndpointSlices.")
	case endpoint == "":
		return core.Pendingf(core.NoReceiver, "the Service %s has no ready endpoint to take the data of %s", service, pod).
			WithRemedy("Check that the Service exists, and selects the pods that stay.")
	}
	return core.Metf("%s is Ready, and the Service %s has the ready endpoint %s", ready, service, endpoint)
}

// Stoppable judges whether the set's last pod may be stopped: its data must have somewhere to go,
// unless it is the only one, whose claims are kept.
func Stoppable(set observed.StatefulSet) core.Verdict {
	last := set.Ordinal(set.Last())
	if set.Replicas == 1 {
		return core.Metf("%s is the last pod, so its claims are kept", set.Pod(last.Number))
	}
	if len(last.Unlabelled) > 0 {
		return core.Blockedf(core.ClaimAmbiguous, "%s lacks the labels of the selector of %s, so it would be left undrained", core.Some(last.Unlabelled), set.SetName).
			WithRemedy("If the claim is this StatefulSet's, give it the labels in `spec.selector.matchLabels`.")
	}
	if verdict := ownClaims(last); verdict.State != core.Met {
		return verdict
	}
	return Receiver(set, last.Number)
}

func ownClaims(ordinal observed.Ordinal) core.Verdict {
	for _, claim := range ordinal.Claims {
		if claim.Rival != "" {
			return core.Blockedf(core.ClaimAmbiguous, "the StatefulSet %s also names a claim %s, so whose data it holds is unknown", claim.Rival, claim.Name).
				WithRemedy("Rename one of the StatefulSets, or its claim template.")
		}
	}
	return core.Metf("by name and labels, no other StatefulSet has %s", core.Some(ordinal.ClaimNames()))
}

// Orphaned judges whether an ordinal's claims are the set's, all there, and in nobody's use.
func Orphaned(set observed.StatefulSet, ordinal observed.Ordinal) core.Verdict {
	if set.Has(ordinal.Number) {
		return core.Stalef("%s is wanted again", set.Pod(ordinal.Number))
	}
	for _, claim := range ordinal.Claims {
		if claim.User != "" && claim.Rival == "" {
			return core.Pendingf(core.ClaimInUse, "the pod %s has %s mounted", claim.User, claim.Name).WithRemedy("Stop that pod.", core.ProofDrained)
		}
	}
	verdict := ownClaims(ordinal)
	if verdict.State != core.Met {
		return verdict.WithRemedy(verdict.Remedy, core.ProofDrained)
	}
	return verdict
}

// Lockable judges whether a lock pod may be started for an ordinal.
func Lockable(set observed.StatefulSet, ordinal observed.Ordinal, role observed.Role) core.Verdict {
	if verdict := Vacated(set, ordinal); verdict.State != core.Met {
		return verdict
	}
	verdict := Orphaned(set, ordinal)
	whole := slices.DeleteFunc(slices.Clone(ordinal.Claims), func(c observed.Claim) bool { return c.Deleting })
	switch {
	case verdict.State != core.Met:
	case len(whole) < set.Templates:
		// On an empty stand-in for the others, a check would pass and prove nothing.
		verdict = core.Blockedf(core.ClaimMissing, "%s has only %d of its %d claims: %s", set.Pod(ordinal.Number), len(whole), set.Templates, core.Some(ordinal.ClaimNames())).
			WithRemedy("Scale up, so that the StatefulSet makes the others, or deal with these by hand.", core.ProofDrained)
	case role == observed.RoleDrain:
		verdict = Receiver(set, ordinal.Number)
	}
	return verdict
}

// Vacated judges whether an ordinal's name is free.
func Vacated(set observed.StatefulSet, ordinal observed.Ordinal) core.Verdict {
	switch pod, name := ordinal.Pod, set.Pod(ordinal.Number); {
	case pod == nil:
		return core.Metf("there is no pod %s", name)
	case pod.Member || pod.Deleting:
		return core.Pendingf(core.PodStopping, "the pod %s has yet to go", name).
			WithRemedy("Look at the pod and its node. A StatefulSet stops no pod while a lower one is not Ready.")
	case pod.Lock != nil:
		return core.Pendingf(core.ForeignPod, "the pod %s is a lock of the Interlock whose owner is %s", name, pod.Lock.Foreign).
			WithRemedy("Let that operation end. If it is lost, delete the pod.")
	default:
		return core.Pendingf(core.ForeignPod, "the pod %s is neither the StatefulSet's nor Interlock's", name).
			WithRemedy("Turn off any other drain controller, and delete its pod.")
	}
}

// Finished judges the pod of a ticket, which was started. It is Blocked once the pod cannot pass any more.
func Finished(set observed.StatefulSet, ordinal observed.Ordinal, ticket observed.Ticket) core.Verdict {
	name, failed := fmt.Sprintf("the %s pod %s", ticket.Role, set.Pod(ordinal.Number)), core.DrainFailed
	if ticket.Role == observed.RoleVerify {
		failed = core.VerifyFailed
	}
	shared := slices.IndexFunc(ordinal.Claims, func(c observed.Claim) bool { return c.User != "" })
	switch lock := ordinal.Lock(); {
	case lock == nil || lock.Ticket != ticket || ordinal.Pod.Deleting:
		return core.Blockedf(failed, "%s was deleted by somebody else", name)
	case slices.ContainsFunc(ordinal.Claims, func(c observed.Claim) bool { return c.ReleasedBy == ordinal.Pod.UID }):
		return core.Blockedf(failed, "%s has let go of its claims", name)
	case shared >= 0:
		return core.Blockedf(failed, "%s proves nothing, since the pod %s has had %s too", name, ordinal.Claims[shared].User, ordinal.Claims[shared].Name)
	case lock.Passed:
		return core.Metf("%s %s", name, lock.Detail)
	case lock.TimedOut:
		return core.Blockedf(core.PodTimedOut, "%s %s", name, lock.Detail)
	case lock.Failed:
		return core.Blockedf(failed, "%s %s", name, lock.Detail)
	default:
		return core.Pendingf(core.PodRunning, "%s %s", name, lock.Detail)
	}
}

// Snapshotted judges the snapshots taken under an ordinal's present lock.
func Snapshotted(ordinal observed.Ordinal) core.Verdict {
	const remedy = "Look at the VolumeSnapshot, and at the CSI snapshot controller."
	var names []string
	for _, claim := range ordinal.Claims {
		switch snapshot := claim.Snapshot; {
		case snapshot == nil:
			return core.Pendingf(core.SnapshotPending, "%s has no snapshot", claim.Name).WithRemedy(remedy, core.ProofDrained)
		case !snapshot.Ready:
			return core.Pendingf(core.SnapshotPending, "the VolumeSnapshot %s is not ready: %s", snapshot.Name, cmp.Or(snapshot.Error, "it gives no error")).
				WithRemedy(remedy, core.ProofDrained)
		default:
			names = append(names, snapshot.Name)
		}
	}
	return core.Metf("ready to use: %s", core.Some(names))
}

// Current judges whether an order is still for what there is.
func Current(set observed.StatefulSet, request LockRequest) core.Verdict {
	ordinal := set.Ordinal(request.Ordinal)
	if verdict := Workable(set); verdict.State != core.Met {
		return verdict
	}
	if !stillFor(set, ordinal, request.Recipe, request.Claims) {
		return core.Stalef("%s has changed", set.Pod(request.Ordinal))
	}
	return core.Metf("%s is as it was", set.Pod(request.Ordinal))
}

func stillFor(set observed.StatefulSet, ordinal observed.Ordinal, recipe string, claims []string) bool {
	return !set.Has(ordinal.Number) && set.Replicas > 0 && set.Recipe.Digest == recipe && len(ordinal.Claims) > 0 &&
		!slices.ContainsFunc(ordinal.Claims, func(c observed.Claim) bool { return !slices.Contains(claims, c.UID) })
}

// Still returns nil if every verdict is Met. Otherwise the step that asked is stale: its runbook
// saw them hold, and knows from its next observation what to do instead.
func Still(verdicts ...core.Verdict) error {
	for _, verdict := range verdicts {
		if verdict.State != core.Met {
			return core.Stalef("%s", verdict.Message).Err()
		}
	}
	return nil
}

// Deletable is the proof for deleting an ordinal's claims.
func Deletable(set observed.StatefulSet, request LockRequest) ([]core.Evidence, error) {
	ordinal, recipe := set.Ordinal(request.Ordinal), set.Recipe
	verified := recipe.Verifies && request.Ticket.Role == observed.RoleVerify
	snapshots := recipe.Volumes == config.VolumesSnapshot && verified == recipe.Verifies
	if !snapshots && (recipe.Volumes != config.VolumesDelete || !verified) {
		return nil, core.Stalef("nothing allows the claims of %s to be deleted", set.Pod(request.Ordinal)).Err()
	}
	if Retained(request.Spec, ordinal) {
		return nil, core.Stalef("the claims of %s are annotated to be kept", set.Pod(request.Ordinal)).Err()
	}
	if recipe.Hold > 0 && !request.HoldOver {
		return nil, core.Stalef("the claims of %s have not been held for %s", set.Pod(request.Ordinal), recipe.Hold).Err()
	}
	owned, passed := Orphaned(set, ordinal), Finished(set, ordinal, request.Ticket)
	if err := Still(Current(set, request), owned, passed); err != nil {
		return nil, err
	}
	evidence := []core.Evidence{
		{Proof: core.ProofOwned, Detail: owned.Message},
		{Proof: core.ProofDrained, Detail: passed.Message},
		{Proof: core.ProofLocked, Detail: "that pod, " + ordinal.Pod.UID + ", still has the ordinal's name"},
	}
	if verified {
		evidence[1].Proof = core.ProofVerified
	}
	if !snapshots {
		return evidence, nil
	}
	saved := Snapshotted(ordinal)
	return append(evidence, core.Evidence{Proof: core.ProofSnapshot, Detail: saved.Message}), Still(saved)
}
