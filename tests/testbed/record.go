package testbed

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// Change is the new state of a node, pod, volume, claim, StatefulSet or snapshot.
type Change struct {
	// At is when a watch showed it. For a removal by a delete, it is when that call arrived.
	At time.Time
	// By is the user agent of the call that made it. Evictions and bindings have none.
	By      string
	Removed bool
	Object  metav1.Object
}

// recorder keeps every change that the API server's watches tell of.
type recorder struct {
	mu      sync.Mutex
	audit   *auditLog
	changes []Change
	// reached is the version that the watch of each resource has got to.
	reached map[string]uint64
}

func versionOf(object interface{ GetResourceVersion() string }) uint64 {
	version, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64) // It is etcd's revision.
	return version
}

// startRecord follows the resources that every cluster has.
func (c *Cluster) startRecord(tb testing.TB, audit *auditLog) {
	tb.Helper()
	c.recorder = &recorder{audit: audit, reached: map[string]uint64{}}
	core, apps := c.Client.CoreV1().RESTClient(), c.Client.AppsV1().RESTClient()
	clients := map[string]rest.Interface{
		"nodes": core, "pods": core, "persistentvolumes": core, "persistentvolumeclaims": core, "statefulsets": apps,
	}
	for resource, client := range clients {
		c.recorder.follow(tb, resource, cache.NewListWatchFromClient(client, resource, metav1.NamespaceAll, fields.Everything()))
	}
}

// follow records a resource from now on. Unlike an informer, it fails rather than skip a change.
func (r *recorder) follow(tb testing.TB, resource string, source *cache.ListWatch) {
	tb.Helper()
	if r == nil {
		return
	}
	list, err := source.ListWithContext(tb.Context(), metav1.ListOptions{})
	require.NoError(tb, err)
	watcher, err := watchtools.NewRetryWatcherWithContext(tb.Context(), list.(metav1.ListInterface).GetResourceVersion(), source)
	require.NoError(tb, err)
	var running sync.WaitGroup
	tb.Cleanup(running.Wait)
	running.Go(func() {
		for event := range watcher.ResultChan() {
			object, ok := event.Object.(metav1.Object)
			if !ok {
				assert.Error(tb, tb.Context().Err(), "the record of %s has a gap: %v", resource, event.Object)
				return
			}
			object.SetManagedFields(nil)
			r.mu.Lock()
			r.changes = append(r.changes, Change{At: time.Now(), Removed: event.Type == watch.Deleted, Object: object})
			r.reached[resource] = versionOf(object)
			r.mu.Unlock()
		}
	})
}

// Record returns every change so far to the objects that are chosen, in the order in which etcd stored them.
// The test that started the cluster must not have ended.
func (c *Cluster) Record(tb testing.TB, chosen func(metav1.Object) bool) []Change {
	tb.Helper()
	r := c.recorder
	r.catchUp(tb)
	r.mu.Lock()
	defer r.mu.Unlock()
	require.NoError(tb, r.audit.readOn())
	changes := slices.DeleteFunc(slices.Clone(r.changes), func(change Change) bool { return !chosen(change.Object) })
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(versionOf(a.Object), versionOf(b.Object)) })

	doomed := map[types.UID]bool{}
	for i, change := range changes {
		uid := change.Object.GetUID()
		deletion := !doomed[uid] && (change.Removed || change.Object.GetDeletionTimestamp() != nil)
		doomed[uid] = doomed[uid] || deletion
		if call, found := r.audit.cause(uid, versionOf(change.Object), deletion); found {
			changes[i].By = call.UserAgent
			// Others may have acted on a removal before this watch showed it.
			if change.Removed {
				changes[i].At = call.Received
			}
		}
	}
	return changes
}

// catchUp waits until the watches have shown every write that has been answered.
func (r *recorder) catchUp(tb testing.TB) {
	tb.Helper()
	r.mu.Lock()
	err := r.audit.readOn()
	latest := maps.Clone(r.audit.latest)
	r.mu.Unlock()
	require.NoError(tb, err)
	await(tb, "the record", func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		for resource, version := range latest {
			if r.reached[resource] < version {
				return fmt.Errorf("the watch of %s is at %d, short of %d", resource, r.reached[resource], version)
			}
		}
		return nil
	})
}
