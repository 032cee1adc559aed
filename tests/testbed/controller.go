package testbed

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// source lists and watches the objects that are of its example's type.
type source[T runtime.Object] struct {
	*cache.ListWatch
	example T
}

// controller calls a function for each object that it is told of, until the call succeeds.
type controller struct {
	objects cache.Store
	queue   workqueue.TypedRateLimitingInterface[string]
}

// control watches the objects of a source. If observe is not nil, it sees every change, in order.
func control[T runtime.Object](n *Node, source source[T], observe func(object T, removed bool), reconcile func(context.Context, T) error) *controller {
	c := &controller{queue: workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]())}
	c.objects = inform(n, source, func(object T, removed bool) {
		if observe != nil {
			observe(object, removed)
		}
		key, _ := cache.MetaNamespaceKeyFunc(object) // It fails only for what has no name.
		c.queue.Add(key)
	})

	ctx := n.tb.Context()
	context.AfterFunc(ctx, c.queue.ShutDown)
	n.running.Go(func() {
		for key, shutDown := c.queue.Get(); !shutDown; key, shutDown = c.queue.Get() {
			if object, exists, _ := c.objects.GetByKey(key); exists && n.failed(ctx, reconcile(ctx, object.(T))) {
				c.queue.AddRateLimited(key)
			} else {
				c.queue.Forget(key)
			}
			c.queue.Done(key)
		}
	})
	return c
}

// resync has every object looked at again.
func (c *controller) resync() {
	for _, key := range c.objects.ListKeys() {
		c.queue.Add(key)
	}
}

// inform passes on every change to the objects of a source, in order.
func inform[T runtime.Object](n *Node, source source[T], observe func(object T, removed bool)) cache.Store {
	objects, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source,
		ObjectType:    source.example,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(object any) { observe(object.(T), false) },
			UpdateFunc: func(old, object any) {
				// After a broken watch, a successor of the same name looks like an update.
				if old.(metav1.Object).GetUID() != object.(metav1.Object).GetUID() {
					observe(old.(T), true)
				}
				observe(object.(T), false)
			},
			DeleteFunc: func(object any) {
				if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
					object = missed.Obj
				}
				observe(object.(T), true)
			},
		},
	})
	n.running.Go(func() { informer.RunWithContext(n.tb.Context()) })
	return objects
}

// core is the source of a core resource, in every namespace.
func core[T runtime.Object](n *Node, resource string, example T) source[T] {
	return source[T]{cache.NewListWatchFromClient(n.Client.CoreV1().RESTClient(), resource, metav1.NamespaceAll, fields.Everything()), example}
}

// failed reports whether there is an error, and logs it unless it comes of a race with another writer.
func (n *Node) failed(ctx context.Context, err error) bool {
	if err != nil && !gone(err) && ctx.Err() == nil {
		n.tb.Logf("the stand-in node: %v", err)
	}
	return err != nil
}
