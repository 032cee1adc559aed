package core

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// MayNeedNotifying returns the ids of the operations that a listing shows otherwise than the webhook was told.
// A listing lags, so each has to be looked at by itself.
func MayNeedNotifying(notified Notified, open []Summary) (ids []string) {
	unseen := maps.Clone(notified)
	for _, operation := range open {
		if !operation.NeedsTelling() {
			continue
		}
		if delete(unseen, operation.ID); notified[operation.ID] != operation.topic() {
			ids = append(ids, operation.ID)
		}
	}
	return append(ids, slices.Sorted(maps.Keys(unseen))...)
}

// NeedsNotifying reports whether the webhook should hear how an operation stands. One that is halted may run
// for a moment to try again, so it has not recovered until it has settled or kept going for some time.
func NeedsNotifying(notified Notified, operation Summary, now time.Time, keptGoing time.Duration) bool {
	reason, wasHalted := notified[operation.ID]
	if operation.NeedsTelling() {
		return reason != operation.topic()
	}
	return wasHalted && (operation.Phase.Settled() || now.Sub(operation.Since) >= keptGoing)
}

// WebhookID is the id of the workflow that tells a task queue's webhook of halts.
func WebhookID(taskQueue string) string { return "webhook/" + taskQueue }

// Notified has the topic, by operation, that the webhook has heard of and not yet heard the end of.
type Notified map[string]Reason

// Notification is what the webhook has yet to hear.
type Notification struct {
	// Operations have come to need telling of, or need it no longer.
	Operations []Summary `json:"operations,omitempty"`
	// NotHalted are those among them of which the webhook last heard something other than a halt.
	NotHalted []string `json:"notHalted,omitempty"`
	// Forget are those whose losses were told, and are no longer listed.
	Forget []string `json:"forget,omitempty"`
	// NoWebhook is set by a worker that has none.
	NoWebhook bool `json:"noWebhook,omitempty"`
}

// Fingerprint implements core.Fingerprinted.
func (n Notification) Fingerprint() Fingerprint { return Fingerprint{Facts: Digest(n)} }

// Hear takes in news that has been delivered.
func (t Notified) Hear(notification Notification) {
	for _, operation := range notification.Operations {
		delete(t, operation.ID)
		if operation.NeedsTelling() {
			t[operation.ID] = operation.topic()
		}
	}
	for _, id := range notification.Forget {
		delete(t, id)
	}
}

// Halted reports whether the last that the webhook heard of an operation was a halt.
func (t Notified) Halted(id string) bool {
	topic, heard := t[id]
	return heard && topic != WorkLost && topic != RollingBack && topic != Paused && !strings.HasPrefix(string(topic), string(AwaitingApproval))
}

// NeedsTelling reports whether people should hear of an operation:
// it is halted, has lost work, waits for their approval, or is rolling back. So should they of a pause.
func (s Summary) NeedsTelling() bool {
	return s.Phase == Halted || s.Reason == WorkLost || s.Reason == AwaitingApproval || s.Reason == RollingBack || s.Kind == WorkflowPause && s.Reason == Paused
}

// topic is what the webhook hears only once. One approval may follow another with no poll in between.
func (s Summary) topic() Reason {
	if s.Reason == AwaitingApproval {
		return s.Reason + Reason(" "+Digest(s.Message))
	}
	return s.Reason
}
