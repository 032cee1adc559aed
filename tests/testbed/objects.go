package testbed

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// AddNode registers an instance as a ready node, named "node-" and its id. Whatever the edits make
// of its name and provider id, its machine id tells the checkers which instance it really is.
func (c *Cluster) AddNode(tb testing.TB, instanceID string, edits ...func(*corev1.Node)) *corev1.Node {
	tb.Helper()
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "node-" + instanceID, Labels: map[string]string{}, Annotations: map[string]string{}},
		Spec:       corev1.NodeSpec{ProviderID: "aws:///us-east-1a/" + instanceID},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			NodeInfo:   corev1.NodeSystemInfo{MachineID: instanceID},
		},
	}
	for _, edit := range edits {
		edit(node)
	}
	node, err := c.Client.CoreV1().Nodes().Create(tb.Context(), node, metav1.CreateOptions{})
	require.NoError(tb, err)
	return node
}

// AddPod puts a ready pod of a ReplicaSet on a node, in the default namespace and
// with its name as the label "app". Edits can change any of that, the status included.
func (c *Cluster) AddPod(tb testing.TB, node, name string, edits ...func(*corev1.Pod)) *corev1.Pod {
	tb.Helper()
	want := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceDefault, Name: name, Labels: map[string]string{"app": name}, Annotations: map[string]string{},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: name, UID: types.UID(name), Controller: new(true)}},
		},
		Spec:   corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "main", Image: "never-pulled"}}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
	for _, edit := range edits {
		edit(want)
	}
	pods := c.Client.CoreV1().Pods(want.Namespace)
	pod, err := pods.Create(tb.Context(), want, metav1.CreateOptions{})
	require.NoError(tb, err)

	// Creation drops the status. Meanwhile a drain of the node may change the pod, or remove it.
	pod.Status, pod.ResourceVersion = want.Status, ""
	updated, err := pods.UpdateStatus(tb.Context(), pod, metav1.UpdateOptions{})
	if gone(err) {
		return pod
	}
	require.NoError(tb, err)
	return updated
}

// Protect has a disruption budget refuse to evict any pod with this "app" label, until it is released.
func (c *Cluster) Protect(tb testing.TB, app string) (release func()) {
	tb.Helper()
	ctx, budgets := tb.Context(), c.Client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceDefault)
	budget, err := budgets.Create(ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{GenerateName: app + "-"},
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}},
			// A percentage or maxUnavailable would need the size of the pods' owner, which does not exist.
			MinAvailable: new(intstr.FromInt32(math.MaxInt32)),
		},
	}, metav1.CreateOptions{})
	require.NoError(tb, err)

	await(tb, "the disruption controller", func() error {
		seen, err := budgets.Get(ctx, budget.Name, metav1.GetOptions{})
		if err == nil && seen.Status.ObservedGeneration < seen.Generation {
			return errors.New("the budget has no status")
		}
		return err
	})
	return sync.OnceFunc(func() {
		assert.NoError(tb, budgets.Delete(context.WithoutCancel(ctx), budget.Name, metav1.DeleteOptions{}))
	})
}

// Node reads a node.
func (c *Cluster) Node(tb testing.TB, name string) *corev1.Node {
	tb.Helper()
	node, err := c.Client.CoreV1().Nodes().Get(tb.Context(), name, metav1.GetOptions{})
	require.NoError(tb, err)
	return node
}

// Pods reads a node's pods, of all namespaces and including those that are terminating.
func (c *Cluster) Pods(tb testing.TB, node string) []corev1.Pod {
	tb.Helper()
	list, err := c.Client.CoreV1().Pods(metav1.NamespaceAll).List(tb.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	require.NoError(tb, err)
	return list.Items
}

// BudgetOf returns the name of the PodDisruptionBudget that [Cluster.Protect] gave an app.
func (c *Cluster) BudgetOf(tb testing.TB, app string) string {
	tb.Helper()
	budgets, err := c.Client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceDefault).List(tb.Context(), metav1.ListOptions{})
	require.NoError(tb, err)
	i := slices.IndexFunc(budgets.Items, func(budget policyv1.PodDisruptionBudget) bool { return budget.GenerateName == app+"-" })
	require.NotEqual(tb, -1, i, "%s has no disruption budget", app)
	return budgets.Items[i].Name
}

// Create makes the objects of a multi-document YAML in a namespace, whichever they name themselves.
func (c *Cluster) Create(tb testing.TB, namespace, yaml string) {
	tb.Helper()
	for documents := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(yaml)); ; {
		var object unstructured.Unstructured
		err := documents.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return
		}
		require.NoError(tb, err)
		if len(object.Object) == 0 {
			continue
		}
		object.SetNamespace(namespace)
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		_, err = c.dynamic.Resource(resource).Namespace(namespace).Create(tb.Context(), &object,
			metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
		require.NoError(tb, err)
	}
}
