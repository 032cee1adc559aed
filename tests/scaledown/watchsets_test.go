package scaledown

import (
	"encoding/json"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/tests/rig"
)

const (
	scaledownAnnotation = "statefulsets.kubernetes.io/scaledown-pod-template"
	drainerAnnotation   = "statefulsets.kubernetes.io/drainer-pod-template"
	verifyAnnotation    = "interlock/verify-pod-template"
	holdAnnotation      = "interlock/hold"
)

// annotate gives the set a good drain under one key, in the form that earlier controllers took, and more annotations in pairs.
func annotate(r rig.SetRig, drainKey string, pairs ...string) {
	annotations := map[string]string{
		drainKey:                      `{"metadata": {"labels": {"app": "broker"}}, "unknown": 1, "spec": ` + r.PodRunning(rig.GoodDrain) + "}",
		verifyAnnotation:              "spec: " + r.PodRunning(rig.GoodVerify),
		"interlock/receivers-service": "broker",
		holdAnnotation:                "1ms",
	}
	for i := 0; i < len(pairs); i += 2 {
		annotations[pairs[i]] = pairs[i+1]
	}
	r.Witness.Asked(annotations["interlock/volumes"], annotations[verifyAnnotation] != "")
	text, err := json.Marshal(annotations)
	require.NoError(r, err)
	patchSet(r, `{"metadata": {"annotations": `+string(text)+"}}")
}

// watch starts a worker in watch mode, and waits for the set's operation.
func watch(r rig.SetRig) {
	r.Settings.Kubernetes.WatchNamespaces = []string{r.Namespace}
	r.StartWorker()
	r.Eventually("the operation", func() bool { return r.Try("", "status", r.ID).Exit == 0 })
}

func awaitSteady(r rig.SetRig, says string) {
	r.Helper()
	r.Eventually(says, func() bool {
		status := r.Status()
		return status.Phase == core.Steady && strings.Contains(status.Message, says)
	})
}

func aRestartIsNoScaleDown(r rig.SetRig) {
	r.Brokers(3)
	annotate(r, scaledownAnnotation)
	watch(r)
	r.Await(core.Steady, core.Watching)
	before := r.PodOf("broker-2").UID
	deletePod(r, "broker-2")
	r.Eventually("its restart", func() bool { pod := r.PodOf("broker-2"); return pod != nil && pod.UID != before })
	r.AwaitReady(3)
	afterMoreLooks(r)
	assert.Empty(r, r.Locks())

	r.Scale(rig.Kubectl, 2)
	awaitSteady(r, "kept data-broker-2 (drained and verified)")
	patchSet(r, `{"spec": {"minReadySeconds": 1}}`)
	afterMoreLooks(r)
	assert.Equal(r, []string{"drain broker-2", "verify broker-2"}, r.Locks())
	assert.Zero(r, r.Wire.Count("PUT statefulsets/scale"))

	require.NoError(r, r.Kubelet.Client.AppsV1().StatefulSets(r.Namespace).Delete(r.Context(), "broker", metav1.DeleteOptions{}))
	r.Await(core.Succeeded, core.Unwatched)
	assert.Empty(r, destroyed(r))
}

func orphansOfATimeWithoutAWorker(r rig.SetRig) {
	r.Brokers(3)
	annotate(r, drainerAnnotation, "interlock/volumes", "delete")
	r.Scale(rig.Kubectl, 0)
	watch(r)
	awaitSteady(r, "kept data-broker-2, data-broker-1, data-broker-0 (not drained, as there is no receiver)")
	assert.Empty(r, r.Locks())

	r.Scale(rig.Kubectl, 1)
	awaitSteady(r, "deleted data-broker-2, data-broker-1")
	assert.Equal(r, []string{"data-broker-2", "data-broker-1"}, destroyed(r))
	assert.Equal(r, 200, r.Moved())
	assert.Equal(r, 100, messages(r, "data-broker-0"))
}

func keptClaimsAreDrainedAfresh(r rig.SetRig) {
	r.Brokers(2)
	r.Scale(rig.Kubectl, 1)
	r.StartWorker()
	apply(r, 0, r.To(-1).With("watch", "true").With("volumes", ""))
	assert.Equal(r, 100, r.Moved())

	r.StopWorker()
	r.Scale(rig.Kubectl, 2)
	r.AwaitReady(2)
	r.Write("data-broker-1", 5)
	r.Scale(rig.Kubectl, 1)
	r.StartWorker()
	r.Eventually("the messages that came unseen", func() bool { return r.Moved() == 105 })

	awaitSteady(r, "drained and verified")
	apply(r, 0, r.To(-1))
	assert.Equal(r, []string{"data-broker-1"}, destroyed(r), "another recipe is carried out on what the last one kept")
}

func badAnnotationsAndAbortHold(r rig.SetRig) {
	r.Brokers(3)
	r.Scale(rig.Kubectl, 2)
	annotate(r, scaledownAnnotation, "interlock/volumes", "delete", verifyAnnotation, `{"spec": {"containers": [{"name": "a", "image": "a", "comand": ["check"]}]}}`)
	watch(r)
	assert.Contains(r, r.Await(core.Halted, core.InvalidPod).Message, `unknown field "comand"`)
	annotate(r, scaledownAnnotation, verifyAnnotation, "")
	r.Eventually("the other fault", func() bool { return strings.Contains(r.Status().Message, "delete needs the annotation") })
	assert.Empty(r, r.Locks())

	release := r.HoldDrain("broker-2")
	annotate(r, scaledownAnnotation)
	r.AwaitDrainOf("broker-2")
	r.Control(rig.ExitFailed, "abort")
	release()
	r.Eventually("the set to record the abort", func() bool {
		set, err := r.Kubelet.Client.AppsV1().StatefulSets(r.Namespace).Get(r.Context(), "broker", metav1.GetOptions{})
		require.NoError(r, err)
		return set.Annotations["interlock/aborted"] != ""
	})
	listings := r.Wire.Count("GET statefulsets")
	r.Eventually("the watcher to look again", func() bool { return r.Wire.Count("GET statefulsets") > listings+5 })
	assert.Equal(r, core.Aborted, r.Status().Phase)

	r.Scale(rig.Kubectl, 1)
	awaitSteady(r, "deleted data-broker-2, data-broker-1")
}
