package kube

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/scaledown"
)

const (
	eventsAtOnce = 4
	eventBacklog = 10_000
)

// RecordEvent emits an Event about a node. It returns at once, and the Event may be lost.
func (c *Cluster) RecordEvent(node, reason, message string) {
	// `kubectl describe node` looks for Events whose UID is the node's name, as the kubelet's is.
	c.emit(corev1.ObjectReference{Kind: "Node", Name: node, UID: types.UID(node)}, corev1.EventTypeNormal, reason, message)
}

func (c *Cluster) emit(about corev1.ObjectReference, eventType, reason, message string) {
	about.APIVersion = "v1"
	select {
	case c.events <- newEvent(about, eventType, reason, message):
	default:
	}
}

// RecordSetEvent emits an Event about a StatefulSet, and waits for that, so that a set's Events are in order.
func (c *Cluster) RecordSetEvent(ctx context.Context, told scaledown.SetEvent) error {
	const limit, maxMessage = 3 * time.Second, 1000
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	about := corev1.ObjectReference{APIVersion: "apps/v1", Kind: "StatefulSet", Namespace: told.Namespace, Name: told.Name, UID: types.UID(told.UID)}
	event := newEvent(about, corev1.EventTypeNormal, told.Reason, core.Clip(told.Message, maxMessage))
	if told.Warning {
		event.Type = corev1.EventTypeWarning
	}
	_, err := c.client.CoreV1().Events(told.Namespace).Create(ctx, event, metav1.CreateOptions{})
	return problem("emit an Event", err)
}

func newEvent(about corev1.ObjectReference, eventType, reason, message string) *corev1.Event {
	now := metav1.Now()
	return &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: about.Name + ".", Namespace: cmp.Or(about.Namespace, metav1.NamespaceDefault)},
		InvolvedObject: about, Type: eventType, Reason: reason, Message: message,
		Source: corev1.EventSource{Component: fieldManager}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
}

// emitAll gives way to cordons and evictions, which client-go's own recorder could not.
func (c *Cluster) emitAll(ctx context.Context) {
	for {
		select {
		case event := <-c.events:
			c.write(ctx, event)
		case <-ctx.Done():
			return
		}
	}
}

func (c *Cluster) write(ctx context.Context, event *corev1.Event) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for c.Yield(ctx, event.FirstTimestamp.Time) == nil && c.Backlog() > 0 {
		_ = poll.Sleep(ctx, hush) // The loop's condition sees the context end.
	}
	// An Event only informs, and the drain's own status has all that it says.
	_, _ = c.client.CoreV1().Events(event.Namespace).Create(ctx, event, metav1.CreateOptions{})
}
