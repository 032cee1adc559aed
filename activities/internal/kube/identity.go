package kube

import (
	"context"
	"net/http"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Guard is given the UID of the cluster's kube-system namespace before each call. Its error stops the call.
type Guard func(ctx context.Context, uid string) error

// guarded is below every caller, since "not found" from the wrong cluster would mislead any of them.
type guarded struct {
	next  http.RoundTripper
	check func(context.Context) error
}

func (g guarded) RoundTrip(request *http.Request) (*http.Response, error) {
	// These two only ask who the cluster and the worker are.
	path := request.URL.Path
	if strings.HasSuffix(path, "/namespaces/"+metav1.NamespaceSystem) || strings.HasSuffix(path, "/selfsubjectaccessreviews") {
		return g.next.RoundTrip(request)
	}
	if err := g.check(request.Context()); err != nil {
		return nil, refused(request, err)
	}
	return g.next.RoundTrip(request)
}

// Check returns the guard's objection to the cluster, if it has one.
func (c *Cluster) Check(ctx context.Context) error {
	if c.guard == nil {
		return nil
	}
	uid, _, err := c.uid.Since(ctx, time.Time{})
	if err != nil {
		return err
	}
	return c.guard(ctx, uid)
}

func (c *Cluster) readUID(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	system, err := got(c.client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{}))
	if err != nil {
		return "", problem("get the namespace kube-system, by which the cluster is known", err)
	}
	return string(system.UID), nil
}
