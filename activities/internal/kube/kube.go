// Package kube makes every call to Kubernetes, and turns the replies into
// plain data. It decides nothing.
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
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/scaledown"
	"github.com/interlock-ops/interlock/internal/metrics"
)

// callTimeout bounds one call that is not a watch.
const callTimeout = 15 * time.Second

// fieldManager is who Kubernetes says made Interlock's writes.
const fieldManager = "interlock"

// Cluster is one Kubernetes cluster, as one worker sees it.
type Cluster struct {
	client kubernetes.Interface
	// Address is the API server's address.
	Address string
	view    view

	guard Guard
	uid   poll.Shared[string]

	liveVolumes     poll.Shared[[]*corev1.PersistentVolume]
	liveNodes       poll.Shared[[]*corev1.Node]
	liveAttachments poll.Shared[[]*storagev1.VolumeAttachment]
	spentBudgets    poll.Shared[[]policyv1.PodDisruptionBudget]
	// namespaces holds a *poll.Shared[*namespace] for each that has a scale-down.
	namespaces sync.Map

	evictions *evictions
	// unlocked has the lock pods that have just gone.
	unlocked chan scaledown.LockRef
	events   chan *corev1.Event
	// cordoned is when a cordon was last under way, in Unix nanoseconds.
	cordoned atomic.Int64
}

// New makes no call. A refused eviction is tried again at the given interval.
func New(client kubernetes.Interface, retryInterval time.Duration) (*Cluster, error) {
	c := &Cluster{
		client: client, evictions: newEvictions(retryInterval),
		events: make(chan *corev1.Event, eventBacklog), unlocked: make(chan scaledown.LockRef, nudgeBacklog),
	}
	c.liveNodes.Read, c.liveAttachments.Read = c.listNodes, c.listAttachments
	c.liveVolumes.Read, c.uid.Read = c.listLocalVolumes, c.readUID
	c.spentBudgets.Read = c.listSpentBudgets
	return c, c.view.init(client, c.podGone)
}

// Options say how a worker treats a real API server.
type Options struct {
	QPS           float64
	RetryInterval time.Duration
	Calls         metrics.Calls
	// DryRun has every write refused.
	DryRun bool
	// Guard may be nil.
	Guard Guard
}

// Connect is New for a real API server.
func Connect(config *rest.Config, options Options) (c *Cluster, err error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst = float32(options.QPS), max(int(2*options.QPS), 1)
	config.ContentType, config.UserAgent = runtime.ContentTypeProtobuf, fieldManager
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return guarded{fenced{counting{next, options.Calls}, options.DryRun}, func(ctx context.Context) error { return c.Check(ctx) }}
	})
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("use the Kubernetes settings: %w", err)
	}
	c, err = New(client, options.RetryInterval)
	c.Address, c.guard = config.Host, options.Guard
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

// problem sorts a call's error into its class, in words that stay the same for as long as the cause does.
func problem(doing string, err error) error {
	var (
		network  *net.OpError
		heldBack *core.Problem
	)
	switch {
	case err == nil:
		return nil
	case errors.As(err, &heldBack):
		return heldBack
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return core.Blockedf(core.AccessDenied, "Kubernetes: cannot %s: %s", doing, core.OneLine(err.Error())).
			WithRemedy("Fix the worker's Kubernetes credentials, or grant it that verb.").Err()
	case errors.As(err, &network):
		err = network.Err
	}
	return core.Pendingf(core.KubernetesUnavailable, "Kubernetes: cannot %s: %s", doing, core.OneLine(err.Error())).
		WithRemedy("Fix the worker's connection to the cluster. If this account has none, set `kubernetes.context` to `none`.").Err()
}

// writeProblem is problem for a write with preconditions, which admission may also refuse.
func writeProblem(doing string, err error) error {
	switch {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return core.Stalef("Kubernetes: cannot %s, which has changed", doing).Err()
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return core.Blockedf(core.RequestRefused, "Kubernetes: cannot %s: %s", doing, core.OneLine(err.Error())).Err()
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
