package kube

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/interlock-ops/interlock/internal/model"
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
	Owner       string       `json:"owner"`
	StatefulSet string       `json:"statefulSet"`
	Ordinal     int          `json:"ordinal"`
	Claims      []string     `json:"claims"`
	Ticket      model.Ticket `json:"ticket"`
}

func lockMarkOf(pod *corev1.Pod) (mark *lockMark) {
	if text, marked := pod.Annotations[lockKey]; !marked || json.Unmarshal([]byte(text), &mark) != nil || mark == nil {
		return nil
	}
	// A copy under another name locks nothing.
	if (model.SetName{Name: mark.StatefulSet}).Pod(mark.Ordinal) != pod.Name {
		return nil
	}
	return mark
}

// newLockPod has the ordinal's name, so that the StatefulSet cannot start a pod there, and not its
// labels, so that the StatefulSet does not adopt it.
func (s *Set) newLockPod(ordinal int, ticket model.Ticket, timeout time.Duration) (*corev1.Pod, error) {
	template := s.recipe.Drain.DeepCopy()
	if ticket.Role == model.RoleVerify {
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

	member := s.object.Spec.Template.Spec.DeepCopy()
	mark := lockMark{Owner: s.owner, StatefulSet: s.Name, Ordinal: ordinal, Ticket: ticket}
	for _, claim := range s.object.Spec.VolumeClaimTemplates {
		name := claim.Name + "-" + pod.Name
		addClaim(&pod.Spec, member, claim.Name, name)
		mark.Claims = append(mark.Claims, name)
	}
	inherit(&pod.Spec, member)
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
		return model.Blockedf(model.InvalidPod, "the selector %s matches a pod with no labels, so the StatefulSet would adopt a lock pod", selector).
			WithRemedy("Give the drain and verify pods a label that the selector excludes.").Err()
	}
	return nil
}

// addClaim adds a claim as a volume. One that no container takes is mounted wherever the real pod has
// it, so that a check cannot pass for want of seeing the data.
func addClaim(spec, member *corev1.PodSpec, volume, claim string) {
	spec.Volumes = append(slices.DeleteFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume }), corev1.Volume{
		Name: volume, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}},
	})
	if slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(c corev1.Container) bool { return takes(c, volume) }) {
		return
	}
	for _, from := range slices.Concat(member.Containers, member.InitContainers) {
		for _, container := range pointers(spec.Containers) {
			for _, mount := range from.VolumeMounts {
				if mount.Name == volume && !slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume && m.MountPath == mount.MountPath }) {
					container.VolumeMounts = append(container.VolumeMounts, mount)
				}
			}
			for _, device := range from.VolumeDevices {
				if device.Name == volume && !takes(*container, volume) {
					container.VolumeDevices = append(container.VolumeDevices, device)
				}
			}
		}
	}
}

func takes(container corev1.Container, volume string) bool {
	return slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume }) ||
		slices.ContainsFunc(container.VolumeDevices, func(d corev1.VolumeDevice) bool { return d.Name == volume })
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
	containers := slices.Concat(spec.InitContainers, spec.Containers)
	for _, volume := range member.Volumes {
		taken := slices.ContainsFunc(containers, func(c corev1.Container) bool { return takes(c, volume.Name) })
		if taken && !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }) {
			spec.Volumes = append(spec.Volumes, volume)
		}
	}
}

// lockOf reads how a lock pod stands.
func lockOf(pod *corev1.Pod, ticket model.Ticket) *model.Lock {
	lock, status := &model.Lock{Ticket: ticket, Pinned: slices.Contains(pod.Finalizers, pinFinalizer)}, pod.Status
	disrupted := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
	})
	switch failed := failedContainer(pod); {
	case status.Phase != corev1.PodSucceeded && status.Phase != corev1.PodFailed:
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
		ended := failed.State.Terminated
		if lock.Failed, lock.Detail = true, fmt.Sprint("exited ", ended.ExitCode); ended.Reason != "" && ended.Reason != "Error" {
			lock.Detail += " (" + ended.Reason + ")"
		}
	default:
		lock.Failed, lock.Detail = true, "failed"
	}
	lock.Detail = model.Clip(model.OneLine(lock.Detail), maxDetail)
	return lock
}

const maxDetail = 400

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
