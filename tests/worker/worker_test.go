package worker

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/starter"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
	"github.com/interlock-ops/interlock/worker"
)

// These are about a worker that cannot work, and what it then says.

func TestAWorkerWaitsForTemporal(t *testing.T) {
	r := rig.NewIdle(t)
	g := newGateway(t, rig.TemporalAddress)
	g.down.Store(true)
	port := testbed.FreePort(t)
	env := r.Env(
		"INTERLOCK_TEMPORAL_ADDRESS="+g.address, "TEMPORAL_TLS_SERVER_CA_CERT_PATH="+g.certificate, "TEMPORAL_API_KEY="+apiKey,
		"INTERLOCK_METRICS_ADDRESS=127.0.0.1:"+port,
	)
	w := rig.WorkerProcess{Process: testbed.Start(t, env, port, "interlock", "worker"), URL: "http://127.0.0.1:" + port}
	r.Eventually("the worker to say so", func() bool { return strings.Contains(w.Output(), "Cannot reach Temporal") })
	for path, want := range map[string]int{"/healthz": http.StatusOK, "/readyz": http.StatusServiceUnavailable} {
		code, _ := r.Get(w.URL + path)
		assert.Equal(t, want, code, path)
	}
	r.AwaitMetric(w, "interlock_worker_ready 0")

	g.down.Store(false)
	r.AwaitMetric(w, "interlock_worker_ready 1")
	r.Apply(0, r.Subnets(sandbox.PublicSubnet, ""))
	r.AwaitMetric(w, "temporal_workflow_completed_total{")
	assert.Zero(t, w.Stop(t))
	assert.NotRegexp(t, "without search attributes|Cannot serve a metric", w.Output())

	mistyped := rig.Execute(t, env, "", "interlock", "worker", "--namespace", "mistyped")
	assert.Contains(t, r.Expect(rig.ExitUnreachable, mistyped).Stderr, "mistyped is not found")
}

// It has a Temporal of its own, since a client without the key can list nothing in a namespace that has encrypted workflows.
func TestAnotherKeyIsRefusedAndWhatItPoisonsIsReported(t *testing.T) {
	r := rig.NewIdle(t)
	r.Terms.Commands, r.Terms.Clusters = false, []string{rig.ECSCluster}
	r.Cloud.AddCluster(rig.ECSCluster)
	r.WithMetrics()
	right, wrong := keyFile(t), keyFile(t)
	d := r.UseDev(append(r.Cloud.Env(), right, "AWS_REGION="+r.Region,
		"INTERLOCK_METRICS_ADDRESS="+r.Settings.Metrics.Address, "INTERLOCK_INTERRUPTIONS_QUEUE="+r.Cloud.QueueURL())...)
	address := "127.0.0.1:" + d.Port
	useKey := func(key string) {
		env := testbed.Env(t, "TEMPORAL_ADDRESS="+address, key)
		r.Command = func(stdin string, args ...string) rig.Result { return rig.Execute(t, env, stdin, "interlock", args...) }
	}
	dial := func(key string) client.Client {
		settings := config.TemporalSettings{Address: address, EncryptionKeyFile: pathIn(key)}
		keyed, _, err := worker.Dial(t.Context(), settings, slog.New(slog.DiscardHandler))
		require.NoError(t, err)
		t.Cleanup(keyed.Close)
		return keyed
	}

	// A task that cannot be read has to time out, and this fleet's do so sooner.
	fleet, id := r.Spot(rig.OldImage, 1).With("drain", ""), r.ID
	options := client.StartWorkflowOptions{ID: id, TaskQueue: "interlock", WorkflowTaskTimeout: 2 * time.Second}
	_, err := dial(right).ExecuteWorkflow(t.Context(), options, config.KindFleet, r.Canonical(fleet))
	require.NoError(t, err)
	useKey(right)
	r.Eventually("the fleet", func() bool { return strings.Contains(r.Try("", "status", id).Stdout, "Steady") })

	useKey(wrong)
	assert.Contains(t, r.Expect(rig.ExitInvalid, r.Try(fleet.String(), "apply", "-f", "-")).Stderr, "does not have the first key")
	r.Interlock(rig.ExitInvalid, "scale", id, "2")
	assert.NotContains(t, d.Output(), "does not give its key")

	// Temporal's own tools make no such check.
	require.NoError(t, dial(wrong).SignalWorkflow(t.Context(), id, "", core.SignalScale, core.Control{Capacity: new(2)}))
	useKey(right)
	r.AwaitListedAs(id, core.Halted, core.WorkflowStuck)
	assert.Contains(t, r.Status().Next, "add that key to the end of every worker's key file")
	assert.Contains(t, r.Interlock(rig.ExitHalted, "wait", id).Stderr, "WorkflowStuck")
	assert.Equal(t, []string{id}, r.FailedChecks())
	r.AwaitSample(`interlock_halts{kind="Fleet",reason="WorkflowStuck"} 1`)
	assert.Regexp(t, "WorkflowID="+id+" .*does not give its key", d.Output())

	// Not even the cordon of its own instance waits for it.
	warned := r.Cloud.Instances(r.Cloud.Fleets()[0].ID)[0].ID
	r.Host(warned)
	r.Warn(2*time.Minute, warned)
	r.AwaitDraining(warned)

	d.Kill()
	var both []byte
	for _, key := range []string{right, wrong} {
		text, err := os.ReadFile(pathIn(key))
		require.NoError(t, err)
		both = fmt.Appendf(both, "%s\n", text)
	}
	require.NoError(t, os.WriteFile(pathIn(right), both, 0o600))
	d.Start(r)
	r.Eventually("the signal that was kept", func() bool { return strings.Contains(r.Try("", "history", id).Stdout, "to 2") })
}

func pathIn(setting string) string {
	_, path, _ := strings.Cut(setting, "=")
	return path
}

func TestLargeSignalsLeaveAWorkflowRunning(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 1))
	large := strings.Repeat("x", 900_000)
	for i, signal := range [][2]string{
		{"retry", `{"requestId": "r%d", "%s": 1}`},
		{"apply", `{"requestId": "r%d", "name": "render", "%s": 1}`},
		{"retry", `{"requestId": "r%d%s"}`},
		{"scale", `{"requestId": "r%d", "capacity": 1, "by": "%s"}`},
		{"scale", `{"requestId": "r%d", "capacity": 1, "reason": "%s"}`},
	} {
		sendSignal(r, r.ID, signal[0], fmt.Sprintf(signal[1], i, large))
	}
	r.Control(0, "scale", "2")
	r.Only(rig.OldImage, 2)

	assert.Len(t, r.Status().Requests, 7)
	assert.Less(t, len(r.Interlock(0, "status", r.ID, "-o", "json").Stdout), 20_000)
	history := r.History()
	assert.Equal(t, 3, strings.Count(history, "refused"))
	assert.Less(t, len(history), 20_000)
}

func TestLargeSpecsThatArriveTogetherAreAllRead(t *testing.T) {
	r := rig.New(t)
	r.Serving(r.Spot(rig.OldImage, 1))
	request := fmt.Sprintf("LaunchSpecifications: [{ImageId: %s, InstanceType: c5.large}], Context: %s", rig.OldImage, strings.Repeat("x", 900_000))
	another := r.Canonical(r.SpotOf(request, 1).With("name", "another"))
	r.StopWorker()
	for range 5 {
		sendSignal(r, r.ID, "apply", string(another))
	}
	r.StartWorker()
	r.Control(0, "scale", "2")
	assert.Equal(t, 5, strings.Count(r.History(), "apply refused: the spec is for"))
}

// interrupting is a client whose user presses Ctrl-C while a spec is on its way.
type interrupting struct {
	client.Client
	left      atomic.Int32
	interrupt func()
}

func (c *interrupting) SignalWithStartWorkflow(
	ctx context.Context, id, signal string, payload any, options client.StartWorkflowOptions, workflow any, args ...any,
) (client.WorkflowRun, error) {
	if c.left.Add(-1) <= 0 {
		c.interrupt()
	}
	return c.Client.SignalWithStartWorkflow(ctx, id, signal, payload, options, workflow, args...)
}

func TestAnInterruptedApplySaysWhichSpecsItApplied(t *testing.T) {
	r := rig.New(t)
	var specs, ids []string
	for i := range 40 {
		name := fmt.Sprint("network-", i)
		specs = append(specs, r.Subnets(sandbox.PublicSubnet, "").With("name", name).String())
		ids = append(ids, "ready/"+r.Region+"/"+name)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	through := &interrupting{Client: rig.Temporal, interrupt: interrupt}
	through.left.Store(3)
	var output strings.Builder
	exit := starter.Run(ctx, starter.Options{
		Args: []string{"apply", "-f", "-"}, Stdin: strings.NewReader(strings.Join(specs, "\n---\n")), Stdout: &output, Stderr: &output,
		Attach: &starter.Local{Client: through, Temporal: r.Settings.Temporal},
	})
	require.Equal(t, rig.ExitFailed, exit, output.String())

	applied, left := rig.Captured(`(\S+) was applied`, output.String()), rig.Captured(`(\S+) was not applied`, output.String())
	require.NotEmpty(t, applied)
	assert.ElementsMatch(t, ids, slices.Concat(applied, left))
	assert.Contains(t, output.String(), fmt.Sprintf("interrupted after %d of 40 specs", len(applied)))
	for _, id := range ids {
		_, err := rig.Temporal.DescribeWorkflowExecution(t.Context(), id, "")
		assert.Equal(t, slices.Contains(applied, id), err == nil, id)
	}
}

func TestDevNamesAFullDisk(t *testing.T) {
	const full = "/dev/full"
	if _, err := os.Stat(full); err != nil {
		t.Skip("only Linux has a device that is always full")
	}
	r := rig.NewIdle(t)
	d := r.UseDev(r.Cloud.Env()...)
	named, ready := "the disk that holds "+d.Dir+" is full", r.Subnets(sandbox.PublicSubnet, "")

	// This is the file by which dev finds out.
	probe := filepath.Join(d.Dir, "temporal.db.probe")
	fill := func() {
		require.NoError(t, os.Symlink(full, probe+".new"))
		require.NoError(t, os.Rename(probe+".new", probe))
	}
	// Any sooner, it would refuse to start.
	r.Eventually("dev to be ready", func() bool { return strings.Contains(d.Output(), "Ready.") })
	fill()
	r.Eventually("the disk to be named", func() bool { return strings.Contains(r.Try("", "status", "--leaks=false").Stderr, named) })
	assert.Contains(t, r.Expect(rig.ExitUnreachable, r.Try(ready.String(), "apply", "-f", "-")).Stderr, named)

	require.NoError(t, os.Remove(probe))
	r.Eventually("dev to go on", func() bool { return r.Try(ready.String(), "apply", "-f", "-", "--wait").Exit == 0 })

	d.Kill()
	fill()
	assert.Contains(t, r.Interlock(rig.ExitInvalid, "dev", "--data-dir", d.Dir, "--port", "0", "--ui-port", "0").Stderr, named)
}
