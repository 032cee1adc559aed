package client

import (
	"context"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
)

// AuditQuery chooses entries of the audit log. The zero value chooses all that Temporal still has.
type AuditQuery struct {
	// Since and Until bound the period. Either may be zero.
	Since, Until time.Time
	// Resource, if set, must be named by an entry: an operation, an instance, a node, a pod, a task or a fleet.
	Resource string
	// Destroyed keeps to what was destroyed or lost.
	Destroyed bool
}

func (q AuditQuery) matches(entry AuditEntry) bool {
	switch {
	case !q.Until.IsZero() && entry.At.After(q.Until):
		return false
	case q.Destroyed && entry.Type != EventDestroyed && entry.Reason != core.WorkLost:
		return false
	}
	return q.Resource == "" || entry.Concerns(q.Resource)
}

// Audit returns what Interlock has changed, and who asked for it, oldest first. It needs no worker.
func (c *Client) Audit(ctx context.Context, query AuditQuery) ([]AuditEntry, error) {
	entries, err := c.temporal.Audit(ctx, query.Since, query.matches)
	return entries, c.temporal.Explain(ctx, err)
}
