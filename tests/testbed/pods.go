package testbed

import (
	"context"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// podWorker takes one pod from its creation to its removal.
type podWorker struct {
	node    *Node
	pod     atomic.Pointer[corev1.Pod] // As last seen.
	address netip.Addr
	changed chan struct{}
	removed context.CancelFunc

	// These are set when the pod starts.
	volumes map[string]string
	started metav1.Time

	mu         sync.Mutex
	containers []*container
	ended      bool // No container will run again.
	expired    bool // The active deadline has passed.
}

type podRun struct {
	pod    *corev1.Pod
	worker *podWorker
}

// Runs returns the pods that the node has started, in order, each as it was then.
// A pod starts when its volumes are there, even if its image is missing.
func (n *Node) Runs(namespace string) (pods []*corev1.Pod) {
	ns, unlock := n.lock(namespace)
	defer unlock()
	for _, run := range ns.runs {
		pods = append(pods, run.pod.DeepCopy())
	}
	return pods
}

// KillContainers is kill -9 for all the processes of a pod, whose containers then exit with 137.
func (n *Node) KillContainers(tb testing.TB, namespace, pod string) {
	tb.Helper()
	w := n.worker(tb, namespace, pod)
	w.change(func() {
		for _, c := range w.containers {
			c.kill()
		}
	})
}

func (n *Node) worker(tb testing.TB, namespace, pod string) *podWorker {
	tb.Helper()
	w := n.findWorker(namespace, pod)
	require.NotNil(tb, w, "the node has no pod %s", pod)
	return w
}

func (n *Node) findWorker(namespace, pod string) *podWorker {
	ns, unlock := n.lock(namespace)
	defer unlock()
	for _, w := range ns.pods {
		if w.pod.Load().Name == pod {
			return w
		}
	}
	return nil
}

func (n *Node) startPods() { inform(n, core(n, "pods", &corev1.Pod{}), n.observePod) }

func (n *Node) observePod(pod *corev1.Pod, removed bool) {
	ns, unlock := n.lock(pod.Namespace)
	defer unlock()
	switch w := ns.pods[pod.UID]; {
	case w != nil && removed:
		w.removed()
		delete(ns.pods, pod.UID)
	case w != nil:
		w.pod.Store(pod)
		w.wake()
	case !removed && (pod.Spec.NodeName == "" || pod.Spec.NodeName == nodeName):
		ctx, cancel := context.WithCancel(ns.ctx)
		w = &podWorker{node: n, address: n.nextPodIP(), changed: make(chan struct{}, 1), removed: cancel, containers: containersOf(pod)}
		w.pod.Store(pod)
		ns.pods[pod.UID] = w
		n.running.Go(func() { w.run(ctx) })
	}
}

// run returns when the pod is gone or the test is over, and none of its processes is left.
func (w *podWorker) run(ctx context.Context) {
	w.until(ctx, w.schedule)
	w.until(ctx, w.start)

	kill, killNow := context.WithCancel(ctx)
	defer killNow()
	term, termNow := context.WithCancel(kill)
	defer termNow()
	stop := func(grace *int64) {
		termNow()
		time.AfterFunc(seconds(*grace), killNow)
	}
	if w.started.IsZero() {
		termNow()
	}
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		w.runContainers(term, kill)
		w.change(func() { w.ended = true })
	})

	if spec := w.pod.Load().Spec; spec.ActiveDeadlineSeconds != nil {
		defer time.AfterFunc(seconds(*spec.ActiveDeadlineSeconds), func() {
			w.change(func() { w.expired = !w.ended })
			stop(spec.TerminationGracePeriodSeconds)
		}).Stop()
	}
	w.until(ctx, func(ctx context.Context, pod *corev1.Pod) (bool, error) {
		if pod.DeletionTimestamp != nil {
			stop(pod.DeletionGracePeriodSeconds)
		}
		return false, w.report(ctx, pod)
	})
}

// until takes a step after each change, and soon after an error, until it is done.
func (w *podWorker) until(ctx context.Context, step func(context.Context, *corev1.Pod) (done bool, err error)) {
	for ctx.Err() == nil {
		var retry <-chan time.Time
		if done, err := step(ctx, w.pod.Load()); w.node.failed(ctx, err) {
			retry = time.After(soon)
		} else if done {
			return
		}
		select {
		case <-w.changed:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

// schedule binds the pod to the node once its claims can be used. Nothing else counts, not even a node selector.
func (w *podWorker) schedule(ctx context.Context, pod *corev1.Pod) (done bool, err error) {
	if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil {
		return true, nil
	}
	if _, err := w.node.claimFolders(ctx, pod); err != nil {
		status := pod.Status.DeepCopy()
		setCondition(status, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: err.Error()})
		return false, w.setStatus(ctx, pod, status)
	}
	return false, w.node.Client.CoreV1().Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: nodeName},
	}, metav1.CreateOptions{})
}

// start sets up the pod's volumes, unless it is deleted first.
func (w *podWorker) start(ctx context.Context, pod *corev1.Pod) (done bool, err error) {
	if pod.DeletionTimestamp != nil {
		return true, nil
	}
	if err := os.MkdirAll(w.node.folder(pod.UID), 0o750); err != nil {
		return false, err
	}
	if w.volumes, err = w.node.setUpVolumes(ctx, pod); err != nil {
		return false, err
	}
	w.started = now()
	ns, unlock := w.node.lock(pod.Namespace)
	defer unlock()
	ns.runs = append(ns.runs, podRun{pod, w})
	return true, nil
}

// report writes the pod's status, and finishes its deletion once that status is final.
func (w *podWorker) report(ctx context.Context, pod *corev1.Pod) error {
	status := w.status(pod)
	if err := w.setStatus(ctx, pod, status); err != nil {
		return err
	}
	final := status.Phase == corev1.PodSucceeded || status.Phase == corev1.PodFailed
	if !final || pod.DeletionTimestamp == nil || *pod.DeletionGracePeriodSeconds == 0 && len(pod.Finalizers) > 0 {
		return nil
	}
	return w.node.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID},
	})
}

// change makes a change under the mutex, and has it reported.
func (w *podWorker) change(edit func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit()
	w.wake()
}

func (w *podWorker) wake() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w *podWorker) logFile(container string) string {
	return filepath.Join(w.node.folder(w.pod.Load().UID), container+".log")
}
