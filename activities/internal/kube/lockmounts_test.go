package kube

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// lendTo returns the container of a lock pod, for a real one that mounts its claim at $(DIR).
func lendTo(t *testing.T, realFields, lockFields string) (corev1.Container, error) {
	t.Helper()
	pod, err := lockPodOf(t, fmt.Sprintf(`
selector: {matchLabels: {app: broker}}
volumeClaimTemplates: [{metadata: {name: data}}]
template:
  metadata: {labels: {app: broker}}
  spec:
    containers: [{name: broker, volumeMounts: [{name: data, mountPath: /data, subPathExpr: "$$(NOT)/$(DIR)"}], %s}]
`, realFields), fmt.Sprintf("spec: {containers: [{name: drain, %s}]}", lockFields))
	if err != nil {
		return corev1.Container{}, err
	}
	return pod.Spec.Containers[0], nil
}

func fromField(name, path string) string {
	return fmt.Sprintf("{name: %s, valueFrom: {fieldRef: {fieldPath: %q}}}", name, path)
}

func TestAMountBringsItsVariables(t *testing.T) {
	podName := fromField("DIR", "metadata.name")
	for name, test := range map[string]struct{ real, lock, want string }{
		"only those it needs": {"env: [{name: NOT, value: a}, {name: PASSWORD, value: b}, " + podName + "]", "", "env: [" + podName + "]"},
		"one that it has too": {"env: [{name: DIR, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}]", "env: [" + podName + "]", "env: [" + podName + "]"},
		"the last definition": {"env: [{name: DIR, value: a}, {name: DIR, value: b}]", "", "env: [{name: DIR, value: b}]"},
		"one built of others": {
			"env: [" + fromField("APP", "metadata.labels['app']") + ", " + fromField("I", "metadata.labels['apps.kubernetes.io/pod-index']") + ", {name: DIR, value: $(APP)-$(I)}]", "",
			"env: [{name: APP, value: broker}, {name: I, value: '2'}, {name: DIR, value: $(APP)-$(I)}]",
		},
		"one from a ConfigMap": {"envFrom: [{configMapRef: {name: paths}}]", "", "envFrom: [{configMapRef: {name: paths}}]"},
	} {
		got, err := lendTo(t, test.real, test.lock)
		require.NoError(t, err, name)
		want := fromYAML[corev1.Container](t, test.want)
		assert.Equal(t, want.Env, got.Env, name)
		assert.Equal(t, want.EnvFrom, got.EnvFrom, name)
	}
}

// A verify pod would pass on the empty folder that any other value names.
func TestNoLockPodMountsAnotherFolderThanTheRealOne(t *testing.T) {
	const fromPaths = "envFrom: [{configMapRef: {name: paths}}]"
	for name, test := range map[string]struct{ real, lock, says string }{
		"the pod's uid":      {"env: [" + fromField("DIR", "metadata.uid") + "]", "", "DIR comes from metadata.uid"},
		"its node, inside":   {"env: [" + fromField("NODE", "spec.nodeName") + ", {name: DIR, value: on-$(NODE)}]", "", "NODE comes from spec.nodeName"},
		"another value":      {"env: [{name: DIR, value: a}]", "env: [{name: DIR, value: b}]", "gives DIR another value"},
		"a value over a map": {fromPaths, "env: [{name: DIR, value: b}]", "may give DIR another value"},
		"another map":        {fromPaths, "envFrom: [{configMapRef: {name: other}}]", "may give DIR another value"},
	} {
		_, err := lendTo(t, test.real, test.lock)
		require.ErrorContains(t, err, test.says, name)

		// That is the remedy.
		_, err = lendTo(t, test.real, "volumeMounts: [{name: data, mountPath: /data}]")
		assert.NoError(t, err, name)
	}
}
