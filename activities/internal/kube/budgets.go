package kube

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/interlock-ops/interlock/internal/observed"
)

// SpentBudgets names the PodDisruptionBudgets that allow no disruption now, and cover a pod that would leave a node.
func (c *Cluster) SpentBudgets(ctx context.Context, node observed.Node, since time.Time) (names []string, err error) {
	spent, _, err := c.spentBudgets.Since(ctx, since)
	if err != nil || len(spent) == 0 {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	onNode := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node.Name).String()}
	pods, err := c.client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, onNode)
	if err := listed("list the pods of "+node.Name, pods, err); err != nil {
		return nil, err
	}
	leaving := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return !slices.ContainsFunc(node.Pods, func(p observed.Pod) bool { return p.UID == string(pod.UID) && !p.Stays })
	})

	for _, budget := range spent {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		covers := func(pod corev1.Pod) bool {
			return pod.Namespace == budget.Namespace && selector.Matches(labels.Set(pod.Labels))
		}
		if err == nil && slices.ContainsFunc(leaving, covers) {
			names = append(names, budget.Namespace+"/"+budget.Name)
		}
	}
	return names, nil
}

func (c *Cluster) listSpentBudgets(ctx context.Context) ([]policyv1.PodDisruptionBudget, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	budgets, err := c.client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err := listed("list the PodDisruptionBudgets", budgets, err); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(budgets.Items, func(budget policyv1.PodDisruptionBudget) bool { return budget.Status.DisruptionsAllowed > 0 }), nil
}
