package kube

import (
	"context"
	"errors"
	"regexp"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"github.com/interlock-ops/interlock/activities/internal/fence"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/panics"
)

const (
	evictionsAtOnce = 32
	// wantedFor is how long after the last observation that asked for it an eviction may be sent.
	wantedFor = 4 * time.Second
)

var errUnwanted = errors.New("it is no longer wanted")

// evictions run in the background, so that a pod whose eviction hangs holds up no read of another node.
type evictions struct {
	queue         workqueue.TypedInterface[types.UID]
	retryInterval time.Duration

	mu   sync.Mutex
	pods map[types.UID]*eviction
}

type eviction struct {
	pod   observed.Pod
	node  observed.NodeKey
	force bool
	// asked is zero unless it is queued or under way.
	asked, tried time.Time
	// wanted is when Evict was last called for it.
	wanted time.Time
	// allowed is the guard of that call.
	allowed fence.Guard
	refusal string
}

func newEvictions(retryInterval time.Duration) *evictions {
	return &evictions{queue: workqueue.NewTyped[types.UID](), retryInterval: retryInterval, pods: map[types.UID]*eviction{}}
}

// Evict asks for a pod to be evicted from an instance's node, or with force
// deleted. It returns at once, and is to be called at every observation. A refusal shows in the pod.
// The guard is asked as the request leaves, which may be after the caller has returned.
func (c *Cluster) Evict(node observed.NodeKey, pod observed.Pod, force bool, allowed fence.Guard) {
	e, uid := c.evictions, types.UID(pod.UID)
	e.mu.Lock()
	defer e.mu.Unlock()
	job := e.pods[uid]
	if job == nil {
		job = &eviction{pod: pod, node: node}
		e.pods[uid] = job
	}
	job.wanted, job.allowed = time.Now(), allowed
	if job.asked.IsZero() && (force && !job.force || time.Since(job.tried) >= e.retryInterval) {
		job.force, job.asked = force, time.Now()
		e.queue.Add(uid)
	}
}

// Backlog counts the evictions that wait their turn.
func (c *Cluster) Backlog() int { return c.evictions.queue.Len() }

func (e *evictions) refusal(uid types.UID) string {
	// An old one may be of a drain that was taken back, and says nothing of today's budget.
	if job, _ := e.get(uid); time.Since(job.tried) < e.retryInterval+time.Minute {
		return job.refusal
	}
	return ""
}

func (e *evictions) get(uid types.UID) (eviction, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if job := e.pods[uid]; job != nil {
		return *job, true
	}
	return eviction{}, false
}

func (e *evictions) finish(uid types.UID, refusal string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if job := e.pods[uid]; job != nil {
		job.asked, job.tried, job.refusal = time.Time{}, time.Now(), refusal
	}
}

func (e *evictions) forget(uid types.UID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.pods, uid)
}

// whileWanted guards an eviction. After a freeze, the view may not show yet that its drain was taken back.
func (e *evictions) whileWanted(uid types.UID) fence.Guard {
	return func(ctx context.Context) error {
		job, known := e.get(uid)
		if !known {
			return errUnwanted
		}
		// Evictions that cannot wait may be queued behind this one.
		ctx, cancel := context.WithDeadline(ctx, job.wanted.Add(wantedFor))
		defer cancel()
		if job.allowed(ctx) != nil {
			return errUnwanted // The next observation says why.
		}
		// This comes last, because a worker can freeze while it waits for that answer.
		if !fence.Within(wantedFor, job.wanted) {
			return errUnwanted
		}
		return nil
	}
}

func (c *Cluster) evictAll(ctx context.Context) {
	for {
		uid, stopped := c.evictions.queue.Get()
		if stopped {
			return
		}
		if job, known := c.evictions.get(uid); known && c.Yield(ctx, job.asked) == nil {
			c.evictOrFail(ctx, job)
		}
		c.evictions.queue.Done(uid)
	}
}

// evictOrFail shows a panic as that pod's refusal.
func (c *Cluster) evictOrFail(ctx context.Context, job eviction) {
	err := panics.Do(func() error {
		c.evict(ctx, job)
		return nil
	})
	if err != nil {
		c.evictions.finish(types.UID(job.pod.UID), err.Error())
	}
}

func (c *Cluster) evict(ctx context.Context, job eviction) {
	pod, uid := job.pod, types.UID(job.pod.UID)
	// Its drain may have been taken back while it was queued.
	if node := c.Node(job.node); node == nil || !node.Closed {
		c.evictions.forget(uid)
		return
	}
	ctx, cancel := context.WithTimeout(fence.With(ctx, c.evictions.whileWanted(uid)), callTimeout)
	defer cancel()
	// The precondition spares a new pod of the same name. Either way the pod gets its own grace period.
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}}
	var err error
	if job.force {
		err = c.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options)
	} else {
		// The client would sleep through a disruption budget's Retry-After, ten times.
		err = c.client.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").MaxRetries(0).
			Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: &options}).Do(ctx).Error()
	}
	refusal := refusalOf(err)
	about := corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: uid}
	switch {
	case apierrors.IsNotFound(err), errors.Is(err, errUnwanted):
		c.evictions.forget(uid)
		return
	case job.force && err == nil:
		c.emit(about, corev1.EventTypeWarning, "DeletedForDeadline", "AWS is about to take "+job.node.InstanceID)
	case refusal != "" && refusal != job.refusal:
		c.emit(about, corev1.EventTypeWarning, "EvictionRefused", "It cannot leave "+job.node.InstanceID+": "+refusal)
	}
	c.evictions.finish(uid, refusal)
}

// budgetName finds the name in the API server's words, which are the only place that has it.
var budgetName = regexp.MustCompile(`(?i)disruption budget( [a-z0-9.-]+) `)

func refusalOf(err error) string {
	cause, byBudget := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause)
	switch {
	case err == nil, apierrors.IsConflict(err):
		return ""
	case byBudget:
		name := ""
		if match := budgetName.FindStringSubmatch(cause.Message); match != nil {
			name = match[1]
		}
		return "its disruption budget" + name + " allows no eviction"
	case apierrors.IsTooManyRequests(err):
		return "the API server is throttling its eviction"
	}
	return core.Clip(problem("evict it", err).Error(), 200)
}
