package kube

import (
	"cmp"
	"context"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/internal/core"
)

// rule is one of the chart's RBAC rules.
type rule struct{ group, resource, verbs string }

var (
	drainRules = []rule{
		{"", "nodes", "get list watch patch"},
		{"", "pods", "list watch delete"},
		{"", "pods/eviction", "create"},
		{"", "events", "create"},
		{"", "persistentvolumeclaims", "get"},
		{"", "persistentvolumes", "list watch"},
		{"", "namespaces", "get"},
		{"apps", "replicasets", "get"},
		{"apps", "statefulsets", "get"},
		{"storage.k8s.io", "volumeattachments", "list watch"},
	}
	// scaleDownRules are needed besides.
	scaleDownRules = []rule{
		{"apps", "statefulsets", "list patch"},
		{"apps", "statefulsets/scale", "update"},
		{"", "pods", "get create patch"},
		{"", "pods/log", "get"},
		{"", "persistentvolumeclaims", "list patch delete"},
		{"batch", "jobs", "get create"},
		{"discovery.k8s.io", "endpointslices", "list"},
		{"snapshot.storage.k8s.io", "volumesnapshots", "get create"},
	}
)

// Access asks the API server what the worker may do: drain nodes, and scale down in each namespace, of which "" is all.
func (c *Cluster) Access(ctx context.Context, namespaces []string) ([]core.Access, error) {
	drains, err := c.review(ctx, "drains", metav1.NamespaceAll, drainRules)
	found := []core.Access{drains}
	for _, namespace := range namespaces {
		if err != nil {
			break
		}
		var access core.Access
		access, err = c.review(ctx, "scale-downs in "+cmp.Or(namespace, "any namespace"), namespace, scaleDownRules)
		access.Optional = namespace == metav1.NamespaceAll
		found = append(found, access)
	}
	return found, err
}

func (c *Cluster) review(ctx context.Context, job, namespace string, rules []rule) (core.Access, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	access := core.Access{Job: job}
	for _, rule := range rules {
		resource, subresource, _ := strings.Cut(rule.resource, "/")
		for verb := range strings.FieldsSeq(rule.verbs) {
			asked := &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Group: rule.group, Resource: resource, Subresource: subresource}
			if resource == "namespaces" {
				asked.Name = metav1.NamespaceSystem // The worker needs no other.
			}
			review, err := c.client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx,
				&authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: asked}}, metav1.CreateOptions{})
			if err != nil {
				return access, problem("ask what the worker may do", err)
			}
			name := verb + " " + rule.resource
			if access.Needed = append(access.Needed, name); !review.Status.Allowed {
				access.Missing = append(access.Missing, name)
			}
		}
	}
	return access, nil
}
