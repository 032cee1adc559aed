// Package replay holds the histories and payloads of running workflows, and runs today's code against them.
// It needs no server.
package replay

import (
	"bytes"
	"compress/gzip"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/workflows"
)

// Run runs today's code against a history, and returns the workflow's type.
func Run(t *testing.T, events *history.History) string {
	t.Helper()
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{
		Interceptors: []interceptor.WorkerInterceptor{workflows.Interceptor()}, DisableDeadlockDetection: true,
	})
	require.NoError(t, err)
	started := events.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
	// A rig's task queue is named after its worker's region.
	workflows.Register(replayer, workflows.Options{Region: started.GetTaskQueue().GetName()})
	require.NoError(t, replayer.ReplayWorkflowHistoryWithOptions(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), events,
		worker.ReplayWorkflowHistoryOptions{OriginalExecution: workflow.Execution{ID: started.GetWorkflowId(), RunID: started.GetOriginalExecutionRunId()}}))
	return started.GetWorkflowType().GetName()
}

// Store refuses to replace a history, which stands for workflows that users are running.
func Store(t *testing.T, release, name string, events *history.History) {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(here), "testdata", "histories", release, name+".json.gz")
	text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(events)
	require.NoError(t, err)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(text)
	require.NoError(t, errors.Join(err, packer.Close(), os.MkdirAll(filepath.Dir(path), 0o755)))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	require.NoError(t, err, "a stored history is never replaced; record under a new name")
	_, err = packed.WriteTo(file)
	require.NoError(t, errors.Join(err, file.Close()))
}
