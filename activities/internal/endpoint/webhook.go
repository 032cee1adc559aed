package endpoint

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/internal/core"
)

// Webhook takes JSON as Slack's incoming webhooks do.
type Webhook struct {
	URL string
	// PagerDutyKey, if set, has it take PagerDuty's events instead.
	PagerDutyKey string
	Origin       core.Origin
	// UI and Namespace make the links. Without UI there are none.
	UI, Namespace string
}

// message has text for people, and the same as data for a receiver that is a program.
type message struct {
	Text       string   `json:"text"`
	Operations []linked `json:"operations"`
	core.Origin
}

type linked struct {
	core.Summary
	URL string `json:"url,omitempty"`
}

// Post delivers a notification. Its error is a *core.Problem.
func (w Webhook) Post(ctx context.Context, notification core.Notification) error {
	if w.PagerDutyKey != "" {
		return w.page(ctx, notification)
	}
	return post(ctx, w.URL, w.compose(notification))
}

func post[T message | pagerDutyEvent](ctx context.Context, address string, content T) error {
	body, err := json.Marshal(content)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return undelivered("webhook.url is no URL")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return undelivered(silence(err))
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return undelivered(fmt.Sprint("it answers with the status ", response.StatusCode))
	}
	return nil
}

func undelivered(why string) error {
	return core.Pendingf(core.WebhookUnavailable, "the webhook did not get the message: %s", why).Err()
}

func (w Webhook) compose(notification core.Notification) (m message) {
	const shown = 10
	operations := notification.Operations
	var lines []string
	for i, operation := range operations {
		one := linked{Summary: operation, URL: w.link(operation)}
		if m.Operations = append(m.Operations, one); i < shown {
			lines = append(lines, one.line(!slices.Contains(notification.NotHalted, operation.ID)))
		}
	}
	if more := len(operations) - shown; more > 0 {
		lines = append(lines, fmt.Sprintf("…and %d more. See `interlock status`.", more))
	}
	m.Text = strings.Join(append(lines, "From the "+inert.Replace(core.OneLine(w.Origin.String()))), "\n")
	m.Origin = w.Origin
	return m
}

// link returns the address of an operation's page, or "". The id of a pause need not be that of a workflow.
func (w Webhook) link(operation core.Summary) string {
	if w.UI == "" || operation.Kind == core.WorkflowPause {
		return ""
	}
	return strings.TrimSuffix(w.UI, "/") + "/namespaces/" + url.PathEscape(w.Namespace) + "/workflows/" + url.PathEscape(operation.ID)
}

// inert keeps text from outside from mentioning anyone, making a link, or ending its code span.
var inert = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'")

func (l linked) line(wasHalted bool) string {
	name := inert.Replace(core.OneLine(l.ID))
	if l.URL != "" {
		name = "<" + inert.Replace(l.URL) + "|" + name + ">"
	}
	state := strings.TrimSpace(fmt.Sprint(l.Phase, " ", l.Reason))
	switch {
	case l.Reason == core.WorkLost:
		state = "*Lost work* (" + string(l.Reason) + ")"
	case l.Phase == core.Halted:
		state = fmt.Sprintf("*Halted* (%s)", l.Reason)
	case l.Kind == core.WorkflowPause:
		state = "*" + string(l.Reason) + "*"
	case l.Phase == core.Failed, l.Phase == core.Aborted:
		state = "*Ended* (" + state + ")"
	case l.Reason == core.AwaitingApproval:
		state = "*Needs approval*"
	case l.Reason == core.RollingBack:
		state = "*Rolling back*"
	case wasHalted:
		state = "*Recovered* (" + state + ")"
	case l.Phase == core.Succeeded:
		state = "*Ended* (" + state + ")"
	default:
		state = "*Goes on* (" + state + ")"
	}
	return fmt.Sprintf("%s %s: `%s`", state, name, inert.Replace(core.OneLine(l.Message)))
}
