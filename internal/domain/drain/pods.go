package drain

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/observed"
)

const (
	// deletionMargin is added to a pod's grace period, for the time that its deletion takes to arrive.
	deletionMargin = 5 * time.Second
	// stuckTerminating is how long past its grace period a pod holds up a forced drain, on a node that is Ready.
	stuckTerminating = time.Minute
)

// sortedPods is what a drain makes of a cordoned node's pods.
type sortedPods struct {
	evict, delete []observed.Pod
	// held and leaving name the pods that are waited for, the first with the reason.
	held, leaving []string
	// abandoned and returned name those that are not, since the wait could never end.
	abandoned, returned []string
	lost                []string
}

func (c NodeCheck) sortPods() (pods sortedPods) {
	var toMove []observed.Pod
	for _, pod := range c.podsToMove() {
		switch {
		case c.State.Down() && c.Causes.Forced(c.Now):
			c.sortDead(&pods, pod)
		case pod.Deleting() && c.neverFinishes(pod):
			pods.abandoned = append(pods.abandoned, pod.String())
			pods.lost = append(pods.lost, "pod "+pod.String()+" did not finish terminating within its grace period")
		case c.cameBack(pod):
			pods.returned = append(pods.returned, pod.String())
		default:
			toMove = append(toMove, pod)
		}
	}
	// The others may need a critical pod, such as DNS, in order to shut down.
	criticalWaits := slices.ContainsFunc(toMove, func(pod observed.Pod) bool { return !pod.Critical })
	for _, pod := range toMove {
		c.sortLive(&pods, pod, criticalWaits)
	}
	return pods
}

// sortDead is for a pod whose instance AWS has taken. Its controller may need it gone before it makes another.
func (c NodeCheck) sortDead(pods *sortedPods, pod observed.Pod) {
	pods.lost = append(pods.lost, "pod "+pod.String()+" was still there when the instance went down")
	switch {
	case pod.Deleting(), c.Cluster.Node.Deleted:
		return // No kubelet is there to finish it, so that is left to Kubernetes.
	case c.holdOf(pod).protects || pod.Refusal != "":
		pods.delete = append(pods.delete, pod)
	default:
		pods.evict = append(pods.evict, pod)
	}
	pods.leaving = append(pods.leaving, pod.String())
}

func (c NodeCheck) sortLive(pods *sortedPods, pod observed.Pod, criticalWaits bool) {
	if pod.Deleting() {
		pods.leaving = append(pods.leaving, pod.String()+" (terminating)")
		return
	}
	deadline, hold := c.Causes.Deadline(c.Now), c.holdOf(pod)
	lastChance := !deadline.IsZero() && !c.Now.Before(deadline.Add(-pod.Grace-deletionMargin))
	if hold.why != "" && !hold.protects && (lastChance || c.outOfTime()) {
		if hold.loses {
			pods.lost = append(pods.lost, "pod "+pod.String()+" was evicted for the deadline, although "+hold.why)
		}
		hold.why = ""
	}

	why := cmp.Or(hold.why, pod.Refusal)
	if why == "" {
		pods.leaving = append(pods.leaving, pod.String())
	} else {
		pods.held = append(pods.held, pod.String()+" ("+why+")")
	}
	switch {
	case why != "" && lastChance:
		pods.delete = append(pods.delete, pod)
		pods.lost = append(pods.lost, "pod "+pod.String()+" was deleted for the deadline, although "+why)
	case hold.why != "", pod.Critical && criticalWaits && !lastChance:
	default:
		pods.evict = append(pods.evict, pod)
	}
}

// outOfTime reports whether a forced drain has given pods that cannot move all the time that it can.
func (c NodeCheck) outOfTime() bool {
	due := c.Causes.Due(c.Now)
	return due.Urgent(c.Now) || due.Forced(c.Now) && c.Now.Sub(c.Since) >= time.Duration(c.Policy.Timeout)
}

// neverFinishes reports whether a terminating pod has had its grace period, and nothing is left that could end it.
func (c NodeCheck) neverFinishes(pod observed.Pod) bool {
	overdue := c.Now.Sub(pod.DeleteBy)
	if !c.Cluster.Node.Ready && !c.Cluster.Node.Deleted {
		return overdue >= deletionMargin
	}
	return c.Causes.Forced(c.Now) && overdue >= stuckTerminating
}

// cameBack reports whether a pod was scheduled on the cordoned node. To evict it would only bring another.
func (c NodeCheck) cameBack(pod observed.Pod) bool {
	mark := c.Cluster.Node.Mark
	return pod.Tolerant && mark != nil && pod.Created.After(mark.Since) && !pod.Deleting() && c.holdOf(pod).why == ""
}

// hold says why a pod is not evicted. The zero hold is none.
type hold struct {
	why string
	// protects is set if only the last moment before a deadline lifts it, and loses if the pod's work is then lost.
	protects, loses bool
}

func (c NodeCheck) holdOf(pod observed.Pod) hold {
	allowed := func(work config.Evictable) bool {
		return pod.SafeToEvict == "true" || slices.Contains(c.Policy.Evict, work)
	}
	switch {
	case doNotDisrupt(pod, c.Now):
		return hold{why: "it is annotated do-not-disrupt", protects: true}
	case pod.SafeToEvict == "false":
		return hold{why: "it is annotated safe-to-evict: false", loses: true}
	case isLastWorker(pod, c.Cluster.Node.Workers):
		return hold{why: "it is Interlock's last worker, so run a second one, or restart it on another node"}
	case pod.Controller.Kind == "" && !allowed(config.EvictBarePods):
		return hold{why: "it has no controller to replace it", loses: true}
	case pod.Controller.Kind == "Job" && !allowed(config.EvictJobs):
		return hold{why: "it belongs to the Job " + pod.Controller.Name + ", which has not finished", loses: true}
	}
	return hold{}
}

// doNotDisrupt reads Karpenter's annotation, which may also say for how long after its start a pod is to be left alone.
func doNotDisrupt(pod observed.Pod, now time.Time) bool {
	if pod.DoNotDisrupt == "" || pod.DoNotDisrupt == "false" {
		return false
	}
	span, err := time.ParseDuration(pod.DoNotDisrupt)
	return err != nil || pod.Started.IsZero() || now.Before(pod.Started.Add(span))
}

// isLastWorker reports whether a pod is one of Interlock's, and no other is sure to stay.
// Of those that are all on cordoned nodes, the one with the last name stays.
func isLastWorker(pod observed.Pod, workers []observed.Worker) bool {
	self := slices.IndexFunc(workers, func(w observed.Worker) bool { return w.UID == pod.UID })
	return self >= 0 && !slices.ContainsFunc(workers, func(other observed.Worker) bool {
		isPeer := other.Installation == workers[self].Installation && other.UID != pod.UID
		return isPeer && other.Ready && (!other.Cordoned || other.Name > pod.Name)
	})
}
