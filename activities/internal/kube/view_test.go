package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func TestASlimPodReadsAsTheWholeOne(t *testing.T) {
	whole := fromYAML[corev1.Pod](t, `
metadata:
  name: web-0
  annotations:
    `+corev1.LastAppliedConfigAnnotation+`: "{}"
    `+corev1.MirrorPodAnnotationKey+`: ""
    `+doNotDisrupt+`: 1h
    `+safeToEvict+`: "false"
    `+lockKey+`: '{"statefulSet": "web"}'
spec:
  volumes: [{name: settings, configMap: {name: web}}, {name: scratch, emptyDir: {}}, {name: data, persistentVolumeClaim: {claimName: data}}]
`)
	slimmed := whole.DeepCopy()
	_, err := slim(slimmed)
	require.NoError(t, err)
	assert.Equal(t, podOf(whole), podOf(slimmed))
	assert.Equal(t, &lockMark{StatefulSet: "web"}, lockMarkOf(slimmed))
	assert.NotContains(t, slimmed.Annotations, corev1.LastAppliedConfigAnnotation)
}
