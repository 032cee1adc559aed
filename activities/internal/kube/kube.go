// Package kube makes every call to Kubernetes, and turns the replies into the
// model's plain data. It decides nothing.
package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/metrics"
	"github.com/interlock-ops/interlock/internal/model"
)

// callTimeout bounds one call that is not a watch.
const callTimeout = 15 * time.Second

// fieldManager is who Kubernetes says made Interlock's writes.
const fieldManager = "interlock"

// Cluster is one Kubernetes cluster, as one worker sees it.
type Cluster struct {
	client kubernetes.Interface
	// Host is the API server's address.
	Host string
	view view

	liveNodes       poll.Shared[[]*corev1.Node]
	liveAttachments poll.Shared[[]*storagev1.VolumeAttachment]
	// namespaces holds a *poll.Shared[*namespace] for each that has a scale-down.
	namespaces sync.Map

	evictions *evictions
	// unlocked has the lock pods that have just gone.
	unlocked chan model.LockRef
	events   chan *corev1.Event
	// cordoned is when a cordon was last under way, in Unix nanoseconds.
	cordoned atomic.Int64
}

// New makes no call. A refused eviction is tried again at the given interval.
func New(client kubernetes.Interface, retryInterval time.Duration) (*Cluster, error) {
	c := &Cluster{
		client: client, evictions: newEvictions(retryInterval),
		events: make(chan *corev1.Event, eventBacklog), unlocked: make(chan model.LockRef, nudgeBacklog),
	}
	c.liveNodes.Read, c.liveAttachments.Read = c.listNodes, c.listAttachments
	return c, c.view.init(client, c.podGone)
}

// Connect is New for a real API server.
func Connect(config *rest.Config, qps float64, retryInterval time.Duration, calls metrics.Calls) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst = float32(qps), max(int(2*qps), 1)
	config.ContentType, config.UserAgent = runtime.ContentTypeProtobuf, fieldManager
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return fenced{counting{next, calls}} })
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("use the Kubernetes settings: %w", err)
	}
	c, err := New(client, retryInterval)
	c.Host = config.Host
	return c, err
}

// Run keeps the view current, and carries out evictions, until the context ends.
func (c *Cluster) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, informer := range c.view.informers() {
		running.Go(func() { informer.RunWithContext(ctx) })
	}
	for range evictionsAtOnce {
		running.Go(func() { c.evictAll(ctx) })
	}
	for range eventsAtOnce {
		running.Go(func() { c.emitAll(ctx) })
	}
	running.Go(func() { c.nudgeAll(ctx) })
	<-ctx.Done()
	c.evictions.queue.ShutDown()
	running.Wait()
}

// probe makes the smallest request of each listing that a drain needs.
func (c *Cluster) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	one := metav1.ListOptions{Limit: 1}
	if _, err := c.client.CoreV1().Nodes().List(ctx, one); err != nil {
		return problem("list nodes", err)
	}
	if _, err := c.client.CoreV1().Pods("").List(ctx, one); err != nil {
		return problem("list pods", err)
	}
	_, err := c.client.StorageV1().VolumeAttachments().List(ctx, one)
	return problem("list volume attachments", err)
}

// problem sorts a call's error into its class, in words that stay the same for as long as the cause does.
func problem(doing string, err error) error {
	var (
		network  *net.OpError
		heldBack *model.Problem
	)
	switch {
	case err == nil:
		return nil
	case errors.As(err, &heldBack):
		return heldBack
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return model.Blockedf(model.AccessDenied, "Kubernetes: cannot %s: %s", doing, model.OneLine(err.Error())).
			WithRemedy("Mend the worker's Kubernetes credentials, or grant it that verb.").Err()
	case errors.As(err, &network):
		err = network.Err
	}
	return model.Pendingf(model.KubernetesUnavailable, "Kubernetes: cannot %s: %s", doing, model.OneLine(err.Error())).
		WithRemedy("Mend the worker's way to the cluster. If this account has none, set `kubernetes.context` to `none`.").Err()
}

// writeProblem is problem for a write with preconditions, which admission may also refuse.
func writeProblem(doing string, err error) error {
	switch {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return model.Mootf("Kubernetes: cannot %s, which has changed", doing).Err()
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return model.Blockedf(model.RequestRefused, "Kubernetes: cannot %s: %s", doing, model.OneLine(err.Error())).Err()
	}
	return problem(doing, err)
}

var errEmpty = errors.New("the reply is empty")

// got passes on the result of a get. An empty reply is an error, since it would read as some other object than the one wanted.
func got[T metav1.Object](object T, err error) (T, error) {
	if err == nil && object.GetName() == "" {
		err = errEmpty
	}
	return object, err
}

// listed is problem for a listing. It tells an empty list from an empty reply, which has no version.
func listed(doing string, list metav1.ListInterface, err error) error {
	if err == nil && list.GetResourceVersion() == "" {
		err = errEmpty
	}
	return problem(doing, err)
}
