package scaledown

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// brokerRig has the brokers of examples/activemq, in a namespace of its own.
type brokerRig struct{ rig.SetRig }

// The drain is told neither name, and a wildcard that stops at a dot would miss the second.
var brokerQueues = []string{"orders", "billing.eu.late"}

func TestActiveMQLosesNoMessage(t *testing.T) {
	const messages, brokers = 10_000, 3
	testbed.Program(t, "activemq")
	r := brokerRig{rig.SetRig{Rig: rig.NewIdle(t), Kubelet: testbed.KubernetesWithNode(t)}}
	r.Namespace = r.Kubelet.Namespace(t)
	r.ID = "scaledown/" + r.Namespace + "/broker"
	r.Witness = &rig.Witness{Rig: r.Rig, Cluster: r.Kubelet.Cluster, Namespace: r.Namespace}
	r.Witness.Asked("delete", true)
	defer r.Witness.Check()
	r.Kubelet.Create(t, r.Namespace, r.manifest())
	d := r.UseDev(append(r.Cloud.Env(), "KUBECONFIG="+r.Kubelet.Worker.Kubeconfig)...)
	sent := r.spread(messages, brokers)

	// Each drain gets a few hundred of its thousands of messages through, and has others in flight when it is struck.
	stall := r.Kubelet.StallServices(r.Namespace, 100<<10)
	r.Expect(0, r.Try(r.scaleDown(1), "apply", "-f", "-"))
	r.Eventually("a drain under way", func() bool { return stall.Hits() > 0 })
	killed := r.PodOf("broker-2")
	require.Equal(t, "drain", killed.Labels["interlock/lock"])
	r.Kubelet.KillContainers(t, r.Namespace, killed.Name)

	r.Eventually("a second drain under way", func() bool { return stall.Hits() > 1 })
	second := r.PodOf("broker-2")
	require.NotEqual(t, killed.UID, second.UID)
	require.Equal(t, "drain", second.Labels["interlock/lock"])
	d.Kill()
	assert.Empty(t, r.Kubelet.Destroyed(r.Namespace))
	stall.Release()
	r.Eventually("the drain to end with no worker", func() bool { return r.PodOf("broker-2").Status.Phase == corev1.PodSucceeded })
	d.Start(r.Rig)
	r.Control(0, "wait")
	drained := []string{"data-broker-2", "data-broker-1"}
	require.Equal(t, drained, destroyed(r.SetRig))

	r.dial("broker-0", "client-id:audit").confirm("SUBSCRIBE", "destination:/topic/prices", "activemq.subscriptionName:audit")
	said := r.Expect(0, r.Try(r.scaleDown(0), "apply", "-f", "-", "--wait")).Stdout
	assert.Contains(t, said, "kept data-broker-0")
	assert.Nil(t, r.PodOf("broker-0"))

	// The check that passed twice is one that can fail.
	phase, log := r.verify("data-broker-0")
	assert.Equal(t, corev1.PodFailed, phase)
	assert.Regexp(t, `messages left: \d{5} `, log)
	assert.Contains(t, log, "durable subscriptions left: 1 [prices: 1]")

	r.Scale(rig.Kubectl, 1)
	survivor, copies, consumed := r.dial("broker-0"), map[string]int{}, 0
	for _, queue := range brokerQueues {
		for _, body := range survivor.consume(queue) {
			copies[body]++
			consumed++
		}
	}
	assert.Empty(t, slices.DeleteFunc(sent, func(body string) bool { return copies[body] > 0 }), "lost messages")
	assert.Len(t, copies, messages)
	t.Logf("consumed %d messages and %d duplicates; %d are dead letters", len(copies), consumed-len(copies), len(survivor.consume("ActiveMQ.DLQ")))
	assert.Equal(t, drained, destroyed(r.SetRig))
}

// example reads a file of the example, and replaces the first text of each pair with the second.
func (r brokerRig) example(name string, pairs ...string) string {
	text, err := os.ReadFile(testbed.Shipped(filepath.Join("examples", "activemq", name)))
	require.NoError(r, err)
	for pair := range slices.Chunk(pairs, 2) {
		require.Contains(r, string(text), pair[0])
	}
	return strings.NewReplacer(pairs...).Replace(string(text))
}

// manifest differs from the example's only for speed. These JVMs live too briefly for the
// optimizing compiler to pay, and what a killed process has written needs no sync to survive.
func (r brokerRig) manifest() string {
	return r.example("broker.yaml",
		"exec java ", "exec java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData ",
		"<kahaDB ", `<kahaDB journalDiskSyncStrategy="never" `)
}

func (r brokerRig) scaleDown(replicas int) string {
	return r.example("scaledown.yaml", "namespace: mq", "namespace: "+r.Namespace, "replicas: 1", fmt.Sprint("replicas: ", replicas))
}

// spread stores numbered messages evenly in each queue of each broker, and returns them.
func (r brokerRig) spread(messages, brokers int) (sent []string) {
	shares := make([][]string, brokers*len(brokerQueues))
	for i := range messages {
		shares[i%len(shares)] = append(shares[i%len(shares)], strconv.Itoa(i))
	}
	for i, share := range shares {
		r.dial(fmt.Sprint("broker-", i%brokers)).store(brokerQueues[i/brokers], share...)
	}
	return slices.Concat(shares...)
}

// dial connects to a broker, once it is ready.
func (r brokerRig) dial(broker string, headers ...string) *stomp {
	r.Eventually(broker, func() bool {
		pod := r.PodOf(broker)
		return pod != nil && len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].Ready
	})
	return dialStomp(r.T, r.Kubelet.Address(r, r.Namespace, broker), headers...)
}

// verify runs the example's verify pod on a claim that no broker has open.
func (r brokerRig) verify(claim string) (phase corev1.PodPhase, log string) {
	var example struct{ VerifyPod corev1.PodSpec }
	require.NoError(r, utilyaml.Unmarshal([]byte(r.scaleDown(0)), &example))
	set, err := r.Kubelet.Client.AppsV1().StatefulSets(r.Namespace).Get(r.Context(), "broker", metav1.GetOptions{})
	require.NoError(r, err)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "verify"}, Spec: example.VerifyPod}
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	pod.Spec.Volumes = append(slices.Clone(set.Spec.Template.Spec.Volumes), corev1.Volume{
		Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}},
	})

	pods := r.Kubelet.Client.CoreV1().Pods(r.Namespace)
	_, err = pods.Create(r.Context(), pod, metav1.CreateOptions{})
	require.NoError(r, err)
	r.Eventually("the verify pod to end", func() bool {
		phase = r.PodOf(pod.Name).Status.Phase
		return phase == corev1.PodSucceeded || phase == corev1.PodFailed
	})
	text, err := pods.GetLogs(pod.Name, &corev1.PodLogOptions{}).DoRaw(r.Context())
	require.NoError(r, err)
	return phase, string(text)
}
