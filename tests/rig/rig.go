package rig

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
	"go.temporal.io/api/sdk/v1"
	"go.temporal.io/sdk/client"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/starter"
	"github.com/interlock-ops/interlock/tests/guarantees"
	"github.com/interlock-ops/interlock/tests/testbed"
	"github.com/interlock-ops/interlock/worker"
)

const (
	// Timeout ends a test that hangs. Nothing is expected to take a fraction of it.
	Timeout = 3 * time.Minute
	// Window is the consistency window, well above the sandbox's lag.
	Window = time.Second
)

// The command line's exit codes.
const (
	ExitFailed      = 1
	ExitInvalid     = 2
	ExitHalted      = 3
	ExitGoesOn      = 4
	ExitUnreachable = 5
)

var rigs atomic.Int32

// Rig is one test's installation: a worker, and an awkward cloud whose record is
// held against the guarantees when the test ends.
type Rig struct {
	*testing.T
	Cloud      *sandbox.Cloud
	Terms      guarantees.Terms
	Settings   config.Settings
	Region, ID string
	StopWorker func()
	ownPolicy  bool
	// temporal is the shared client, unless the rig has a namespace of its own.
	temporal client.Client
	// Kubernetes is nil unless a test gives the worker a cluster.
	Kubernetes *rest.Config
	// Command, if set, runs the command line in place of this process.
	Command func(stdin string, args ...string) Result
}

// New returns a rig whose worker is running. It makes the test parallel.
func New(t *testing.T) *Rig {
	t.Helper()
	r := NewIdle(t)
	r.StartWorker()
	return r
}

// NewIdle has no worker yet.
func NewIdle(t *testing.T) *Rig {
	t.Helper()
	t.Parallel()
	n := rigs.Add(1)
	r := &Rig{T: t, Terms: guarantees.Terms{Commands: true, Budget: 1}, Settings: config.DefaultSettings(), StopWorker: func() {}, temporal: Temporal}
	r.Region = fmt.Sprintf("us-test%c%c-%d", 'a'+n/100/26, 'a'+n/100%26, n%100)
	r.ID = "fleet/" + r.Region + "/render"
	r.Settings.Temporal = config.TemporalSettings{Address: TemporalAddress, Namespace: "default", TaskQueue: r.Region}
	r.Settings.AWS = config.AWSSettings{RateShare: 100, ConsistencyWindow: Window}
	r.Settings.Poll = config.PollSettings{Active: 100 * time.Millisecond, Idle: 150 * time.Millisecond, Config: 300 * time.Millisecond, Sweep: time.Hour}

	var err error
	r.Cloud, err = sandbox.Start(t.Context(), sandbox.Options{
		Seed: uint64(crc32.ChecksumIEEE([]byte(t.Name()))), PageSize: 2, Policy: testbed.Policy(t),
		Statements: testbed.Statements(t, testbed.Parameters{"AnyInstance": "true", "PassableRoles": "*"}), // Many tests name untagged instances, and roles.
		ReadLag:    60 * time.Millisecond, FleetTime: 50 * time.Millisecond, BootTime: 50 * time.Millisecond, CommandTime: 50 * time.Millisecond,
	})
	require.NoError(t, err)
	t.Cleanup(func() {
		if r.Command == nil && (t.Failed() || len(guarantees.Check(r.Cloud.Record(), r.Terms)) > 0) {
			r.explain()
		}
		r.StopWorker()
		r.Cloud.Close()
		r.checkGuarantees()
		r.checkPermissions()
	})
	return r
}

func (r *Rig) checkGuarantees() {
	r.Helper()
	assert.Empty(r, guarantees.Check(r.Cloud.Record(), r.Terms), "violations")
}

// explain logs both sides of a failure: what the cloud saw, and what Interlock says that it did.
func (r *Rig) explain() {
	operations := []string{r.ID}
	for _, change := range r.Cloud.Record().Changes {
		id, state := guarantees.Subject(change), ""
		switch {
		case change.Instance != nil:
			state = change.Instance.State + " " + change.Instance.FleetID
		case change.Fleet != nil:
			id, state = change.Fleet.ID, fmt.Sprint(change.Fleet.State, change.Fleet.Target)
		case change.By == "":
			continue
		}
		if !change.Sent.IsZero() {
			state += " sent at " + change.Sent.Format("15:04:05.000")
		}
		r.Log(change.At.Format("15:04:05.000"), cmp.Or(change.By, "AWS"), id, state, change.Caller)
		if drain := "drain/" + r.Region + "/" + id; strings.HasPrefix(change.Caller, "drains/") && !slices.Contains(operations, drain) {
			operations = append(operations, drain)
		}
	}
	for _, id := range operations {
		r.Log(r.Try("", "status", id).Stdout, r.Try("", "history", id).Stdout)
	}
	// That shows the operations which changed nothing, and which the others may be waiting for.
	r.Log(r.Try("", "status").Stdout)
}

// WithPolicy is for a test whose calls are not those of a worker with the shipped policy. Nil allows all.
func (r *Rig) WithPolicy(actions []string) {
	r.ownPolicy = true
	r.Cloud.Tune(func(o *sandbox.Options) { o.Policy = actions })
}

// checkPermissions fails even if the worker made light of being denied.
func (r *Rig) checkPermissions() {
	r.Helper()
	needed := map[string]bool{}
	for _, call := range r.Cloud.Record().Calls {
		for _, action := range call.Needs {
			needed[action] = true
		}
	}
	if actions := slices.Collect(maps.Keys(needed)); !r.ownPolicy {
		assert.Subset(r, testbed.Policy(r), actions, "the shipped IAM policy lacks an action")
		testbed.Permissions.Use(actions...)
	}
}

// StartWorker starts a worker in this process, with the rig's settings as they are now.
func (r *Rig) StartWorker() { require.NoError(r, r.TryWorker()) }

// TryWorker is StartWorker for one that may refuse to start.
func (r *Rig) TryWorker() error {
	account := r.Cloud.Config()
	account.Region = r.Region
	stop, err := worker.Start(r.Context(), r.temporal, worker.Options{Settings: r.Settings, AWS: account, Kubernetes: r.Kubernetes, Logger: slog.New(slog.NewTextHandler(r.Output(), nil))})
	if err != nil {
		return err
	}
	r.StopWorker = func() {
		stop()
		r.StopWorker = func() {}
	}
	return nil
}

// Result is what a command wrote.
type Result struct {
	Exit           int
	Stdout, Stderr string
}

// Try runs a command, and takes any exit code.
func (r *Rig) Try(stdin string, args ...string) Result {
	if r.Command != nil {
		return r.Command(stdin, args...)
	}
	return r.Attached(starter.Local{Client: r.temporal, Temporal: r.Settings.Temporal}, stdin, args...)
}

// Attached runs a command in this process.
func (r *Rig) Attached(to starter.Local, stdin string, args ...string) Result {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), Timeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	exit := starter.Run(ctx, starter.Options{Args: args, Stdin: strings.NewReader(stdin), Stdout: &stdout, Stderr: &stderr, Attach: &to})
	return Result{exit, stdout.String(), stderr.String()}
}

// Expect requires an exit code.
func (r *Rig) Expect(exit int, got Result) Result {
	r.Helper()
	require.Equal(r, exit, got.Exit, "%s%s", got.Stderr, got.Stdout)
	return got
}

// Interlock runs a command, and requires an exit code.
func (r *Rig) Interlock(exit int, args ...string) Result {
	r.Helper()
	return r.Expect(exit, r.Try("", args...))
}

// Decode reads JSON that a command has printed.
func Decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

// Apply applies a spec, waits, and requires an exit code.
func (r *Rig) Apply(exit int, s Spec, flags ...string) core.Status {
	r.Helper()
	return r.ApplyText(exit, s.String(), flags...)
}

// Submit applies a spec, and does not wait.
func (r *Rig) Submit(s Spec) {
	r.Helper()
	r.Expect(0, r.Try(s.String(), "apply", "-f", "-"))
}

// Control runs a command on the rig's operation, waits, and requires an exit code.
func (r *Rig) Control(exit int, command string, args ...string) core.Status {
	r.Helper()
	args = append([]string{command, r.ID, "--timeout", Timeout.String(), "-o", "json"}, args...)
	return Decode[core.Status](r, r.Interlock(exit, args...).Stdout)
}

// Status returns the status of the rig's operation.
func (r *Rig) Status() core.Status {
	r.Helper()
	return Decode[core.Status](r, r.Interlock(0, "status", r.ID, "-o", "json").Stdout)
}

// History returns the audit trail of the rig's operation, as the command line prints it.
func (r *Rig) History() string {
	r.Helper()
	return r.Interlock(0, "history", r.ID).Stdout
}

// Page returns the Markdown that the Web UI shows for a workflow.
func (r *Rig) Page(id string) string {
	r.Helper()
	answer, err := r.temporal.QueryWorkflow(r.Context(), id, "", "__temporal_workflow_metadata")
	require.NoError(r, err)
	var metadata sdk.WorkflowMetadata
	require.NoError(r, answer.Get(&metadata))
	return metadata.GetCurrentDetails()
}

// Eventually waits, on the test's own goroutine so that the condition may require things.
func (r *Rig) Eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(Timeout); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting for %s:\n%s", what, r.Try("", "history", r.ID).Stdout)
		}
	}
}

// Await waits for the operation to show a phase and a reason.
func (r *Rig) Await(phase core.Phase, reason core.Reason) (status core.Status) {
	r.Helper()
	r.Eventually(fmt.Sprint(phase, " ", reason), func() bool {
		status = r.Status()
		return status.Phase == phase && status.Reason == reason
	})
	return status
}

// AfterMore waits until the worker has made some more calls of one action, to show that it looked and did nothing.
func (r *Rig) AfterMore(action string) {
	r.Helper()
	const more = 5
	before := r.Cloud.Record().Count(action)
	r.Eventually("more "+action, func() bool { return r.Cloud.Record().Count(action) >= before+more })
}

// AfterWindows is AfterMore, for calls that come after some consistency windows have passed.
func (r *Rig) AfterWindows(windows int, action string) {
	r.Helper()
	due := time.Now().Add(time.Duration(windows) * Window)
	r.Eventually("a late "+action, func() bool {
		isLate := func(call sandbox.Call) bool { return call.Action == action && call.At.After(due) }
		return slices.ContainsFunc(r.Cloud.Record().Calls, isLate)
	})
	r.AfterMore(action)
}

// AwaitKept waits until every warning that has left the queue has had its effect. It has
// to come before AWS takes the instances, after which the record cannot tell.
func (r *Rig) AwaitKept(withCommands bool) {
	r.Helper()
	terms := r.Terms
	terms.Finished, terms.Commands = true, withCommands
	r.Eventually("the warnings to be Kept", func() bool {
		return !slices.ContainsFunc(guarantees.Check(r.Cloud.Record(), terms), func(v guarantees.Violation) bool { return v.Guarantee == "Kept" })
	})
}

// ApplyText is Apply for the text of a spec file.
func (r *Rig) ApplyText(exit int, text string, flags ...string) core.Status {
	r.Helper()
	return Decode[core.Status](r, r.Expect(exit, r.Try(text, append([]string{"apply", "-f", "-", "--wait", "-o", "json"}, flags...)...)).Stdout)
}

// Finish lets every late write land, and has the record checked for what is left undone too.
func (r *Rig) Finish() {
	r.Helper()
	r.Eventually("the late writes", func() bool { return r.Cloud.Stragglers() == 0 })
	r.Terms.Finished = true
}

// TerminateWorkflow ends a workflow as an operator would, with no chance to clean up.
func (r *Rig) TerminateWorkflow(id string) {
	r.Helper()
	require.NoError(r, Temporal.TerminateWorkflow(r.Context(), id, "", "by a test"))
}

// Writes counts the calls to AWS that were not reads.
func (r *Rig) Writes() int {
	return len(slices.DeleteFunc(r.Cloud.Record().Calls, func(call sandbox.Call) bool { return sandbox.IsRead(call.Action) }))
}
