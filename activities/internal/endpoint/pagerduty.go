package endpoint

import (
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
)

// pagerDutyEvent is a request to version 2 of PagerDuty's Events API.
type pagerDutyEvent struct {
	RoutingKey string          `json:"routing_key"`
	Action     string          `json:"event_action"`
	DedupKey   string          `json:"dedup_key"`
	Payload    *pagerDutyAlert `json:"payload,omitempty"`
	Links      []pagerDutyLink `json:"links,omitempty"`
}

type pagerDutyAlert struct {
	Summary   string    `json:"summary"`
	Source    string    `json:"source"`
	Severity  string    `json:"severity"`
	Timestamp time.Time `json:"timestamp,omitzero"`
	Component string    `json:"component"`
	Class     string    `json:"class"`
	Details   struct {
		core.Summary
		core.Origin
	} `json:"custom_details"`
}

type pagerDutyLink struct {
	URL  string `json:"href"`
	Text string `json:"text"`
}

// page opens an alert for each halt and each loss, and resolves that of a halt which has ended.
// Nothing else is worth waking anybody for. PagerDuty takes one event in a request, and ignores a repeat.
func (w Webhook) page(ctx context.Context, notification core.Notification) error {
	for _, operation := range notification.Operations {
		event := pagerDutyEvent{RoutingKey: w.PagerDutyKey, Action: "trigger", DedupKey: w.alertKey(operation)}
		switch {
		case operation.Phase == core.Halted || operation.Reason == core.WorkLost:
			event.Payload = w.alert(operation)
			if link := w.link(operation); link != "" {
				event.Links = []pagerDutyLink{{URL: link, Text: "Temporal's Web UI"}}
			}
		case slices.Contains(notification.NotHalted, operation.ID):
			continue
		default:
			event.Action = "resolve"
		}
		if err := post(ctx, w.URL, event); err != nil {
			return err
		}
	}
	return nil
}

// alertKey is within PagerDuty's 255 characters, whatever the id. It leaves out the parts of the origin that a worker may learn later.
func (w Webhook) alertKey(operation core.Summary) string {
	return "interlock-" + core.Digest([]string{w.Origin.Installation, w.Namespace, operation.ID})
}

func (w Webhook) alert(operation core.Summary) *pagerDutyAlert {
	const longestSummary = 1000
	alert := &pagerDutyAlert{
		Summary: core.Clip(core.OneLine(operation.ID+" "+string(operation.Reason)+": "+operation.Message), longestSummary),
		Source:  w.Origin.String(), Severity: "error", Timestamp: operation.Since, Component: operation.ID, Class: string(operation.Reason),
	}
	alert.Details.Summary, alert.Details.Origin = operation, w.Origin
	return alert
}
