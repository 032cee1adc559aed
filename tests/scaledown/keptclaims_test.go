package scaledown

import (
	"fmt"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/tests/rig"
)

func choiceOn(r rig.SetRig, claim string) string {
	r.Helper()
	read, err := r.Kubelet.Client.CoreV1().PersistentVolumeClaims(r.Namespace).Get(r.Context(), claim, metav1.GetOptions{})
	require.NoError(r, err)
	return read.Annotations[observed.AnnotationVolumes]
}

func aWatcherRespectsWhatASpecKept(r rig.SetRig) {
	r.Brokers(2)
	r.StartWorker()
	status := apply(r, 0, r.To(1).With("volumes", "").With("verifyPod", "").With("drainPod", r.PodRunning(rig.SwallowingDrain)))
	assert.Equal(r, core.ClaimsKept, status.Reason)
	assert.Contains(r, status.Message, "the kept claims are unverified")
	assert.Equal(r, "retain", choiceOn(r, "data-broker-1"))

	r.StopWorker()
	annotate(r, scaledownAnnotation, "interlock/volumes", "delete")
	watch(r)
	awaitSteady(r, "kept data-broker-1 (drained and verified; annotated interlock/volumes: retain)")
	assert.Empty(r, destroyed(r))

	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: null}}}`, observed.AnnotationVolumes)
	_, err := r.Kubelet.Client.CoreV1().PersistentVolumeClaims(r.Namespace).Patch(r.Context(), "data-broker-1", types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(r, err)
	awaitSteady(r, "deleted data-broker-1")
}

func anAutoscalersDipCostsNoClaim(r rig.SetRig) {
	r.Brokers(2)
	annotate(r, scaledownAnnotation, "interlock/volumes", "delete", holdAnnotation, "")
	watch(r)
	r.Scale("an-autoscaler", 0)
	awaitSteady(r, "no receiver")
	r.Scale("an-autoscaler", 1)
	status := r.Await(core.Waiting, core.ClaimsHeld)
	assert.Contains(r, status.Message, "kept data-broker-1 (drained and verified; held until")
	assert.Equal(r, 100, r.Moved(), "the data does not wait for the hold")
	assert.Nil(r, r.PodOf("broker-1"), "a hold holds no lock")

	r.Scale("an-autoscaler", 2)
	r.Await(core.Steady, core.Watching)
	assert.Empty(r, destroyed(r))
}

// playKeptClaims has claims retained by a spec, kept by a watcher for that reason, held, and deleted.
func playKeptClaims(r rig.SetRig) {
	r.Brokers(3)
	r.StartWorker()
	apply(r, 0, r.To(2).With("volumes", ""))
	r.Scale(rig.Kubectl, 1)
	status := apply(r, 0, r.To(-1).With("watch", "true").With("hold", "1s"))
	assert.Contains(r, status.Message, "kept data-broker-2")
	assert.Equal(r, []string{"data-broker-1"}, destroyed(r))
}
