package tests

import (
	"encoding/json"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/internal/model"
)

const (
	scaledownAnnotation = "statefulsets.kubernetes.io/scaledown-pod-template"
	drainerAnnotation   = "statefulsets.kubernetes.io/drainer-pod-template"
	verifyAnnotation    = "interlock/verify-pod-template"
)

// annotate gives the set a good drain under one key, in the form that earlier controllers took, and more annotations in pairs.
func (r setRig) annotate(drainKey string, pairs ...string) {
	annotations := map[string]string{
		drainKey:                      `{"metadata": {"labels": {"app": "broker"}}, "unknown": 1, "spec": ` + r.podRunning(goodDrain) + "}",
		verifyAnnotation:              "spec: " + r.podRunning(goodVerify),
		"interlock/receivers-service": "broker",
	}
	for i := 0; i < len(pairs); i += 2 {
		annotations[pairs[i]] = pairs[i+1]
	}
	r.witness.asked(annotations["interlock/volumes"], annotations[verifyAnnotation] != "")
	text, err := json.Marshal(annotations)
	require.NoError(r, err)
	r.patchSet(`{"metadata": {"annotations": ` + string(text) + "}}")
}

// watch starts a worker in watch mode, and waits for the set's operation.
func (r setRig) watch() {
	r.settings.Kubernetes.WatchNamespaces = []string{r.namespace}
	r.startWorker()
	r.eventually("the operation", func() bool { return r.try("", "status", r.id).exit == 0 })
}

func (r setRig) awaitSteady(says string) {
	r.Helper()
	r.eventually(says, func() bool {
		status := r.status()
		return status.Phase == model.Steady && strings.Contains(status.Message, says)
	})
}

func aRestartIsNoScaleDown(r setRig) {
	r.brokers(3)
	r.annotate(scaledownAnnotation)
	r.watch()
	r.await(model.Steady, model.Watching)
	before := r.pod("broker-2").UID
	r.deletePod("broker-2")
	r.eventually("its restart", func() bool { pod := r.pod("broker-2"); return pod != nil && pod.UID != before })
	r.awaitReady(3)
	r.afterMoreLooks()
	assert.Empty(r, r.locks())

	r.scale(kubectl, 2)
	r.awaitSteady("kept data-broker-2 (drained and verified)")
	r.patchSet(`{"spec": {"minReadySeconds": 1}}`)
	r.afterMoreLooks()
	assert.Equal(r, []string{"drain broker-2", "verify broker-2"}, r.locks())
	assert.Zero(r, r.wire.count("PUT statefulsets/scale"))

	require.NoError(r, r.node.Client.AppsV1().StatefulSets(r.namespace).Delete(r.Context(), "broker", metav1.DeleteOptions{}))
	r.await(model.Succeeded, model.Unwatched)
	assert.Empty(r, r.destroyed())
}

func orphansOfATimeWithoutAWorker(r setRig) {
	r.brokers(3)
	r.annotate(drainerAnnotation, "interlock/volumes", "delete")
	r.scale(kubectl, 0)
	r.watch()
	r.awaitSteady("kept data-broker-2, data-broker-1, data-broker-0 (not drained, as there is no receiver)")
	assert.Empty(r, r.locks())

	r.scale(kubectl, 1)
	r.awaitSteady("deleted data-broker-2, data-broker-1")
	assert.Equal(r, []string{"data-broker-2", "data-broker-1"}, r.destroyed())
	assert.Equal(r, 200, r.moved())
	assert.Equal(r, 100, r.messages("data-broker-0"))
}

func keptClaimsAreDrainedAfresh(r setRig) {
	r.brokers(2)
	r.scale(kubectl, 1)
	r.startWorker()
	r.apply(0, r.to(-1).with("watch", "true").with("volumes", ""))
	assert.Equal(r, 100, r.moved())

	r.stopWorker()
	r.scale(kubectl, 2)
	r.awaitReady(2)
	r.write("data-broker-1", 5)
	r.scale(kubectl, 1)
	r.startWorker()
	r.eventually("the messages that came unseen", func() bool { return r.moved() == 105 })

	r.awaitSteady("drained and verified")
	r.apply(0, r.to(-1))
	assert.Equal(r, []string{"data-broker-1"}, r.destroyed(), "another recipe is carried out on what the last one kept")
}

func badAnnotationsAndAbortHold(r setRig) {
	r.brokers(3)
	r.scale(kubectl, 2)
	r.annotate(scaledownAnnotation, "interlock/volumes", "delete", verifyAnnotation, `{"spec": {"containers": [{"name": "a", "image": "a", "comand": ["check"]}]}}`)
	r.watch()
	assert.Contains(r, r.await(model.Halted, model.InvalidPod).Message, `unknown field "comand"`)
	r.annotate(scaledownAnnotation, verifyAnnotation, "")
	r.eventually("the other fault", func() bool { return strings.Contains(r.status().Message, "delete needs the annotation") })
	assert.Empty(r, r.locks())

	release := r.holdDrain("broker-2")
	r.annotate(scaledownAnnotation)
	r.awaitDrainOf("broker-2")
	r.control(exitFailed, "abort")
	release()
	listings := r.wire.count("GET statefulsets")
	r.eventually("the watcher to look again", func() bool { return r.wire.count("GET statefulsets") > listings+5 })
	assert.Equal(r, model.Aborted, r.status().Phase)

	r.scale(kubectl, 1)
	r.awaitSteady("deleted data-broker-2, data-broker-1")
}
