package model

// WebhookID is the id of the workflow that tells a task queue's webhook of halts.
func WebhookID(taskQueue string) string { return "webhook/" + taskQueue }

// Told has the reason of each halt, by operation, that the webhook has heard of and not yet heard the end of.
type Told map[string]Reason

// News is what the webhook has yet to hear.
type News struct {
	// Operations have halted, or are halted no longer.
	Operations []Summary `json:"operations,omitempty"`
	// NoWebhook is set by a worker that has none.
	NoWebhook bool `json:"noWebhook,omitempty"`
}

// Fingerprint implements Sighted.
func (n News) Fingerprint() Fingerprint { return Fingerprint{Facts: Digest(n)} }

// Hear takes in news that has been delivered.
func (t Told) Hear(news News) {
	for _, operation := range news.Operations {
		if delete(t, operation.ID); operation.Phase == Halted {
			t[operation.ID] = operation.Reason
		}
	}
}
