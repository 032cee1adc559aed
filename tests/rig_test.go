package tests

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/starter"
	"github.com/interlock-ops/interlock/tests/guarantees"
	"github.com/interlock-ops/interlock/tests/testbed"
	"github.com/interlock-ops/interlock/worker"
)

const (
	// patience ends a test that hangs. Nothing is expected to take a fraction of it.
	patience = 3 * time.Minute
	// window is the consistency window, well above the sandbox's lag.
	window = time.Second

	exitFailed, exitInvalid, exitHalted, exitGoesOn, exitUnreachable = 1, 2, 3, 4, 5
)

var rigs atomic.Int32

// rig is one test's installation: a worker, and an awkward cloud whose record is
// held against the guarantees when the test ends.
type rig struct {
	*testing.T
	cloud      *sandbox.Cloud
	terms      guarantees.Terms
	settings   config.Settings
	region, id string
	stopWorker func()
	ownPolicy  bool
	// kubernetes is nil unless a test gives the worker a cluster.
	kubernetes *rest.Config
	// command, if set, runs the command line in place of this process.
	command func(stdin string, args ...string) result
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := newIdleRig(t)
	r.startWorker()
	return r
}

// newIdleRig has no worker yet.
func newIdleRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	n := rigs.Add(1)
	r := &rig{T: t, terms: guarantees.Terms{Commands: true, Budget: 1}, settings: config.DefaultSettings(), stopWorker: func() {}}
	r.region = fmt.Sprintf("us-test%c%c-%d", 'a'+n/100/26, 'a'+n/100%26, n%100)
	r.id = "fleet/" + r.region + "/render"
	r.settings.Temporal = config.TemporalSettings{Address: temporalAddress, Namespace: "default", TaskQueue: r.region}
	r.settings.AWS = config.AWSSettings{RateShare: 100, ConsistencyWindow: window}
	r.settings.Poll = config.PollSettings{Active: 100 * time.Millisecond, Idle: 150 * time.Millisecond, Config: 300 * time.Millisecond, Sweep: time.Hour}

	var err error
	r.cloud, err = sandbox.Start(t.Context(), sandbox.Options{
		Seed: uint64(crc32.ChecksumIEEE([]byte(t.Name()))), PageSize: 2, Policy: testbed.Policy(t),
		ReadLag: 60 * time.Millisecond, FleetTime: 50 * time.Millisecond, BootTime: 50 * time.Millisecond, CommandTime: 50 * time.Millisecond,
	})
	require.NoError(t, err)
	t.Cleanup(func() {
		if r.command == nil && (t.Failed() || len(guarantees.Check(r.cloud.Record(), r.terms)) > 0) {
			r.explain()
		}
		r.stopWorker()
		r.cloud.Close()
		r.checkGuarantees()
		r.checkPermissions()
	})
	return r
}

func (r *rig) checkGuarantees() {
	r.Helper()
	assert.Empty(r, guarantees.Check(r.cloud.Record(), r.terms), "violations")
}

// explain logs both sides of a failure: what the cloud saw, and what Interlock says that it did.
func (r *rig) explain() {
	operations := []string{r.id}
	for _, change := range r.cloud.Record().Changes {
		id, state := guarantees.Subject(change), ""
		switch {
		case change.Instance != nil:
			state = change.Instance.State + " " + change.Instance.FleetID
		case change.Fleet != nil:
			id, state = change.Fleet.ID, fmt.Sprint(change.Fleet.State, change.Fleet.Target)
		case change.By == "":
			continue
		}
		r.Log(change.At.Format("15:04:05.000"), cmp.Or(change.By, "AWS"), id, state, change.Caller)
		if drain := "drain/" + r.region + "/" + id; strings.HasPrefix(change.Caller, "drains/") && !slices.Contains(operations, drain) {
			operations = append(operations, drain)
		}
	}
	for _, id := range operations {
		r.Log(r.try("", "status", id).stdout, r.try("", "history", id).stdout)
	}
}

// withPolicy is for a test whose calls are not those of a worker with the shipped policy. Nil allows all.
func (r *rig) withPolicy(actions []string) {
	r.ownPolicy = true
	r.cloud.Tune(func(o *sandbox.Options) { o.Policy = actions })
}

// checkPermissions fails even if the worker made light of being denied.
func (r *rig) checkPermissions() {
	r.Helper()
	needed := map[string]bool{}
	for _, call := range r.cloud.Record().Calls {
		for _, action := range call.Needs {
			needed[action] = true
		}
	}
	if actions := slices.Collect(maps.Keys(needed)); !r.ownPolicy {
		assert.Subset(r, testbed.Policy(r), actions, "the shipped IAM policy lacks an action")
		testbed.Permissions.Use(actions...)
	}
}

func (r *rig) startWorker() {
	account := r.cloud.Config()
	account.Region = r.region
	stop, err := worker.Start(r.Context(), temporal, worker.Options{Settings: r.settings, AWS: account, Kubernetes: r.kubernetes, Logger: slog.New(slog.NewTextHandler(r.Output(), nil))})
	require.NoError(r, err)
	r.stopWorker = func() {
		stop()
		r.stopWorker = func() {}
	}
}

// result is what a command wrote.
type result struct {
	exit           int
	stdout, stderr string
}

// try runs a command, and takes any exit code.
func (r *rig) try(stdin string, args ...string) result {
	if r.command != nil {
		return r.command(stdin, args...)
	}
	return r.attached(starter.Local{Client: temporal, Temporal: r.settings.Temporal}, stdin, args...)
}

// attached runs a command in this process.
func (r *rig) attached(to starter.Local, stdin string, args ...string) result {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	exit := starter.Run(ctx, starter.Options{Args: args, Stdin: strings.NewReader(stdin), Stdout: &stdout, Stderr: &stderr, Attach: &to})
	return result{exit, stdout.String(), stderr.String()}
}

func (r *rig) expect(exit int, got result) result {
	r.Helper()
	require.Equal(r, exit, got.exit, "%s%s", got.stderr, got.stdout)
	return got
}

func (r *rig) run(exit int, args ...string) result {
	r.Helper()
	return r.expect(exit, r.try("", args...))
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

// apply applies a spec, waits, and requires an exit code.
func (r *rig) apply(exit int, s spec, flags ...string) model.Status {
	r.Helper()
	return r.applyText(exit, s.String(), flags...)
}

// submit applies a spec, and does not wait.
func (r *rig) submit(s spec) {
	r.Helper()
	r.expect(0, r.try(s.String(), "apply", "-f", "-"))
}

// control runs a command on the rig's operation, waits, and requires an exit code.
func (r *rig) control(exit int, command string, args ...string) model.Status {
	r.Helper()
	args = append([]string{command, r.id, "--timeout", patience.String(), "-o", "json"}, args...)
	return decode[model.Status](r, r.run(exit, args...).stdout)
}

func (r *rig) status() model.Status {
	r.Helper()
	return decode[model.Status](r, r.run(0, "status", r.id, "-o", "json").stdout)
}

func (r *rig) history() string {
	r.Helper()
	return r.run(0, "history", r.id).stdout
}

// eventually waits, on the test's own goroutine so that the condition may require things.
func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting for %s:\n%s", what, r.try("", "history", r.id).stdout)
		}
	}
}

// await waits for the operation to show a phase and a reason.
func (r *rig) await(phase model.Phase, reason model.Reason) (status model.Status) {
	r.Helper()
	r.eventually(fmt.Sprint(phase, " ", reason), func() bool {
		status = r.status()
		return status.Phase == phase && status.Reason == reason
	})
	return status
}

// afterMore waits until the worker has made some more calls of one action, to show that it looked and did nothing.
func (r *rig) afterMore(action string) {
	r.Helper()
	const more = 5
	before := r.cloud.Record().Count(action)
	r.eventually("more "+action, func() bool { return r.cloud.Record().Count(action) >= before+more })
}

// awaitKept waits until every warning that has left the queue has had its effect. It has
// to come before AWS takes the instances, after which the record cannot tell.
func (r *rig) awaitKept(withCommands bool) {
	r.Helper()
	terms := r.terms
	terms.Finished, terms.Commands = true, withCommands
	r.eventually("the warnings to be Kept", func() bool {
		return !slices.ContainsFunc(guarantees.Check(r.cloud.Record(), terms), func(v guarantees.Violation) bool { return v.Guarantee == "Kept" })
	})
}

func (r *rig) applyText(exit int, text string, flags ...string) model.Status {
	r.Helper()
	return decode[model.Status](r, r.expect(exit, r.try(text, append([]string{"apply", "-f", "-", "--wait", "-o", "json"}, flags...)...)).stdout)
}

// finish lets every late write land, and has the record checked for what is left undone too.
func (r *rig) finish() {
	r.Helper()
	r.eventually("the late writes", func() bool { return r.cloud.Stragglers() == 0 })
	r.terms.Finished = true
}

func (r *rig) terminateWorkflow(id string) {
	r.Helper()
	require.NoError(r, temporal.TerminateWorkflow(r.Context(), id, "", "by a test"))
}

func (r *rig) writes() int {
	return len(slices.DeleteFunc(r.cloud.Record().Calls, func(call sandbox.Call) bool { return sandbox.IsRead(call.Action) }))
}
