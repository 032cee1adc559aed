package config

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// readPod checks a pod spec, and returns it as JSON, or nil if there is none. The API server
// checks the rest, in a dry run before anything changes.
func readPod(v decode.Value) json.RawMessage {
	if !v.Present() {
		return nil
	}
	if wrapped := v.Get("spec"); wrapped.Present() {
		wrapped.Faultf("is one level too deep; put containers directly under the pod, and labels in podMetadata")
		return json.RawMessage("{}")
	}
	var pod corev1.PodSpec
	// kubectl reads defaultMode: 0755 so.
	canonical := v.WithOctal().Decode(&pod)
	checkPod(v, pod)
	return canonical
}

func checkPod(v decode.Value, pod corev1.PodSpec) {
	if len(pod.Containers) == 0 {
		v.Get("containers").Faultf("must list at least one container")
	}
	for _, container := range append(v.Get("initContainers").Items(), v.Get("containers").Items()...) {
		container.Get("image").Require()
		container.Get("name").Require()
		checkText(container.Get("name"), validateLabelName)
	}
	if pod.RestartPolicy != "" && pod.RestartPolicy != corev1.RestartPolicyNever {
		v.Get("restartPolicy").Faultf("must be Never, or left out, since Interlock decides when to run the pod again")
	}
}
