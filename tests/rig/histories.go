package rig

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/tests/replay"
)

var record = flag.String("record", "", "store the histories that the tests replay in tests/replay/testdata/histories/`NAME`")

// OnlyToRecord skips a test unless -record is given.
func OnlyToRecord(t *testing.T) {
	t.Helper()
	if *record == "" {
		t.Skip("it runs only with -record")
	}
}

// ReplayHistories also stores them, if the flag says so.
func (r *Rig) ReplayHistories(name string) {
	r.StopWorker()
	for i, events := range r.Histories() {
		workflowType := replay.Run(r.T, events)
		if *record != "" {
			replay.Store(r.T, *record, fmt.Sprintf("%s-%02d-%s", name, i, workflowType), events)
		}
	}
}

// Histories returns every run on the rig's task queues.
func (r *Rig) Histories() (all []*history.History) {
	query := fmt.Sprintf("TaskQueue IN ('%s', '%[1]s%s')", r.Settings.Temporal.TaskQueue, core.DrainQueueSuffix)
	var runs *workflowservice.ListWorkflowExecutionsResponse
	r.Eventually("Temporal to list the runs", func() bool {
		earlier := len(runs.GetExecutions())
		var err error
		runs, err = r.temporal.ListWorkflow(r.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: query})
		require.NoError(r, err)
		return earlier > 0 && len(runs.GetExecutions()) == earlier
	})
	for _, run := range runs.GetExecutions() {
		events := &history.History{}
		for pages := r.temporal.GetWorkflowHistory(r.Context(), run.GetExecution().GetWorkflowId(), run.GetExecution().GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); pages.HasNext(); {
			event, err := pages.Next()
			require.NoError(r, err)
			events.Events = append(events.Events, event)
		}
		// A run that no worker has taken has nothing to replay.
		if slices.ContainsFunc(events.GetEvents(), func(e *history.HistoryEvent) bool {
			return e.GetEventType() == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED
		}) {
			all = append(all, events)
		}
	}
	return all
}
