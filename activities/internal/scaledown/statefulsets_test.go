package scaledown

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/activities/internal/kube"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/domain/scaledown"
	"github.com/interlock-ops/interlock/internal/observed"
)

// orphan is the claim of ordinal 1 of a set that has only ordinal 0, which is not Ready. The
// client is a fake that enforces no precondition, so the tests look at what it is sent.
type orphan struct {
	*Activities
	client  *fake.Clientset
	pauses  *activitytest.Pauses
	request scaledown.LockRequest
}

func newOrphan(t *testing.T, replicas int32) orphan {
	t.Helper()
	labels, pod := map[string]string{"app": "broker"}, []byte(`{"containers": [{"name": "check", "image": "check"}]}`)
	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: "mq", Name: name, UID: types.UID("uid-" + name), ResourceVersion: "7", Labels: labels}
	}
	client := fake.NewSimpleClientset(&corev1.PersistentVolumeClaim{ObjectMeta: named("data-broker-1")}, &appsv1.StatefulSet{
		ObjectMeta: named("broker"),
		Spec: appsv1.StatefulSetSpec{
			Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: labels},
			VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}}},
		},
	})
	cluster, err := kube.New(client, time.Second)
	require.NoError(t, err)
	pauses := &activitytest.Pauses{}
	reach := &clients.Set{Settings: config.DefaultSettings(), Cluster: cluster, Temporal: pauses.Temporal()}
	o := orphan{&Activities{reach}, client, pauses, scaledown.LockRequest{
		Spec:    config.ScaleDown{Namespace: "mq", StatefulSet: "broker", Recipe: config.Recipe{DrainPod: pod, VerifyPod: pod, Volumes: config.VolumesDelete}},
		Ordinal: 1, Ticket: observed.Ticket{Token: "token", Role: observed.RoleVerify}, Claims: []string{"uid-data-broker-1"},
	}}
	set, err := o.read(t.Context(), o.request.Spec, time.Now())
	require.NoError(t, err)
	o.request.Recipe = set.Recipe.Digest
	return o
}

// verify runs the verify pod to an end, and forgets the calls so far.
func (o orphan) verify(t *testing.T, end corev1.PodPhase) scaledown.LockRef {
	t.Helper()
	_, err := o.StartLock(t.Context(), o.request)
	require.NoError(t, err)
	pod, err := o.client.CoreV1().Pods("mq").Get(t.Context(), "broker-1", metav1.GetOptions{})
	require.NoError(t, err)
	pod.UID, pod.Status.Phase = "uid-lock", end
	_, err = o.client.CoreV1().Pods("mq").Update(t.Context(), pod, metav1.UpdateOptions{})
	require.NoError(t, err)
	o.client.ClearActions()
	return scaledown.LockRef{SetName: observed.SetOf(o.request.Spec), Ordinal: 1, UID: "uid-lock"}
}

// calls lists those made so far, and the preconditions of the last delete among them.
func (o orphan) calls() (reads, writes []string, preconditions *metav1.Preconditions) {
	for _, action := range o.client.Actions() {
		call := action.GetVerb() + " " + action.GetResource().Resource
		switch action.GetVerb() {
		case "get", "list":
			reads = append(reads, call)
		case "delete":
			writes, preconditions = append(writes, call), action.(clienttesting.DeleteAction).GetDeleteOptions().Preconditions
		default:
			writes = append(writes, call)
		}
	}
	return reads, writes, preconditions
}

func TestAClaimIsDeletedAsItWasReadUnderAPinnedLock(t *testing.T) {
	o := newOrphan(t, 1)
	o.verify(t, corev1.PodSucceeded)
	_, err := o.DeleteProvenClaims(t.Context(), o.request)
	require.NoError(t, err)

	reads, writes, preconditions := o.calls()
	assert.Equal(t, []string{"list statefulsets", "list persistentvolumeclaims", "list pods"}, reads, "the lock is read after the claim")
	assert.Equal(t, []string{"patch pods", "delete persistentvolumeclaims"}, writes)
	assert.Equal(t, &metav1.Preconditions{UID: new(types.UID("uid-data-broker-1")), ResourceVersion: new("7")}, preconditions)
}

func TestAClaimWhoseCheckFailedIsKept(t *testing.T) {
	o := newOrphan(t, 1)
	o.verify(t, corev1.PodFailed)
	_, err := o.DeleteProvenClaims(t.Context(), o.request)
	require.Error(t, err)

	_, writes, _ := o.calls()
	assert.Empty(t, writes)
}

func TestAReleaseChangesTheClaimAndThenDeletesOnlyItsOwnPod(t *testing.T) {
	o := newOrphan(t, 1)
	ref := o.verify(t, corev1.PodSucceeded)
	earlier := ref
	earlier.UID = "uid-earlier"
	_, err := o.ReleaseLock(t.Context(), earlier)
	require.NoError(t, err)
	_, writes, _ := o.calls()
	require.Empty(t, writes, "a late release of another pod")

	_, err = o.ReleaseLock(t.Context(), ref)
	require.NoError(t, err)
	_, writes, preconditions := o.calls()
	assert.Equal(t, []string{"patch persistentvolumeclaims", "delete pods"}, writes)
	assert.Equal(t, &metav1.Preconditions{UID: new(types.UID(ref.UID))}, preconditions)
}

func TestNoPodIsStoppedOrDrainedWithoutAReceiver(t *testing.T) {
	running := newOrphan(t, 2)
	_, err := running.LowerReplicas(t.Context(), scaledown.ScaleRequest{Spec: running.request.Spec, From: observed.SetRevision{UID: "uid-broker"}})
	require.ErrorContains(t, err, "no other pod")

	stopped := newOrphan(t, 1)
	stopped.request.Ticket.Role = observed.RoleDrain
	_, err = stopped.StartLock(t.Context(), stopped.request)
	require.ErrorContains(t, err, "no other pod")

	for _, o := range []orphan{running, stopped} {
		_, writes, _ := o.calls()
		assert.Empty(t, writes)
	}
}
