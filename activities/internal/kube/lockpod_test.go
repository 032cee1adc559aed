package kube

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/interlock-ops/interlock/internal/observed"
)

func fromYAML[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), value))
	return value
}

func lockPodOf(t *testing.T, setSpec, template string) (*corev1.Pod, error) {
	t.Helper()
	set := &Set{object: &appsv1.StatefulSet{Spec: *fromYAML[appsv1.StatefulSetSpec](t, setSpec)}, recipe: recipe{Drain: fromYAML[corev1.Pod](t, template)}}
	set.Name = "broker"
	return set.newLockPod(2, observed.Ticket{Role: observed.RoleDrain}, time.Minute)
}

func TestALockPodRunsWhereTheRealOneRan(t *testing.T) {
	pod, err := lockPodOf(t, `
serviceName: brokers
selector: {matchLabels: {app: broker}}
volumeClaimTemplates: [{metadata: {name: data}}, {metadata: {name: logs}}]
template:
  spec:
    serviceAccountName: broker
    nodeSelector: {disk: fast}
    imagePullSecrets: [{name: pull}]
    priorityClassName: high
    containers:
      - {name: backup, volumeMounts: [{name: data, mountPath: /backup, subPath: old}]}
      - {name: broker, volumeMounts: [{name: data, mountPath: /data}, {name: logs, mountPath: /logs}]}
    volumes: [{name: config, configMap: {name: config}}, {name: keys, secret: {secretName: keys}}]
`, `
spec:
  restartPolicy: OnFailure
  priorityClassName: low
  containers: [{name: drain, volumeMounts: [{name: config, mountPath: /etc/broker}, {name: logs, mountPath: /elsewhere}]}]
  volumes: [{name: data, emptyDir: {}}]
`)
	require.NoError(t, err)
	assert.Equal(t, *fromYAML[corev1.PodSpec](t, `
restartPolicy: Never
activeDeadlineSeconds: 60
hostname: broker-2
subdomain: brokers
serviceAccountName: broker
nodeSelector: {disk: fast}
imagePullSecrets: [{name: pull}]
priorityClassName: low
containers:
  - name: drain
    volumeMounts:
      - {name: config, mountPath: /etc/broker}
      - {name: logs, mountPath: /elsewhere}
      - {name: data, mountPath: /backup, subPath: old}
      - {name: data, mountPath: /data}
volumes:
  - {name: data, persistentVolumeClaim: {claimName: data-broker-2}}
  - {name: logs, persistentVolumeClaim: {claimName: logs-broker-2}}
  - {name: config, configMap: {name: config}}
`), pod.Spec)
}

func TestALockPodThatWouldBeAdoptedIsNotMade(t *testing.T) {
	_, err := lockPodOf(t, "selector: {matchExpressions: [{key: tier, operator: NotIn, values: [web]}]}", "spec: {containers: [{name: drain}]}")
	assert.ErrorContains(t, err, "would adopt")
}

func TestOnlyAnUndisturbedZeroExitPasses(t *testing.T) {
	for status, want := range map[string]observed.Lock{
		"{}":               {Detail: "has not started"},
		"phase: Unknown":   {Detail: "has not started"},
		"phase: Succeeded": {Passed: true, Detail: "exited 0"},
		"{phase: Succeeded, reason: Terminated, message: the node shuts down}":                            {Failed: true, Detail: "was stopped (Terminated): the node shuts down"},
		"{phase: Succeeded, conditions: [{type: DisruptionTarget, status: 'True', reason: Preempted}]}":   {Failed: true, Detail: "was stopped (Preempted)"},
		"{phase: Failed, reason: DeadlineExceeded}":                                                       {Failed: true, TimedOut: true, Detail: "ran out of time"},
		"{phase: Failed, containerStatuses: [{state: {terminated: {exitCode: 137, reason: OOMKilled}}}]}": {Failed: true, Detail: "exited 137 (OOMKilled)"},
		"{phase: Failed, containerStatuses: [{state: {terminated: {exitCode: 128, reason: StartError, message: no drain in PATH}}}]}": {
			Failed: true, Detail: "exited 128 (StartError: no drain in PATH)",
		},
		"{phase: Pending, containerStatuses: [{state: {waiting: {reason: ErrImagePull, message: timeout}}}]}": {Detail: "has not started (ErrImagePull): timeout"},
		"{phase: Pending, initContainerStatuses: [{state: {waiting: {reason: ImagePullBackOff, message: no such tag}}}]}": {
			Failed: true, Detail: "cannot start (ImagePullBackOff: no such tag)",
		},
		"{phase: Pending, conditions: [{type: PodScheduled, status: 'False', message: no node has the zone.}]}": {Detail: "cannot be scheduled: no node has the zone."},
	} {
		assert.Equal(t, &want, lockOf(&corev1.Pod{Status: *fromYAML[corev1.PodStatus](t, status)}, observed.Ticket{}), status)
	}
}
