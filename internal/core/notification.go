package core

import (
	"maps"
	"slices"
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
		if delete(unseen, operation.ID); notified[operation.ID] != operation.Reason {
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
		return reason != operation.Reason
	}
	return wasHalted && (operation.Phase.Settled() || now.Sub(operation.Since) >= keptGoing)
}

// WebhookID is the id of the workflow that tells a task queue's webhook of halts.
func WebhookID(taskQueue string) string { return "webhook/" + taskQueue }

// Notified has the reason of each halt or loss, by operation, that the webhook has heard of and not yet heard the end of.
type Notified map[string]Reason

// Notification is what the webhook has yet to hear.
type Notification struct {
	// Operations have halted, have lost work, or are halted no longer.
	Operations []Summary `json:"operations,omitempty"`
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
			t[operation.ID] = operation.Reason
		}
	}
	for _, id := range notification.Forget {
		delete(t, id)
	}
}

// NeedsTelling reports whether people should hear of an operation: it is halted, or it has lost work.
func (s Summary) NeedsTelling() bool { return s.Phase == Halted || s.Reason == WorkLost }
