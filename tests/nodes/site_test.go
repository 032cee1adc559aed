//go:build nodes

package nodes

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

const (
	namespace = metav1.NamespaceDefault
	// patience is longer than the rig's, since every setting is at its default.
	patience = 10 * time.Minute
)

// site is an Auto Scaling group of the sandbox, whose instances are real nodes.
type site struct {
	*rig.Rig
	cluster *testbed.Machines
}

// newSite has no worker, and its machines boot at the first wait.
func newSite(t *testing.T, zones ...string) site {
	s := site{Rig: rig.NewIdle(t), cluster: testbed.KubernetesWithMachines(t)}
	s.NodeGroup(zones, func(group *sandbox.Group) { group.TargetGroups = nil })
	return s
}

// power gives each running instance a machine, and takes it from every other.
func (s site) power() {
	for _, instance := range s.Cloud.Instances("") {
		switch isOn := s.cluster.Machine(instance.ID) != nil; {
		case instance.State == "running" && !isOn:
			s.cluster.Boot(instance.ID, instance.Zone)
		case instance.State != "running" && isOn:
			s.cluster.PowerOff(instance.ID)
		}
	}
}

// await keeps the machines in step with the cloud until a condition holds.
func (s site) await(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		s.power()
		if holds() {
			return
		}
		require.True(s, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}

// awaitStatus fails at once if the operation halts.
func (s site) awaitStatus(phase core.Phase, reason core.Reason) {
	s.Helper()
	s.await(fmt.Sprint(phase, " ", reason), func() bool {
		status := s.Status()
		require.NotEqual(s, core.Halted, status.Phase, status.Message)
		return status.Phase == phase && status.Reason == reason
	})
}

func (s site) awaitNodes(count int) {
	s.Helper()
	s.await("the nodes", func() bool {
		nodes, err := s.cluster.Client.CoreV1().Nodes().List(s.Context(), metav1.ListOptions{})
		require.NoError(s, err)
		untainted := 0
		for _, node := range nodes.Items {
			if len(node.Spec.Taints) == 0 {
				untainted++
			}
		}
		return untainted == count
	})
}

// readyPods leaves out those that have been told to go.
func (s site) readyPods(namespace, selector string) (ready []corev1.Pod) {
	s.Helper()
	pods, err := s.cluster.Client.CoreV1().Pods(namespace).List(s.Context(), metav1.ListOptions{LabelSelector: selector})
	require.NoError(s, err)
	isReady := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
	for _, pod := range pods.Items {
		if slices.ContainsFunc(pod.Status.Conditions, isReady) && pod.DeletionTimestamp == nil {
			ready = append(ready, pod)
		}
	}
	return ready
}

func (s site) awaitPods(namespace, selector string, count int) (ready []corev1.Pod) {
	s.Helper()
	s.await(fmt.Sprint(count, " pods with ", selector), func() bool {
		ready = s.readyPods(namespace, selector)
		return len(ready) == count
	})
	return ready
}
