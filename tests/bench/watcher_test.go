package bench

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

const drainingTaint = "interlock/draining"

// watcher notes when nodes are seen cordoned, and seen empty.
type watcher struct {
	nodes map[string]*progress
	stop  context.CancelFunc
}

// progress is one node's. Each channel gets its time once.
type progress struct {
	cordoned, empty chan time.Time
	wasCordoned     bool // only the nodes' informer uses it
	podsLeft        int  // only the pods' informer uses it
}

func watch(b *testing.B, client kubernetes.Interface, instanceIDs []string) *watcher {
	b.Helper()
	ctx, stop := context.WithCancel(b.Context())
	w := &watcher{map[string]*progress{}, stop}
	for _, id := range instanceIDs {
		w.nodes[nodeName(id)] = &progress{cordoned: make(chan time.Time, 1), empty: make(chan time.Time, 1), podsLeft: podsPerNode}
	}
	inform := func(resource string, example runtime.Object, handler cache.ResourceEventHandlerFuncs) {
		_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: cache.NewListWatchFromClient(client.CoreV1().RESTClient(), resource, metav1.NamespaceAll, fields.Everything()),
			ObjectType:    example, Handler: handler,
		})
		go informer.RunWithContext(ctx)
		require.Eventually(b, informer.HasSynced, patience, pollEvery, "the %s cannot be watched", resource)
	}
	inform("nodes", &corev1.Node{}, cache.ResourceEventHandlerFuncs{UpdateFunc: w.nodeChanged})
	inform("pods", &corev1.Pod{}, cache.ResourceEventHandlerFuncs{DeleteFunc: w.podGone})
	return w
}

func (w *watcher) nodeChanged(_, object any) {
	node := object.(*corev1.Node)
	tainted := slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == drainingTaint })
	if p := w.nodes[node.Name]; p != nil && !p.wasCordoned && node.Spec.Unschedulable && tainted {
		p.wasCordoned = true
		p.cordoned <- time.Now()
	}
}

func (w *watcher) podGone(object any) {
	if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = missed.Obj
	}
	if p := w.nodes[object.(*corev1.Pod).Spec.NodeName]; p != nil {
		if p.podsLeft--; p.podsLeft == 0 {
			p.empty <- time.Now()
		}
	}
}

// await returns how long after the start the last of these instances' nodes was cordoned, and the last was empty.
func (w *watcher) await(b *testing.B, start time.Time, instanceIDs ...string) (cordoned, empty time.Duration) {
	b.Helper()
	timeout := time.After(patience)
	elapsed := func(node, state string, seen <-chan time.Time) time.Duration {
		select {
		case at := <-seen:
			return at.Sub(start)
		case <-timeout:
			b.Fatalf("%s is not %s after %s", node, state, patience)
			return 0
		}
	}
	for _, id := range instanceIDs {
		node := nodeName(id)
		cordoned = max(cordoned, elapsed(node, "cordoned", w.nodes[node].cordoned))
		empty = max(empty, elapsed(node, "empty", w.nodes[node].empty))
	}
	return cordoned, empty
}
