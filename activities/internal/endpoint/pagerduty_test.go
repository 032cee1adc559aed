package endpoint

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
)

func TestPagerDutyIsPagedForHaltsAndLossesOnly(t *testing.T) {
	type event struct {
		Key     string `json:"routing_key"`
		Action  string `json:"event_action"`
		Dedup   string `json:"dedup_key"`
		Payload struct{ Summary, Source, Severity string }
	}
	var events []event
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var got event
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&got))
		events = append(events, got)
		w.WriteHeader(http.StatusAccepted)
	}))
	defer server.Close()
	hook := Webhook{URL: server.URL, PagerDutyKey: "key", Origin: core.Origin{Installation: "farm"}}

	require.NoError(t, hook.Post(t.Context(), core.Notification{NotHalted: []string{"lost", "asking"}, Operations: []core.Summary{
		{ID: "halted", Phase: core.Halted, Reason: core.AccessDenied, Message: strings.Repeat("é", 2000)},
		{ID: "lost", Phase: core.Failed, Reason: core.WorkLost},
		{ID: "asking", Phase: core.Waiting, Reason: core.AwaitingApproval},
	}}))
	hook.Origin.Account = "111122223333"
	require.NoError(t, hook.Post(t.Context(), core.Notification{Operations: []core.Summary{{ID: "halted", Phase: core.Steady}}}))

	require.Len(t, events, 3)
	halt, loss, recovery := events[0], events[1], events[2]
	assert.Equal(t, []string{"trigger", "trigger", "resolve"}, []string{halt.Action, loss.Action, recovery.Action})
	assert.Equal(t, []string{"key", "installation farm", "error"}, []string{halt.Key, halt.Payload.Source, halt.Payload.Severity})
	assert.Regexp(t, "^halted AccessDenied: é", halt.Payload.Summary)
	assert.LessOrEqual(t, len(halt.Payload.Summary), 1024, "PagerDuty's limit")
	assert.Equal(t, halt.Dedup, recovery.Dedup)
	assert.NotEqual(t, halt.Dedup, loss.Dedup)
}
