package demo

import (
	"errors"
	"fmt"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

const (
	brokerNamespace, brokerSet = "mq", "broker"
	// The images of the demo's pods. No command is ever run: what a pod does follows from its image.
	brokenDrain, goodDrain, verifier = "drain:1", "drain:2", "verify:1"
)

// brokers is client-go's fake with one StatefulSet in it, and just enough of a controller and a node.
type brokers struct {
	*fake.Clientset
	set *appsv1.StatefulSet

	mu sync.Mutex
	// messages counts those on each claim.
	messages map[string]int
	log      string
	pods     int
}

func newBrokers(replicas int32, messagesEach int) *brokers {
	labels := map[string]string{"app": brokerSet}
	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: brokerNamespace, Name: name, UID: types.UID(name), Labels: labels, Generation: 1}
	}
	b := &brokers{messages: map[string]int{}, set: &appsv1.StatefulSet{ObjectMeta: named(brokerSet), Spec: appsv1.StatefulSetSpec{
		Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: labels},
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}}},
	}}}
	objects := []runtime.Object{b.set}
	for ordinal := range replicas {
		pod := &corev1.Pod{ObjectMeta: named(brokerPod(ordinal))}
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(b.set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))}
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		objects = append(objects, pod, &corev1.PersistentVolumeClaim{ObjectMeta: named("data-" + pod.Name)})
		b.messages["data-"+pod.Name] = messagesEach
	}
	b.Clientset = fake.NewSimpleClientset(objects...)
	b.react("update", "statefulsets/scale", b.scale)
	b.react("create", "pods", b.run)
	b.react("get", "pods/log", func(clienttesting.Action) (runtime.Object, error) { return &runtime.Unknown{Raw: []byte(b.log)}, nil })
	b.react("create", "events", func(clienttesting.Action) (runtime.Object, error) { return &corev1.Event{}, nil })
	return b
}

func brokerPod(ordinal int32) string { return fmt.Sprint(brokerSet, "-", ordinal) }

func (b *brokers) react(verb, resource string, react func(clienttesting.Action) (runtime.Object, error)) {
	b.PrependReactor(verb, resource, func(action clienttesting.Action) (bool, runtime.Object, error) {
		b.mu.Lock()
		defer b.mu.Unlock()
		object, err := react(action)
		return true, object, err
	})
}

var podsResource = corev1.SchemeGroupVersion.WithResource("pods")

// scale serves a scale-down by one.
func (b *brokers) scale(action clienttesting.Action) (runtime.Object, error) {
	scale := action.(clienttesting.UpdateAction).GetObject().(*autoscalingv1.Scale)
	b.set.Spec.Replicas = &scale.Spec.Replicas
	b.set.Generation++
	return scale, errors.Join(
		b.Tracker().Update(action.GetResource(), b.set, brokerNamespace),
		b.Tracker().Delete(podsResource, brokerNamespace, brokerPod(scale.Spec.Replicas)),
	)
}

// run stores a pod as having run already.
func (b *brokers) run(action clienttesting.Action) (runtime.Object, error) {
	create := action.(clienttesting.CreateActionImpl)
	pod := create.GetObject().(*corev1.Pod)
	if len(create.CreateOptions.DryRun) > 0 {
		return pod, nil
	}
	b.pods++
	pod.UID, pod.Status.Phase = types.UID(fmt.Sprint("pod-", b.pods)), corev1.PodSucceeded
	claim, container := pod.Spec.Volumes[0].PersistentVolumeClaim.ClaimName, pod.Spec.Containers[0]
	switch left := b.messages[claim]; container.Image {
	case brokenDrain:
		b.log = "ERROR: no endpoint to move messages to\nDrain finished"
	case goodDrain:
		b.log = fmt.Sprint("moved ", left, " messages")
		b.messages[claim], b.messages["data-"+brokerPod(0)] = 0, b.messages["data-"+brokerPod(0)]+left
	case verifier:
		if b.log = fmt.Sprint(left, " messages left"); left > 0 {
			ended := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1}}
			pod.Status = corev1.PodStatus{Phase: corev1.PodFailed, ContainerStatuses: []corev1.ContainerStatus{{Name: container.Name, State: ended}}}
		}
	}
	return pod, b.Tracker().Create(podsResource, pod, brokerNamespace)
}

// stored returns the messages on each claim that still exists.
func (b *brokers) stored() map[string]int {
	b.mu.Lock()
	defer b.mu.Unlock()
	stored := map[string]int{}
	for claim, messages := range b.messages {
		if _, err := b.Tracker().Get(corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims"), brokerNamespace, claim); err == nil {
			stored[claim] = messages
		}
	}
	return stored
}
