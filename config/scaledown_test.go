package config_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
)

const (
	scaleDownHead = "kind: ScaleDown\nnamespace: mq\nstatefulSet: broker\n"
	scaleDownSpec = scaleDownHead + "drainPod: {containers: [{name: drain, image: tools}]}\n"
)

func TestAPodIsReadAsKubectlWould(t *testing.T) {
	specs, err := config.Load([]string{"-"}, strings.NewReader(scaleDownHead+`replicas: 0
drainPod:
  containers:
    - {name: drain, image: tools, args: [-n, 010, ""], resources: {limits: {cpu: 0.5, memory: 1Gi}}}
  volumes:
    - {name: scratch, emptyDir: {}}
    - {name: scripts, configMap: {name: scripts, defaultMode: 0755}}
`), "")
	require.NoError(t, err, "it needs no region")
	spec := specs[0].(*config.ScaleDown)
	assert.Equal(t, "scaledown/mq/broker", spec.ID())
	assert.Equal(t, new(int32(0)), spec.Replicas)
	assert.JSONEq(t, `{
		"containers": [{"name": "drain", "image": "tools", "args": ["-n", "010", ""], "resources": {"limits": {"cpu": 0.5, "memory": "1Gi"}}}],
		"volumes": [{"name": "scratch", "emptyDir": {}}, {"name": "scripts", "configMap": {"name": "scripts", "defaultMode": 493}}]
	}`, string(spec.DrainPod))

	sent, err := json.Marshal(spec)
	require.NoError(t, err)
	parsed, err := config.Parse(sent, config.KindScaleDown, "")
	require.NoError(t, err)
	assert.Equal(t, spec, parsed)
}

func TestScaleDownFaults(t *testing.T) {
	pod := func(text string) string { return scaleDownHead + "drainPod: " + text }
	testRefusals(t, []refusal{
		{"no namespace", strings.Replace(scaleDownSpec, "namespace: mq\n", "", 1), "namespace", "is required"},
		{"kubectl's way to name a set", strings.Replace(scaleDownSpec, "broker", "sts/broker", 1), "statefulSet", "bare name"},
		{"no drain", scaleDownHead, "drainPod", "is required"},
		{"negative replicas", scaleDownSpec + "replicas: -1", "replicas", "negative"},
		{"replicas of a watch", scaleDownSpec + "replicas: 1\nwatch: true", "replicas", "does not apply with watch"},
		{"delete on the drain's word", scaleDownSpec + "volumes: delete", "volumes", "needs verifyPod"},
		{"Kubernetes' spelling", scaleDownSpec + "volumes: Retain", "volumes", "did you mean retain?"},
		{"a class for nothing", scaleDownSpec + "snapshotClass: ebs", "snapshotClass", "only with volumes: snapshot"},
		{"a hold for nothing", scaleDownSpec + "watch: true\nhold: 1h", "hold", "only with watch, and volumes"},
		{"a hold that nothing waits out", scaleDownSpec + "volumes: snapshot\nhold: 1h", "hold", "only with watch"},
		{"no attempts", scaleDownSpec + "attempts: 0", "attempts", "from 1 to 100"},
		{"two sources", scaleDownSpec + "fromAnnotations: true", "drainPod", "does not apply with fromAnnotations"},
		{"a selector for a service", scaleDownSpec + "receivers: {service: 'a,b=c'}", "receivers.service", "lower-case"},
		{"a whole pod", pod("{spec: {containers: []}}"), "drainPod.spec", "one level too deep"},
		{"no container", pod("{}"), "drainPod.containers", "at least one"},
		{"no image", pod("{containers: [{name: a}]}"), "drainPod.containers[0].image", "is required"},
		{"misspelt command", pod("{containers: [{name: a, image: a, comand: [x]}]}"), "drainPod.containers[0].comand", "did you mean command?"},
		{"endless restarts", pod("{restartPolicy: OnFailure, containers: [{name: a, image: a}]}"), "drainPod.restartPolicy", "must be Never"},
	})
}
