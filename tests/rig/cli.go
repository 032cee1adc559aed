package rig

import (
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// Suggested returns the one command in a text that begins with a verb.
func (r *Rig) Suggested(text, verb string) string {
	r.Helper()
	commands := Captured("`(interlock "+verb+"(?: [^`]+)?)`", text)
	require.Len(r, commands, 1, text)
	return commands[0]
}

// FailedChecks runs doctor, which must fail, and returns the names of what did.
func (r *Rig) FailedChecks() (names []string) {
	r.Helper()
	for _, check := range Decode[[]core.Check](r, r.Interlock(ExitFailed, "doctor", "-o", "json").Stdout) {
		if check.Result == core.CheckFailed {
			names = append(names, check.Name)
		}
	}
	return names
}

// Shell runs a command as it was printed, and requires it to succeed.
func (r *Rig) Shell(command string) {
	r.Helper()
	r.Expect(0, r.Paste(command))
}

// Paste runs a command that Interlock has suggested, in a shell, as a user would.
func (r *Rig) Paste(command string) Result {
	r.Helper()
	require.NotEmpty(r, command)
	env := testbed.Env(r.T, "INTERLOCK_TEMPORAL_ADDRESS="+TemporalAddress, "INTERLOCK_TEMPORAL_TASK_QUEUE="+r.Settings.Temporal.TaskQueue)
	return Execute(r.T, env, "", "sh", "-c", command)
}

// These drive the workflows as Temporal's own tools do.

// Canonical returns a spec as the JSON that a workflow takes.
func (r *Rig) Canonical(s Spec) json.RawMessage {
	r.Helper()
	parsed, err := config.Parse([]byte(s.String()), "", "")
	require.NoError(r, err)
	text, err := json.Marshal(parsed)
	require.NoError(r, err)
	return text
}

// Start starts a workflow as Temporal's own tools would, under any id.
func (r *Rig) Start(id, kind string, input json.RawMessage) client.WorkflowRun {
	r.Helper()
	run, err := Temporal.ExecuteWorkflow(r.Context(), client.StartWorkflowOptions{ID: id, TaskQueue: r.Settings.Temporal.TaskQueue}, kind, input)
	require.NoError(r, err)
	return run
}

// ResetPoint is a request to take a workflow back to the chosen one of the decisions that its latest run has made so far.
func (r *Rig) ResetPoint(id string, choose func(decisions []int64) int64) (*workflowservice.ResetWorkflowExecutionRequest, error) {
	described, err := Temporal.DescribeWorkflowExecution(r.Context(), id, "")
	if err != nil {
		return nil, err
	}
	run := described.GetWorkflowExecutionInfo().GetExecution()
	var decisions []int64
	for events := Temporal.GetWorkflowHistory(r.Context(), id, run.GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		if err != nil {
			return nil, err
		}
		if event.GetEventType() == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			decisions = append(decisions, event.GetEventId())
		}
	}
	if len(decisions) == 0 {
		return nil, errors.New("it has decided nothing yet")
	}
	return &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: r.Settings.Temporal.Namespace, WorkflowExecution: run, Reason: "by a test", WorkflowTaskFinishEventId: choose(decisions),
	}, nil
}

// Reset takes a workflow back to such a point at once.
func (r *Rig) Reset(id string, choose func(decisions []int64) int64) (to int64, err error) {
	point, err := r.ResetPoint(id, choose)
	if err == nil {
		_, err = Temporal.ResetWorkflowExecution(r.Context(), point)
	}
	return point.GetWorkflowTaskFinishEventId(), err
}

// Shipped returns the text of a file of the project.
func Shipped(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(testbed.Shipped(path))
	require.NoError(t, err)
	return string(text)
}

// Captured returns the first group of each match.
func Captured(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
