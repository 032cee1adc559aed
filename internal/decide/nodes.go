package decide

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/model"
)

const (
	// deletionMargin is added to a pod's grace period, for the time that its deletion takes to arrive.
	deletionMargin = 5 * time.Second
	// cacheLag is how long a cordon may take to show in a worker's view of the cluster.
	cacheLag = 5 * time.Second
)

// Evacuation is what to do about a node's pods now.
type Evacuation struct {
	model.StageResult
	// Delete are protected pods that cannot wait any longer.
	Evict, Delete []model.Pod
}

// Evacuate works out the next step towards an empty node, which is nil if the cluster has none for the instance.
func Evacuate(s model.Subject, node *model.Node, now time.Time) (e Evacuation) {
	switch {
	case node == nil:
		e.StageResult = noNode(s, now)
		e.Cut = s.Node != ""
		return e
	case !node.Closed && s.Node != "" && now.Sub(s.Since) < cacheLag:
		e.Verdict = model.Pendingf(model.PodsRemain, "the cordon of %s does not show yet", node.Name)
		return e
	case !node.Closed:
		return Evacuation{StageResult: reopened(node)}
	}
	e = sortPods(s, node, now)
	unsaved := unlisted(s, e.Unsaved)
	// A kubelet that is down finishes no deletion, and detaches nothing.
	if s.Life.Down() && !slices.ContainsFunc(leaving(node), func(pod model.Pod) bool { return !pod.Deleting }) {
		e.StageResult = proof(model.ProofNodeEmpty, fmt.Sprintf("%s is %s, and each pod of %s has been told to go", s.InstanceID, s.Life.State, node.Name))
	} else {
		e.StageResult = remains(node, now)
	}
	e.Unsaved = unsaved
	return e
}

// sortPods picks the pods of a closed node that should go now, and names those that are lost.
func sortPods(s model.Subject, node *model.Node, now time.Time) (e Evacuation) {
	pods, deadline, down := leaving(node), s.Causes.Deadline(now), s.Life.Down()
	ordinaryLeft := slices.ContainsFunc(pods, func(pod model.Pod) bool { return !pod.Critical })
	for _, pod := range pods {
		late := !deadline.IsZero() && (down || !now.Before(deadline.Add(-pod.Grace-deletionMargin)))
		shield := shieldOf(pod, node, now)
		if late && down {
			e.Unsaved = append(e.Unsaved, "pod "+pod.String()+" was still there when the instance went down")
		}
		switch held := cmp.Or(shield, pod.Refusal); {
		case pod.Deleting:
		case late && held != "":
			if e.Delete = append(e.Delete, pod); !down {
				e.Unsaved = append(e.Unsaved, "pod "+pod.String()+" was deleted for the deadline, although "+held)
			}
		case shield == "" && (late || down || !pod.Critical || !ordinaryLeft):
			e.Evict = append(e.Evict, pod)
		}
	}
	return e
}

// NodeEmpty proves that an instance runs no pods, and can be given none.
func NodeEmpty(s model.Subject, node *model.Node, now time.Time) model.StageResult {
	switch {
	case node == nil:
		return noNode(s, now)
	case !node.Closed:
		return reopened(node)
	}
	return remains(node, now)
}

// Guard notices a node that joins, is opened, or is given pods, after its drain has dealt with it.
func Guard(s model.Subject, node *model.Node, now time.Time) model.StageResult {
	switch {
	case node == nil, !node.Closed && s.Node != "" && now.Sub(s.Since) < cacheLag && s.Causes.Due(now).CordonOnly():
	case !node.Closed:
		result := reopened(node)
		// Whoever uncordons a node that is merely kept wants it back.
		for _, c := range s.Causes.Due(now) {
			if s.Node != "" && !c.Terminate && c.Deadline.IsZero() {
				result.Rulings = append(result.Rulings, model.Ruling{Cause: c.ID(), Close: "somebody uncordoned its node"})
			}
		}
		return result
	case len(leaving(node)) > 0 && !s.Causes.Due(now).CordonOnly():
		return setback(remains(node, now).Verdict, model.StageEvict)
	}
	return Quiet()
}

func reopened(node *model.Node) model.StageResult {
	return setback(model.Mootf("%s is open to new pods", node.Name), model.StageCordon, model.StageEvict)
}

// noNode judges an instance for which the cluster has no node, or there is no cluster to ask.
func noNode(s model.Subject, now time.Time) model.StageResult {
	switch {
	case s.Node != "":
		return proof(model.ProofNodeEmpty, s.Node+" is no longer in the cluster")
	case s.Place.NodeTag == "", s.Life.Gone():
		return proof(model.ProofNodeEmpty, "it is no node that this worker can see")
	}
	return unseen(s, s.Place.NodeTag, "no Kubernetes node that this worker can see", "Give the worker that cluster's kubeconfig.", model.ProofNodeEmpty, now)
}

// unseen is the result for an instance whose tag says that it is in a cluster where it cannot be found.
func unseen(s model.Subject, tag, what, remedy string, waivable model.Proof, now time.Time) model.StageResult {
	verdict := model.Blockedf(model.ClusterNotVisible, "%s is tagged %s, but is %s", s.InstanceID, tag, what).WithRemedy(remedy, waivable)
	if Joining(s.Life, now) {
		verdict.State, verdict.Message = model.Pending, verdict.Message+"; it may be about to join"
	}
	return model.StageResult{Verdict: verdict}
}

func leaving(node *model.Node) []model.Pod {
	return slices.DeleteFunc(slices.Clone(node.Pods), func(pod model.Pod) bool { return pod.Stays })
}

// shieldOf says why a pod is not to be evicted, or returns "".
func shieldOf(pod model.Pod, node *model.Node, now time.Time) string {
	// The annotation may also say for how long after its start a pod is to be left alone.
	span, err := time.ParseDuration(pod.DoNotDisrupt)
	switch {
	case pod.DoNotDisrupt != "" && pod.DoNotDisrupt != "false" && (err != nil || pod.Started.IsZero() || now.Before(pod.Started.Add(span))):
		return "it is annotated do-not-disrupt"
	case pod.Tolerant && node.Mark != nil && pod.Created.After(node.Mark.Since):
		return "it tolerates the cordon, and came after it"
	}
	return ""
}

// remains judges a closed node by what is left on it.
func remains(node *model.Node, now time.Time) model.StageResult {
	var protected, others []string
	for _, pod := range leaving(node) {
		switch why := cmp.Or(shieldOf(pod, node, now), pod.Refusal); {
		case pod.Deleting:
			others = append(others, pod.String()+" (terminating)")
		case why != "":
			protected = append(protected, pod.String()+" ("+why+")")
		default:
			others = append(others, pod.String())
		}
	}
	var verdict model.Verdict
	switch left := model.Count(len(protected)+len(others), "pod"); {
	case len(protected) > 0:
		verdict = model.Pendingf(model.PodsProtected, "%s still has %s: %s", node.Name, left, model.Some(append(protected, others...))).
			WithRemedy("Make room for the pods elsewhere, or lift what protects them.")
	case len(others) > 0:
		verdict = model.Pendingf(model.PodsRemain, "%s still has %s: %s", node.Name, left, model.Some(others)).WithRemedy("See why the pods do not end.")
	case len(node.Volumes) > 0:
		verdict = model.Pendingf(model.VolumesAttached, "%s still has %s attached", node.Name, model.Some(node.Volumes)).WithRemedy("See why the CSI driver does not detach them.")
	default:
		return proof(model.ProofNodeEmpty, node.Name+" is cordoned, with no pod to move and no volume to detach")
	}
	verdict.Waivable = []model.Proof{model.ProofNodeEmpty}
	return model.StageResult{Verdict: verdict}
}

// Launched judges whether a new instance may go into service. Its node may be nil.
func Launched(s model.Subject, hook model.Hook, instance model.Instance, node *model.Node) model.StageResult {
	pending := func(reason model.Reason, format string, args ...any) model.StageResult {
		return model.StageResult{Verdict: model.Pendingf(reason, format, args...).WithRemedy("Look at the instance. After an abort, the hook runs out and its default applies.", model.ProofReady)}
	}
	switch waiver, waived := s.Waiver(model.ProofReady); {
	case waived:
		return met(waiver.Evidence())
	case instance.State != "running" || !instance.ChecksPassed:
		return pending(model.ChecksPending, "%s has not passed its status checks", s.InstanceID)
	case hook.WarmPool, node == nil && s.Place.NodeTag == "":
		return proof(model.ProofReady, s.InstanceID+" passes its status checks")
	case node == nil:
		return pending(model.NodeNotReady, "%s is tagged %s, but is no node that this worker can see", s.InstanceID, s.Place.NodeTag)
	case !node.Ready:
		return pending(model.NodeNotReady, "%s is not Ready", node.Name)
	}
	return proof(model.ProofReady, s.InstanceID+" passes its status checks, and "+node.Name+" is Ready")
}
