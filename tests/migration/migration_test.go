package migration

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func TestAVersionIsAppliedOnce(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{Tags: sandbox.Tags{"role": "db*"}})
	r.Cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{"role": "db-replica"}})
	first := r.Version("1.10", rig.Logged).With("instanceId", "").With("tags", "{role: db*}")
	plan := r.Expect(0, r.Try(first.String(), "plan", "-f", "-")).Stdout
	assert.Contains(t, plan, "run 1 command, once")
	assert.Empty(t, r.Cloud.Commands())

	assert.Equal(t, core.Applied, r.Apply(0, first).Reason)
	r.Cloud.ForgetCommands()
	r.Cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{"role": "db*"}})
	assert.Equal(t, core.AlreadyApplied, r.Apply(0, first).Reason, "whatever has become of the instance")
	assert.Equal(t, core.ContentChanged, r.Apply(rig.ExitInvalid, first.With("parameters", "{STAGE: other}")).Reason)
	assert.Equal(t, []string{"real"}, r.Runs())

	assert.Equal(t, core.InstanceAmbiguous, r.Apply(rig.ExitHalted, first.With("scope", "staging-db")).Reason)
	r.Apply(0, r.Version("1.10", rig.Logged).With("scope", "staging-db"))
	assert.Len(t, r.Runs(), 2, "one scope does not count for another")
}

func TestAFailureIsNotRunAgainUnasked(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{})
	failing := r.Version("42", rig.Logged, "echo no such table >&2", "false", `echo done >> "$DIR/log"`)
	status := r.Apply(rig.ExitHalted, failing)
	assert.Equal(t, core.MigrationFailed, status.Reason)
	assert.Regexp(t, `exited 1: no such table`, status.Message)
	assert.NotContains(t, fmt.Sprint(r.Cloud.Parameters()), "succeeded")
	assert.NotContains(t, fmt.Sprint(r.Cloud.Parameters()), "no such table", "output may be secret")

	// Nor by a pipeline that is run again, with a Temporal that knows nothing.
	r.TerminateWorkflow(r.ID)
	assert.Equal(t, core.MigrationFailed, r.Apply(rig.ExitHalted, failing).Reason)
	assert.Equal(t, []string{"real"}, r.Runs())
	r.Control(rig.ExitHalted, "retry")
	assert.Equal(t, []string{"real", "real"}, r.Runs())
	r.TerminateWorkflow(r.ID)
	r.Apply(rig.ExitHalted, r.Version("42", "exit 2"))
	assert.Contains(t, r.Apply(rig.ExitHalted, failing).Message, "no such table", "nor after a correction that is taken back")
	r.Apply(0, r.Version("42", rig.Logged))
	assert.Len(t, r.Runs(), 3)
}

func TestAMigrationThatStartsADaemonSucceeds(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{})
	defer r.HoldRuns()()
	assert.Equal(t, core.Applied, r.Apply(0, r.Version("42", rig.Logged, "nohup sh -c '"+rig.Held+"' &")).Reason)
	assert.Len(t, r.Runs(), 1)
}

// SSM has the last word on how a run ended, and the instance on whether to run it again.
func TestAMarkerOfSuccessStopsARetry(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{})
	r.MigrationsEnd(sandbox.Result{EndsAs: "TimedOut", ExitCode: 137})
	migration := r.Version("42", rig.Logged)
	assert.Equal(t, core.MigrationFailed, r.Apply(rig.ExitHalted, migration).Reason)
	r.Cloud.OnCommand(nil)
	runOnInstance(r, r.Sent()[0].Script)

	assert.Contains(t, r.Apply(rig.ExitHalted, r.Version("42", rig.Logged, "true")).Message, "apply that content again and retry")
	r.Apply(rig.ExitHalted, migration)
	assert.Equal(t, core.Applied, r.Control(0, "retry").Reason)
	assert.Len(t, r.Runs(), 1)
}

func TestAHaltedVersionDoesNotRunAfterALaterOne(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{})
	r.Apply(rig.ExitHalted, r.Version("43", `test -e "$DIR/log"`, rig.Logged))
	r.CloudInit("error", 1)
	assert.Equal(t, core.CloudInitFailed, r.Apply(rig.ExitHalted, r.Version("44", rig.Logged)).Reason)
	r.CloudInit("done", 0)
	r.Apply(0, r.Version("45", rig.Logged))

	// The ledger knows of the first one's halt, and only its operation of the second's.
	for _, version := range []string{"43", "44"} {
		r.Version(version)
		status := r.Control(rig.ExitHalted, "retry")
		assert.Equal(t, core.OutOfOrder, status.Reason)
		assert.Contains(t, status.Message, "version 45 has been applied")
	}
	assert.Equal(t, core.OutOfOrder, r.Control(rig.ExitHalted, "retry").Reason)
	assert.Len(t, r.Runs(), 1)
	r.Control(0, "override", "--proof", "InOrder", "--reason", "it touches another table")
	assert.Len(t, r.Runs(), 2)
	assert.Contains(t, r.History(), "InOrder: waived by")
}

func TestTheRealRunHasTheDocumentThatTheDryRunTried(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{})
	r.Cloud.AddDocument("Migrate")
	changeDuringDryRun := func(version string, change func()) {
		r.MigrationsEnd(sandbox.Result{Hold: true})
		r.Submit(r.Document(version, "Migrate").With("dryRun", "{parameters: {stage: dry}}"))
		r.Await(core.Waiting, core.MigrationRunning)
		change()
		r.Cloud.OnCommand(nil)
		r.Control(0, "wait")
	}
	changeDuringDryRun("1", func() { r.Cloud.AddDocument("Migrate") })
	changeDuringDryRun("2", func() {
		r.Cloud.DeleteDocument("Migrate")
		r.Cloud.AddDocument("Migrate")
	})

	var sent []string
	for _, command := range r.Sent() {
		sent = append(sent, command.DocumentVersion+strings.Join(command.Parameters["stage"], ""))
	}
	assert.Equal(t, []string{"1dry", "1", "2dry", "1dry", "1"}, sent)
}

func TestTwoVersionsNeverRunAtOnce(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{})
	r.Cloud.AddDocument("Migrate", "migrate")
	r.MigrationsEnd(sandbox.Result{Hold: true})
	var ids []string
	for _, version := range []string{"1", "2", "3"} {
		r.Submit(r.Document(version, "Migrate"))
		ids = append(ids, r.ID)
	}
	for _, r.ID = range ids {
		r.Await(core.Waiting, core.MigrationRunning)
	}
	require.Len(t, r.Sent(), 1)

	// Whichever runs, it outlives its workflow and its worker.
	r.TerminateWorkflow(ids[0])
	r.StopWorker()
	r.Cloud.OnCommand(nil)
	r.StartWorker()
	r.Apply(0, r.Document("1", "Migrate"))
	for _, r.ID = range ids {
		r.Control(0, "wait")
	}
	assert.Len(t, r.Sent(), 3)
}

func TestWhatSSMCannotTellIsNeverGuessed(t *testing.T) {
	t.Parallel()
	for name, result := range map[string]sandbox.Result{
		"a success with no invocation": {NoInvocation: true},
		"a silent agent":               {EndsAs: "TimedOut", Details: "Delivery Timed Out", ExitCode: -1},
		"an agent that crashed":        {ExitCode: 1, Stdout: "document process failed unexpectedly: ipc messaging received timeout signal"},
		"a cancel":                     {EndsAs: "Cancelled", Details: "Cancelled", ExitCode: 137},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t).WithDatabase(sandbox.Instance{})
			r.MigrationsEnd(result)
			assert.Equal(t, core.OutcomeUnknown, r.Apply(rig.ExitHalted, r.Version("42", rig.Logged)).Reason)
			r.Cloud.OnCommand(nil)
			assert.Equal(t, core.OutcomeUnknown, r.Control(rig.ExitHalted, "retry").Reason)
			assert.Contains(t, r.Expect(rig.ExitInvalid, r.Try(r.Version("42", "true").String(), "apply", "-f", "-")).Stderr, "is not known yet")
			assert.Len(t, r.Sent(), 1)

			assert.Contains(t, r.Apply(rig.ExitHalted, r.Version("43", rig.Logged)).Message, "whether version 42 ran")
			r.Control(0, "override", "--proof", "Applied", "--reason", "the table is there {{x}}")
			r.Version("42")
			assert.Contains(t, r.Control(0, "retry").Message, "on the word of")
			assert.Equal(t, []string{"real"}, r.Runs(), "only version 43")
		})
	}
}

func TestTheAgentsRerunRunsNothingTwice(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{})
	release := r.HoldRuns()
	r.Submit(r.Version("1", rig.Logged, rig.Held))
	r.AwaitRuns(1)
	r.Cloud.RestartAgent(r.Instance, false)
	release()
	r.Control(0, "wait")
	assert.Len(t, r.Runs(), 1)

	release = r.HoldRuns()
	r.Submit(r.Version("2", rig.Logged, rig.Held))
	r.AwaitRuns(2)
	r.Cloud.RestartAgent(r.Instance, true)
	assert.Contains(t, r.Control(rig.ExitHalted, "wait").Message, "was cut short")
	assert.Len(t, r.Runs(), 2)
	release()
	r.Control(0, "override", "--proof", "NotRun", "--reason", "it was rolled back")
	assert.Len(t, r.Runs(), 3)
}

func TestAnInstanceThatGoesUnderARun(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{Spot: true})
	r.MigrationsEnd(sandbox.Result{Hold: true})
	r.Submit(r.Version("42", rig.Logged))
	r.Await(core.Waiting, core.MigrationRunning)
	r.Cloud.Interrupt(r.Instance)
	assert.Equal(t, core.OutcomeUnknown, r.Control(rig.ExitHalted, "wait").Reason)
}

func TestTheProbesAreRunAgainAfterTheDryRun(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{})
	r.Submit(r.Version("42", rig.Logged).With("dryRun", "{commands: [touch down]}").With("ready", "{probes: ['test ! -e down']}"))
	r.Eventually("the probe to fail", func() bool { return strings.Contains(r.Status().Message, "a probe fails") })
	assert.Empty(t, r.Runs())
}

func TestADocumentOfSeveralSteps(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{})
	migration := r.Document("42", "Migrate").With("documentVersion", "3").With("parameters", `{target: "a'; b", flags: [x, y]}`)
	status := r.Apply(rig.ExitHalted, migration)
	assert.Contains(t, status.Message, "SSM DescribeDocument: InvalidDocument")

	for range 4 {
		r.Cloud.AddDocument("Migrate", "backup", "migrate", "report")
	}
	r.MigrationsEnd(sandbox.Result{Step: "migrate", ExitCode: 3, Stderr: "deadlock"})
	assert.Contains(t, r.Control(rig.ExitHalted, "retry").Message, "exited 3 in the step migrate: deadlock")
	r.Cloud.OnCommand(nil)
	r.Control(0, "retry")
	assert.Equal(t, map[string][]string{"target": {"a'; b"}, "flags": {"x", "y"}}, r.Sent()[1].Parameters)
	assert.Equal(t, "3", r.Sent()[1].DocumentVersion)

	r.Cloud.AddDocument("Migrate", "migrate")
	r.MigrationsEnd(sandbox.Result{Stdout: "Step execution skipped due to incompatible platform"})
	assert.Contains(t, r.Apply(rig.ExitHalted, r.Document("43", "Migrate")).Message, "skipped every step")
}

func TestAMigrationOnWindows(t *testing.T) {
	testbed.Program(t, "pwsh")
	base := rig.New(t)
	base.Cloud.SetImage("ami-windows", sandbox.Image{Windows: true})
	r := base.WithDatabase(sandbox.Instance{Image: "ami-windows"})
	r.Apply(0, r.Version("42", `Add-Content "$env:DIR/log" $env:STAGE`).With("parameters", `{STAGE: "it's"}`).With("ready", "{probes: [Get-Date]}"))
	assert.Equal(t, []string{"it's"}, r.Runs())
}

func TestTheRealRunNeedsItsDryRunAndItsSnapshots(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{})
	r.Cloud.SetVolume(r.Instance, "vol-0da7a", "attached")
	status := r.Apply(rig.ExitHalted, r.WholeMigration().With("dryRun", "{commands: [exit 4]}"))
	assert.Regexp(t, `the dry run of version 42 failed .* exited 4`, status.Message)
	assert.Empty(t, r.Cloud.Snapshots())

	var state atomic.Value
	state.Store("pending")
	r.Cloud.OnSnapshot(func(sandbox.Snapshot) string { return state.Load().(string) })
	r.Submit(r.WholeMigration())
	r.Await(core.Waiting, core.SnapshotPending)
	r.AfterMore("DescribeSnapshots")
	state.Store("error")
	assert.Equal(t, core.SnapshotFailed, r.Control(rig.ExitHalted, "wait").Reason)
	assert.Equal(t, []string{"dry"}, r.Runs())

	state.Store("completed")
	status = r.Control(0, "retry")
	assert.Equal(t, []string{"dry", "real"}, r.Runs())
	assert.Len(t, r.Cloud.Snapshots(), 4)
	assert.Equal(t, 2, r.Cloud.Record().Count("CreateSnapshots"), "both volumes are taken at one moment")
	assert.Len(t, status.Resources, 3, "the ledger, and a snapshot of each volume")
}

func TestADamagedLedgerUnlocksNothing(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{})
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	const ledger = "/interlock/migrations/prod-db/schema/"
	// As the first release wrote it, for the command `true`.
	r.Cloud.SetParameter(ledger+"000001-claim", `{"format":1,"version":"1","content":"sha256:1c7ff55d4aaa10f45831c0e1fc0500ad06daa726c8161c030169735a5ab246d2","inline":true,"instanceId":"i-1",`+
		`"marker":"interlock migration a","token":"b","at":"2026-01-01T00:00:00Z","timeout":"1h"}`)
	r.Cloud.SetParameter(ledger+"000001-outcome", `{"format":1,"result":"succeeded","commandId":"c","detail":"d","by":"e","at":"2026-01-01T00:00:00Z"}`)
	assert.Equal(t, core.AlreadyApplied, r.Apply(0, r.Version("1", "true")).Reason)

	r.Cloud.SetParameter(ledger+"000002-claim", `{"format":3,"version":"2","marker":"interlock migration f"}`)
	assert.Contains(t, r.Apply(rig.ExitHalted, r.Version("3", rig.Logged)).Message, "newer release")
	r.Cloud.DeleteParameter(ledger + "000001-outcome")
	r.Submit(r.Version("4", rig.Logged))
	assert.Contains(t, r.Await(core.Waiting, core.LedgerDamaged).Message, "lacks "+ledger+"000001-outcome")
	assert.Empty(t, r.Cloud.Commands())
}

func TestALongLedgerIsListedOnlyOnce(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{})
	for number := 1; number <= 12; number++ {
		entry := fmt.Sprintf("/interlock/migrations/prod-db/schema/%06d", number)
		r.Cloud.SetParameter(entry+"-claim", fmt.Sprintf(`{"format":1,"version":"%d","marker":"m%[1]d","timeout":"1h"}`, number))
		r.Cloud.SetParameter(entry+"-outcome", `{"format":1,"result":"succeeded","by":"a test"}`)
	}
	r.Expect(0, r.Try(r.Version("13", rig.Logged).String(), "plan", "-f", "-"))
	assert.Zero(t, r.Writes(), "a plan writes no index")
	r.Apply(0, r.Version("13", rig.Logged))
	assert.Contains(t, r.Cloud.Parameters(), "/interlock/migrations/prod-db/schema/index/0")
	assert.Equal(t, core.ContentChanged, r.Apply(rig.ExitInvalid, r.Version("3", rig.Logged)).Reason)
	assert.Len(t, r.Runs(), 1)
}

func TestAnEmptyLedgerReadRunsNothingAgain(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{})
	r.Apply(0, r.Version("42", rig.Logged))
	blind := r.Cloud.Inject(sandbox.Fault{Action: "GetParametersByPath", Mode: sandbox.Empty})
	r.Submit(r.Version("42", rig.Logged))
	assert.Contains(t, r.Await(core.Waiting, core.Changing).Message, "has claimed entry 1")
	blind.Remove()
	assert.Equal(t, core.AlreadyApplied, r.Control(0, "wait").Reason)
	assert.Len(t, r.Sent(), 1)
}

// Each run of a stack brings a Temporal of its own, so only the ledger remembers.
func TestAMigrationFromInfrastructureCode(t *testing.T) {
	r := rig.NewIdle(t).WithDatabase(sandbox.Instance{})
	apply := func(s rig.Spec) rig.Result {
		return rig.Execute(t, testbed.Env(t, append(r.Cloud.Env(), rig.Quick...)...), s.String(), "interlock", "apply", "-f", "-", "--local", "--wait")
	}
	assert.Contains(t, r.Expect(rig.ExitHalted, apply(r.Version("42", "false"))).Stderr, "ends with this command")
	r.Expect(0, apply(r.Version("42", rig.Logged)))
	assert.Contains(t, r.Expect(0, apply(r.Version("42", rig.Logged))).Stdout, "AlreadyApplied")
	assert.Len(t, r.Runs(), 1)
}

func TestKill9AtEachStepOfAMigration(t *testing.T) {
	r := rig.NewIdle(t).WithDatabase(sandbox.Instance{})
	d := r.UseDev(r.Cloud.Env()...)
	// With no probe, each SendCommand is a run's.
	migration := r.WholeMigration().With("ready", "{cloudInit: false}")
	// Each call is made to hang while no worker runs, so that it is the next of its kind.
	crashAt := func(action string, begin func()) {
		call := r.Cloud.Inject(sandbox.Fault{Action: action, Mode: sandbox.HangAfter, Times: 1})
		begin()
		r.Eventually(action, func() bool { return call.Hits() > 0 })
		d.Kill()
	}
	restart := func() { d.Start(r.Rig) }

	crashAt("PutParameter", func() { r.Submit(migration) }) // the dry run's claim
	crashAt("SendCommand", func() {
		restart()
		assert.Equal(t, core.OutcomeUnknown, r.Control(rig.ExitHalted, "wait").Reason)
		assert.Empty(t, r.Sent())
		r.Interlock(0, "override", r.ID, "--proof", "NotRun", "--reason", "SSM never had it", "--wait=false")
	})
	crashAt("PutParameter", restart) // its outcome
	crashAt("CreateSnapshot", restart)
	crashAt("SendCommand", restart)
	crashAt("ListCommandInvocations", restart)
	crashAt("PutParameter", restart) // the real run's outcome
	restart()
	assert.Equal(t, core.Applied, r.Control(0, "wait").Reason)
	assert.Equal(t, []string{"dry", "real"}, r.Runs())
	assert.Len(t, r.Cloud.Snapshots(), 1)
}
