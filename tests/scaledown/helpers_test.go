package scaledown

import (
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func messages(r rig.SetRig, claim string) int {
	return len(rig.MessagesIn(r.T, r.Kubelet.Folder(r, r.Namespace, claim)))
}

func apply(r rig.SetRig, exit int, s rig.Spec) core.Status {
	r.Helper()
	return r.Apply(exit, r.Asking(s))
}

func patchSet(r rig.SetRig, patch string) {
	r.Helper()
	_, err := r.Kubelet.Client.AppsV1().StatefulSets(r.Namespace).Patch(r.Context(), "broker", types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(r, err)
}

func annotatePod(r rig.SetRig, pod, key, value string) {
	r.Helper()
	patch := fmt.Sprintf(`{"metadata": {"annotations": {%q: %s}}}`, key, value)
	_, err := r.Kubelet.Client.CoreV1().Pods(r.Namespace).Patch(r.Context(), pod, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(r, err)
}

func deletePod(r rig.SetRig, name string) {
	require.NoError(r, r.Kubelet.Client.CoreV1().Pods(r.Namespace).Delete(r.Context(), name, metav1.DeleteOptions{}))
}

func destroyed(r rig.SetRig) (claims []string) {
	for _, volume := range r.Kubelet.Destroyed(r.Namespace) {
		claims = append(claims, volume.Claim)
	}
	return claims
}

// afterMoreLooks waits until the worker has looked again, to show that it saw and did nothing.
func afterMoreLooks(r rig.SetRig) {
	const call, more = "GET endpointslices", 5
	before := r.Wire.Count(call)
	r.Eventually("more looks", func() bool { return r.Wire.Count(call) >= before+more })
}

// events returns the Events about the set, as "Type Reason".
func events(r rig.SetRig) (told []string) {
	events, err := r.Kubelet.Client.CoreV1().Events(r.Namespace).List(r.Context(), metav1.ListOptions{FieldSelector: "involvedObject.kind=StatefulSet,source=interlock"})
	require.NoError(r, err)
	for _, event := range events.Items {
		told = append(told, event.Type+" "+event.Reason)
	}
	return told
}

func makeUnready(r rig.SetRig, pod string) {
	annotatePod(r, pod, testbed.Unready, `"true"`)
	r.Eventually(pod+" not to be Ready", func() bool {
		return slices.ContainsFunc(r.PodOf(pod).Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionFalse
		})
	})
}
