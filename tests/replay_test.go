package tests

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/workflows"
)

var record = flag.String("record", "", "store the histories that the tests replay in testdata/histories/`NAME`")

// replay runs today's code against a history, and returns the workflow's type.
func replay(t *testing.T, events *history.History) string {
	t.Helper()
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{
		Interceptors: []interceptor.WorkerInterceptor{workflows.Interceptor()}, DisableDeadlockDetection: true,
	})
	require.NoError(t, err)
	workflows.Register(replayer, workflows.Options{})
	started := events.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
	require.NoError(t, replayer.ReplayWorkflowHistoryWithOptions(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), events,
		worker.ReplayWorkflowHistoryOptions{OriginalExecution: workflow.Execution{ID: started.GetWorkflowId(), RunID: started.GetOriginalExecutionRunId()}}))
	return started.GetWorkflowType().GetName()
}

// TestStoredHistoriesReplay shows that an upgrade strands no running workflow.
// If it fails, guard the change with workflow.GetVersion. Never record over a release's histories.
func TestStoredHistoriesReplay(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/histories/*/*.json.gz")
	require.NoError(t, err)
	replayed := map[string]int{}
	for _, file := range files {
		t.Run(strings.TrimPrefix(file, "testdata/histories/"), func(t *testing.T) {
			packed, err := os.ReadFile(file)
			require.NoError(t, err)
			text, err := gzip.NewReader(bytes.NewReader(packed))
			require.NoError(t, err)
			events, err := client.HistoryFromJSON(text, client.HistoryJSONOptions{})
			require.NoError(t, err)
			replayed[replay(t, events)]++
		})
	}
	for _, workflowType := range append(config.Kinds(), model.WorkflowDrainShard, model.WorkflowBudget, model.WorkflowUnreadable, model.WorkflowWebhook) {
		assert.Positive(t, replayed[workflowType], "histories of %s", workflowType)
	}
}

// TestRecordHistories plays through every verb, halt and control, and replays what that left.
func TestRecordHistories(t *testing.T) {
	t.Parallel()
	for name, play := range map[string]func(*rig){
		"spot-fleet": journeys["SpotFleet"],
		"ec2-fleet":  journeys["EC2Fleet"],
		"farm":       journeys["Farm"],
		"trouble":    playTrouble,
		"drain":      journeys["Drain"],
		"hook":       journeys["Hook"],
		"migration":  playMigrations,
		"deploy":     playDeploys,
		"notices":    playNotices,
		"ready": func(r *rig) {
			r.start("other-"+r.region, "Ready", r.canonical(r.subnets(sandbox.PrivateSubnet, "{timeout: 300ms}")))
			r.run(exitHalted, "wait", "other-"+r.region)
			r.control(exitHalted, "retry")
			r.control(0, "override", "--proof", "Egress", "--reason", "there is a proxy")
			r.apply(exitHalted, r.subnets(sandbox.PrivateSubnet, "{timeout: 300ms}"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			play(r)
			r.replayHistories(name)
		})
	}
}

// replayHistories also stores them, if the flag says so.
func (r *rig) replayHistories(name string) {
	r.stopWorker()
	for i, events := range r.histories() {
		workflowType := replay(r.T, events)
		if *record != "" {
			store(r.T, filepath.Join("testdata/histories", *record, fmt.Sprintf("%s-%02d-%s.json.gz", name, i, workflowType)), events)
		}
	}
}

func playTrouble(r *rig) {
	r.cloud.Inject(sandbox.Fault{Action: "RequestSpotFleet", Mode: sandbox.FailAfter, Times: 1})
	lost := r.serving(r.spot(oldImage, 2)).ID
	r.cloud.CancelFleet(lost, true)
	r.relaunched(lost)
	r.cloud.SetImage(newImage, sandbox.Image{Limited: true, Limit: 1})
	r.apply(exitHalted, r.spot(newImage, 2).with("ready", "{timeout: 1s}"))
	r.failCommands()
	r.apply(exitHalted, r.spot(oldImage, 0))
	r.control(exitHalted, "retry")
	commands := r.cloud.Commands()
	r.terms.Waived = []string{commands[len(commands)-1].InstanceID}
	r.control(exitHalted, "override", "--proof", "Drained", "--reason", "it runs nothing")
	r.control(exitFailed, "abort")
	r.apply(exitHalted, r.spot(oldImage, 0))
}

func playNotices(r *rig) {
	r.settings.Drain.Timeout = config.Duration(time.Second)
	lost, later := r.listening().managed(sandbox.Instance{}), r.managed(sandbox.Instance{})
	r.host(lost, sandbox.Task{})
	r.cloud.Enqueue("not JSON", sandbox.Maintenance(r.region, "reboot", "upcoming", time.Now(), time.Now().AddDate(0, 0, 14), time.Time{}, later))
	r.warn(2*time.Minute, lost)
	r.awaitDrain(later, model.Waiting, model.Scheduled)
	r.awaitDrain(lost, model.Halted, model.TasksRemain)
	r.control(exitHalted, "retry")
	r.interruptInPlainSight(lost)
	r.await(model.Failed, model.WorkLost)
}

// histories returns every run on the rig's task queue.
func (r *rig) histories() (all []*history.History) {
	var runs *workflowservice.ListWorkflowExecutionsResponse
	r.eventually("Temporal to list the runs", func() bool {
		earlier := len(runs.GetExecutions())
		var err error
		runs, err = temporal.ListWorkflow(r.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: "TaskQueue = '" + r.settings.Temporal.TaskQueue + "'"})
		require.NoError(r, err)
		return earlier > 0 && len(runs.GetExecutions()) == earlier
	})
	for _, run := range runs.GetExecutions() {
		events := &history.History{}
		for pages := temporal.GetWorkflowHistory(r.Context(), run.GetExecution().GetWorkflowId(), run.GetExecution().GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); pages.HasNext(); {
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

func store(t *testing.T, path string, events *history.History) {
	t.Helper()
	text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(events)
	require.NoError(t, err)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(text)
	require.NoError(t, errors.Join(err, packer.Close(), os.MkdirAll(filepath.Dir(path), 0o755)))
	require.NoError(t, os.WriteFile(path, packed.Bytes(), 0o644))
}
