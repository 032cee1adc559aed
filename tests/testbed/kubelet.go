package testbed

import (
	"context"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// Linger is an annotation, of any value. A deleted pod that has it stays
// terminating, until the annotation is removed or the deletion is forced.
const Linger = "testbed/linger"

// kubeletWorkers is enough to keep up with a storm, in which each node would have a kubelet of its own.
const kubeletWorkers = 64

// kubelet stands in for those of all nodes but a Node's own, whose containers stop the moment they are told to.
type kubelet struct {
	client  kubernetes.Interface
	pods    cache.Store
	stopped workqueue.TypedRateLimitingInterface[podID]
}

type podID struct {
	cache.ObjectName
	uid types.UID
}

func startKubelet(tb testing.TB, client kubernetes.Interface) {
	tb.Helper()
	k := &kubelet{client: client, stopped: workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[podID]())}
	pods, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "pods", metav1.NamespaceAll, fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: k.observe, UpdateFunc: func(_, pod any) { k.observe(pod) }},
	})
	k.pods = pods

	ctx := tb.Context()
	var running sync.WaitGroup
	running.Go(func() {
		informer.RunWithContext(ctx)
		k.stopped.ShutDown()
	})
	for range kubeletWorkers {
		running.Go(func() { k.finishDeletions(ctx) })
	}
	tb.Cleanup(running.Wait)
}

func (k *kubelet) observe(object any) {
	pod := object.(*corev1.Pod)
	if pod.DeletionTimestamp == nil || pod.Spec.NodeName == nodeName || metav1.HasAnnotation(pod.ObjectMeta, Linger) {
		return
	}
	var delay time.Duration
	if grace := pod.DeletionGracePeriodSeconds; grace != nil && *grace == 0 {
		// The call that took its grace away is about to remove it, unless the caller is killed first.
		delay = time.Second
	}
	k.stopped.AddAfter(podID{cache.MetaObjectToName(pod), pod.UID}, delay)
}

func (k *kubelet) finishDeletions(ctx context.Context) {
	for {
		pod, shutDown := k.stopped.Get()
		if shutDown {
			return
		}
		if err := k.remove(ctx, pod); err == nil || gone(err) {
			k.stopped.Forget(pod)
		} else {
			k.stopped.AddRateLimited(pod)
		}
		k.stopped.Done(pod)
	}
}

func (k *kubelet) remove(ctx context.Context, pod podID) error {
	if _, exists, err := k.pods.GetByKey(pod.String()); !exists {
		return err
	}
	return k.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.uid},
	})
}

// gone reports whether a write that names a UID failed because that object no longer exists.
func gone(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsConflict(err) }
