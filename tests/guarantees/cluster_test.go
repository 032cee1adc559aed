package guarantees_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/guarantees"
)

const us, them = "interlock", "kubectl"

// story writes the records of a cluster and its cloud, a second at a time.
type story struct {
	now     time.Time
	changes []guarantees.ClusterChange
	cloud   sandbox.Record
	terms   guarantees.ClusterTerms
}

// plot is a history that breaks one guarantee in one way, or with "" none.
type plot struct {
	tell           func(*story)
	broken, detail string
}

func tellAll(t *testing.T, opening func(*story), plots map[string]plot) {
	for name, p := range plots {
		t.Run(name, func(t *testing.T) {
			s := &story{now: time.Unix(0, 0), terms: guarantees.ClusterTerms{Terms: guarantees.Terms{Budget: 1}}}
			opening(s)
			p.tell(s)
			violations := guarantees.CheckCluster(s.changes, s.cloud, s.terms)
			if p.broken == "" {
				assert.Empty(t, violations)
				return
			}
			require.Len(t, violations, 1)
			assert.Equal(t, p.broken, violations[0].Guarantee)
			assert.Contains(t, violations[0].Detail, p.detail)
		})
	}
}

func (s *story) tick() time.Time {
	s.now = s.now.Add(time.Second)
	return s.now
}

func (s *story) write(by string, object metav1.Object) {
	s.changes = append(s.changes, guarantees.ClusterChange{At: s.tick(), By: by, Object: object})
}

func (s *story) remove(by string, object metav1.Object) {
	s.changes = append(s.changes, guarantees.ClusterChange{At: s.tick(), By: by, Object: object, Removed: true})
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name, UID: types.UID(name)} }

func ownedBy(kind string, pod *corev1.Pod) *corev1.Pod {
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Controller: new(true)}}
	return pod
}

func exited(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Status.Phase = corev1.PodSucceeded
	return pod
}

const lastClaim = "data-broker-1"

var selected = map[string]string{"app": "broker"}

func statefulSet(name string, replicas int32) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: named(name), Spec: appsv1.StatefulSetSpec{
		Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: selected},
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: named("data")}},
	}}
}

func volumeClaim(name string, labels map[string]string) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: named(name)}
	claim.Labels = labels
	return claim
}

func mounting(name string) *corev1.Pod {
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: lastClaim}}
	return &corev1.Pod{ObjectMeta: named(name), Spec: corev1.PodSpec{Volumes: []corev1.Volume{{VolumeSource: source}}}}
}

func (s *story) lock(role string) *corev1.Pod {
	pod := mounting(role)
	pod.Labels = map[string]string{"interlock/lock": role}
	s.write(us, pod)
	return pod
}

func (s *story) pass(role string) *corev1.Pod {
	pod := exited(s.lock(role))
	s.write(them, pod)
	return pod
}

func (s *story) snapshot(ready bool) {
	s.terms.Disposals = []guarantees.Disposal{{Verify: true, Snapshot: true}}
	s.write(them, &unstructured.Unstructured{Object: map[string]any{
		"metadata": map[string]any{"uid": "snapshot"},
		"spec":     map[string]any{"source": map[string]any{"persistentVolumeClaimName": lastClaim}},
		"status":   map[string]any{"readyToUse": ready},
	}})
}

func (s *story) deleteClaim() { s.remove(us, volumeClaim(lastClaim, selected)) }

// deleting is a history that ends with the claim's deletion.
func deleting(before func(*story)) func(*story) {
	return func(s *story) {
		before(s)
		s.deleteClaim()
	}
}

func TestHistoriesOfClaims(t *testing.T) {
	tellAll(t, func(s *story) {
		s.terms.Set, s.terms.Disposals = "broker", []guarantees.Disposal{{Verify: true}}
		s.write(them, volumeClaim(lastClaim, selected))
		s.write(us, statefulSet("broker", 1))
	}, map[string]plot{
		"all is well": {tell: func(s *story) {
			s.remove(us, s.pass("drain"))
			lock := s.pass("verify")
			s.snapshot(true)
			s.deleteClaim()
			s.remove(us, lock)
			s.terms.Finished = true
		}},
		"a scale-up just before the delete": {tell: deleting(func(s *story) { s.pass("verify"); s.write(them, statefulSet("broker", 2)) })},

		"no pod":             {(*story).deleteClaim, "Proven", "before a pod had passed"},
		"a pod that runs":    {deleting(func(s *story) { s.lock("verify") }), "Proven", "before a pod had passed"},
		"only a drain":       {deleting(func(s *story) { s.pass("drain") }), "Proven", "after a drain pod"},
		"a lock that's gone": {deleting(func(s *story) { s.remove(us, s.pass("verify")) }), "Proven", "after its lock had gone"},
		"a claim to be kept": {deleting(func(s *story) { s.pass("verify"); s.terms.Disposals = nil }), "Proven", "not what was asked for"},
		"a later user":       {deleting(func(s *story) { s.pass("verify"); s.write(them, mounting("restore")) }), "Proven", "restore had used it"},
		"a wanted ordinal":   {deleting(func(s *story) { s.write(them, statefulSet("broker", 2)); s.pass("verify") }), "Proven", "wanted it"},
		"an unready copy":    {deleting(func(s *story) { s.pass("verify"); s.snapshot(false) }), "Proven", "snapshot: false"},
		"an earlier copy":    {deleting(func(s *story) { s.snapshot(false); s.pass("verify"); s.snapshot(true) }), "Proven", "snapshot: false"},
		"a pod that was stopped": {deleting(func(s *story) {
			pod := exited(s.lock("verify"))
			pod.DeletionTimestamp = &metav1.Time{Time: s.now}
			s.write(them, pod)
		}), "Proven", "before a pod had passed"},

		"a claim by name only":   {func(s *story) { s.write(us, volumeClaim("data-broker-2", nil)) }, "Owned", "data-broker-2"},
		"a claim by labels only": {func(s *story) { s.write(us, volumeClaim("data-broker-02", selected)) }, "Owned", "data-broker-02"},
		"another set":            {func(s *story) { s.write(us, statefulSet("db", 0)) }, "Owned", "StatefulSet db"},

		"a lock beside a pod": {func(s *story) { s.write(them, mounting("backup")); s.lock("drain") }, "Alone", "which backup had"},
		"a pod beside a lock": {func(s *story) { s.lock("drain"); s.write(them, ownedBy("StatefulSet", mounting("broker-1"))) }, "Alone", "which drain had"},
		"a lock that is left": {func(s *story) { s.pass("drain"); s.terms.Finished = true }, "Live", "the lock pod drain"},
	})
}
