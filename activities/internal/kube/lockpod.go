package kube

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

const (
	// lockKey is a lock pod's label, which holds its role, and its annotation, which holds its lockMark.
	lockKey = "interlock/lock"
	// releasedAnnotation is on a claim, and holds the UID of the last lock pod to let go of it.
	releasedAnnotation = "interlock/released-by"
	// pinFinalizer keeps a lock pod while a claim's deletion may be on its way.
	pinFinalizer = "interlock/deleting-claims"
)

// lockMark is enough to release a lock with no workflow, and no StatefulSet.
type lockMark struct {
	Owner       string          `json:"owner"`
	StatefulSet string          `json:"statefulSet"`
	Ordinal     int             `json:"ordinal"`
	Claims      []string        `json:"claims"`
	Ticket      observed.Ticket `json:"ticket"`
}

func lockMarkOf(pod *corev1.Pod) (mark *lockMark) {
	if text, marked := pod.Annotations[lockKey]; !marked || json.Unmarshal([]byte(text), &mark) != nil || mark == nil {
		return nil
	}
	// A copy under another name locks nothing.
	if (observed.SetName{Name: mark.StatefulSet}).Pod(mark.Ordinal) != pod.Name {
		return nil
	}
	return mark
}

// newLockPod has the ordinal's name, so that the StatefulSet cannot start a pod there, and not its
// labels, so that the StatefulSet does not adopt it.
func (s *Set) newLockPod(ordinal int, ticket observed.Ticket, timeout time.Duration) (*corev1.Pod, error) {
	template := s.recipe.Drain.DeepCopy()
	if ticket.Role == observed.RoleVerify {
		template = s.recipe.Verify.DeepCopy()
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Pod(ordinal), Labels: template.Labels, Annotations: template.Annotations},
		Spec:       template.Spec,
	}
	metav1.SetMetaDataLabel(&pod.ObjectMeta, lockKey, string(ticket.Role))
	if err := unselect(pod.Labels, s.object.Spec.Selector); err != nil {
		return nil, err
	}
	// The node then ends it in time, even while no worker runs.
	pod.Spec.RestartPolicy, pod.Spec.ActiveDeadlineSeconds = corev1.RestartPolicyNever, new(int64(timeout.Seconds()))
	pod.Spec.Hostname, pod.Spec.Subdomain = cmp.Or(pod.Spec.Hostname, pod.Name), cmp.Or(pod.Spec.Subdomain, s.object.Spec.ServiceName)

	member := realPod{PodTemplateSpec: *s.object.Spec.Template.DeepCopy(), name: pod.Name, ordinal: ordinal}
	mark := lockMark{Owner: s.owner, StatefulSet: s.Name, Ordinal: ordinal, Ticket: ticket}
	for _, claim := range s.object.Spec.VolumeClaimTemplates {
		name := claim.Name + "-" + pod.Name
		if err := member.lendClaim(&pod.Spec, claim.Name, name); err != nil {
			return nil, core.Blockedf(core.InvalidPod, "the %s pod cannot mount its claim as the real pod does: %v", ticket.Role, err).
				WithRemedy("Give that pod a `volumeMounts` entry of its own for the claim.").Err()
		}
		mark.Claims = append(mark.Claims, name)
	}
	inherit(&pod.Spec, &member.Spec)
	text, err := json.Marshal(mark)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, lockKey, string(text))
	return pod, err
}

// unselect drops the labels by which a selector would match, if it does.
func unselect(podLabels map[string]string, from *metav1.LabelSelector) error {
	selector, err := metav1.LabelSelectorAsSelector(from)
	if err != nil || !selector.Matches(labels.Set(podLabels)) {
		return err
	}
	requirements, _ := selector.Requirements()
	maps.DeleteFunc(podLabels, func(key, _ string) bool {
		return slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() == key })
	})
	if selector.Matches(labels.Set(podLabels)) {
		return core.Blockedf(core.InvalidPod, "the selector %s matches a pod with no labels, so the StatefulSet would adopt a lock pod", selector).
			WithRemedy("Give the drain and verify pods a label that the selector excludes.").Err()
	}
	return nil
}

// inherit fills in what a pod needs to run where the real one ran, and as who.
func inherit(spec, member *corev1.PodSpec) {
	spec.ServiceAccountName = cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, member.ServiceAccountName)
	spec.AutomountServiceAccountToken = cmp.Or(spec.AutomountServiceAccountToken, member.AutomountServiceAccountToken)
	spec.SecurityContext = cmp.Or(spec.SecurityContext, member.SecurityContext)
	spec.Affinity = cmp.Or(spec.Affinity, member.Affinity)
	spec.PriorityClassName = cmp.Or(spec.PriorityClassName, member.PriorityClassName)
	spec.RuntimeClassName = cmp.Or(spec.RuntimeClassName, member.RuntimeClassName)
	spec.SchedulerName = cmp.Or(spec.SchedulerName, member.SchedulerName)
	spec.DNSPolicy, spec.DNSConfig = cmp.Or(spec.DNSPolicy, member.DNSPolicy), cmp.Or(spec.DNSConfig, member.DNSConfig)
	spec.OS, spec.HostUsers = cmp.Or(spec.OS, member.OS), cmp.Or(spec.HostUsers, member.HostUsers)
	if spec.NodeSelector == nil {
		spec.NodeSelector = member.NodeSelector
	}
	if spec.Tolerations == nil {
		spec.Tolerations = member.Tolerations
	}
	if spec.ImagePullSecrets == nil {
		spec.ImagePullSecrets = member.ImagePullSecrets
	}
	if spec.HostAliases == nil {
		spec.HostAliases = member.HostAliases
	}
	for _, volume := range member.Volumes {
		if takenIn(spec, volume.Name) && !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }) {
			spec.Volumes = append(spec.Volumes, volume)
		}
	}
}

// lockOf reads how a lock pod stands.
func lockOf(pod *corev1.Pod, ticket observed.Ticket) *observed.Lock {
	lock, status := &observed.Lock{Ticket: ticket, Pinned: slices.Contains(pod.Finalizers, pinFinalizer)}, pod.Status
	disrupted := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
	})
	ended := status.Phase == corev1.PodSucceeded || status.Phase == corev1.PodFailed
	failed, stuck := failedContainer(pod), cannotStart(pod)
	switch {
	case !ended && stuck != nil:
		lock.Failed, lock.Detail = true, fmt.Sprintf("cannot start (%s: %s)", stuck.Reason, stuck.Message)
	case !ended:
		lock.Detail = progressOf(pod)
	case status.Reason == "DeadlineExceeded":
		lock.Failed, lock.TimedOut, lock.Detail = true, true, "ran out of time"
	// A script that is told to stop may well exit 0.
	case status.Reason != "":
		lock.Failed, lock.Detail = true, fmt.Sprintf("was stopped (%s): %s", status.Reason, status.Message)
	case disrupted >= 0:
		lock.Failed, lock.Detail = true, "was stopped ("+status.Conditions[disrupted].Reason+")"
	case status.Phase == corev1.PodSucceeded:
		lock.Passed, lock.Detail = true, "exited 0"
	case failed != nil:
		lock.Failed, lock.Detail = true, exitOf(failed.State.Terminated)
	default:
		lock.Failed, lock.Detail = true, "failed"
	}
	lock.Detail = core.Clip(core.OneLine(lock.Detail), maxDetail)
	return lock
}

const maxDetail = 400

func exitOf(ended *corev1.ContainerStateTerminated) string {
	exit := fmt.Sprint("exited ", ended.ExitCode)
	switch {
	case ended.Message != "":
		return fmt.Sprintf("%s (%s: %s)", exit, ended.Reason, strings.TrimSpace(ended.Message))
	case ended.Reason != "" && ended.Reason != "Error":
		return fmt.Sprintf("%s (%s)", exit, ended.Reason)
	}
	return exit
}

// startFailures are the reasons with which a kubelet leaves a pod Pending for ever, whatever its restart policy.
// A single ErrImagePull is not among them: it becomes ImagePullBackOff if the image is still missing.
var startFailures = []string{"CreateContainerConfigError", "CreateContainerError", "InvalidImageName", "ErrImageNeverPull", "ImagePullBackOff"}

// cannotStart returns the state of a container that the kubelet has failed to create, or nil.
func cannotStart(pod *corev1.Pod) *corev1.ContainerStateWaiting {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting := container.State.Waiting
		if waiting != nil && slices.Contains(startFailures, waiting.Reason) {
			return waiting
		}
	}
	return nil
}

// failedContainer prefers a main container, since a sidecar is killed when those end.
func failedContainer(pod *corev1.Pod) *corev1.ContainerStatus {
	for _, container := range pointers(slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses)) {
		if ended := container.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return container
		}
	}
	return nil
}

func progressOf(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return "cannot be scheduled: " + condition.Message
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && waiting.Message != "" {
			return fmt.Sprintf("has not started (%s): %s", waiting.Reason, waiting.Message)
		}
	}
	if pod.Status.Phase == corev1.PodRunning {
		return "is running"
	}
	return "has not started"
}
