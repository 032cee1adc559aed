package tests

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func TestAVersionIsAppliedOnce(t *testing.T) {
	r := newRig(t).withDatabase(sandbox.Instance{Tags: sandbox.Tags{"role": "db*"}})
	r.cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{"role": "db-replica"}})
	first := r.version("1.10", logged).with("instanceId", "").with("tags", "{role: db*}")
	plan := r.expect(0, r.try(first.String(), "plan", "-f", "-")).stdout
	assert.Contains(t, plan, "run 1 command, once")
	assert.Empty(t, r.cloud.Commands())

	assert.Equal(t, model.Applied, r.apply(0, first).Reason)
	r.cloud.ForgetCommands()
	r.cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{"role": "db*"}})
	assert.Equal(t, model.AlreadyApplied, r.apply(0, first).Reason, "whatever has become of the instance")
	assert.Equal(t, model.ContentChanged, r.apply(exitInvalid, first.with("parameters", "{STAGE: other}")).Reason)
	assert.Equal(t, []string{"real"}, r.runs())

	assert.Equal(t, model.InstanceAmbiguous, r.apply(exitHalted, first.with("scope", "staging-db")).Reason)
	r.apply(0, r.version("1.10", logged).with("scope", "staging-db"))
	assert.Len(t, r.runs(), 2, "one scope does not count for another")
}

func TestAFailureIsNotRunAgainUnasked(t *testing.T) {
	r := newRig(t).withDatabase(sandbox.Instance{})
	failing := r.version("42", logged, "echo no such table >&2", "false", `echo done >> "$DIR/log"`)
	status := r.apply(exitHalted, failing)
	assert.Equal(t, model.MigrationFailed, status.Reason)
	assert.Regexp(t, `exited 1: no such table`, status.Message)
	assert.NotContains(t, fmt.Sprint(r.cloud.Parameters()), "succeeded")
	assert.NotContains(t, fmt.Sprint(r.cloud.Parameters()), "no such table", "output may be secret")

	// Nor by a pipeline that is run again, with a Temporal that knows nothing.
	r.terminateWorkflow(r.id)
	assert.Equal(t, model.MigrationFailed, r.apply(exitHalted, failing).Reason)
	assert.Equal(t, []string{"real"}, r.runs())
	r.control(exitHalted, "retry")
	assert.Equal(t, []string{"real", "real"}, r.runs())
	r.terminateWorkflow(r.id)
	r.apply(exitHalted, r.version("42", "exit 2"))
	assert.Contains(t, r.apply(exitHalted, failing).Message, "no such table", "nor after a correction that is taken back")
	r.apply(0, r.version("42", logged))
	assert.Len(t, r.runs(), 3)
}

func TestTwoVersionsNeverRunAtOnce(t *testing.T) {
	r := newRig(t).withDatabase(sandbox.Instance{})
	r.cloud.AddDocument("Migrate", "migrate")
	r.migrationsEnd(sandbox.Result{Hold: true})
	var ids []string
	for _, version := range []string{"1", "2", "3"} {
		r.submit(r.document(version, "Migrate"))
		ids = append(ids, r.id)
	}
	for _, r.id = range ids {
		r.await(model.Waiting, model.MigrationRunning)
	}
	require.Len(t, r.sent(), 1)

	// Whichever runs, it outlives its workflow and its worker.
	r.terminateWorkflow(ids[0])
	r.stopWorker()
	r.cloud.OnCommand(nil)
	r.startWorker()
	r.apply(0, r.document("1", "Migrate"))
	for _, r.id = range ids {
		r.control(0, "wait")
	}
	assert.Len(t, r.sent(), 3)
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
			r := newRig(t).withDatabase(sandbox.Instance{})
			r.migrationsEnd(result)
			assert.Equal(t, model.OutcomeUnknown, r.apply(exitHalted, r.version("42", logged)).Reason)
			r.cloud.OnCommand(nil)
			assert.Equal(t, model.OutcomeUnknown, r.control(exitHalted, "retry").Reason)
			assert.Contains(t, r.expect(exitInvalid, r.try(r.version("42", "true").String(), "apply", "-f", "-")).stderr, "is not known yet")
			assert.Len(t, r.sent(), 1)

			assert.Contains(t, r.apply(exitHalted, r.version("43", logged)).Message, "whether version 42 ran")
			r.control(0, "override", "--proof", "Applied", "--reason", "the table is there {{x}}")
			r.version("42")
			assert.Contains(t, r.control(0, "retry").Message, "on the word of")
			assert.Equal(t, []string{"real"}, r.runs(), "only version 43")
		})
	}
}

func TestTheAgentsRerunRunsNothingTwice(t *testing.T) {
	r := newRig(t).withDatabase(sandbox.Instance{})
	release := r.holdRuns()
	r.submit(r.version("1", logged, held))
	r.awaitRuns(1)
	r.cloud.RestartAgent(r.instance, false)
	release()
	r.control(0, "wait")
	assert.Len(t, r.runs(), 1)

	release = r.holdRuns()
	r.submit(r.version("2", logged, held))
	r.awaitRuns(2)
	r.cloud.RestartAgent(r.instance, true)
	assert.Contains(t, r.control(exitHalted, "wait").Message, "was cut short")
	assert.Len(t, r.runs(), 2)
	release()
	r.control(0, "override", "--proof", "NotRun", "--reason", "it was rolled back")
	assert.Len(t, r.runs(), 3)
}

func TestAnInstanceThatGoesUnderARun(t *testing.T) {
	r := newRig(t).withDatabase(sandbox.Instance{Spot: true})
	r.migrationsEnd(sandbox.Result{Hold: true})
	r.submit(r.version("42", logged))
	r.await(model.Waiting, model.MigrationRunning)
	r.cloud.Interrupt(r.instance)
	assert.Equal(t, model.OutcomeUnknown, r.control(exitHalted, "wait").Reason)
}

func TestTheProbesAreRunAgainAfterTheDryRun(t *testing.T) {
	r := newRig(t).withDatabase(sandbox.Instance{})
	r.submit(r.version("42", logged).with("dryRun", "{commands: [touch down]}").with("ready", "{probes: ['test ! -e down']}"))
	r.eventually("the probe to fail", func() bool { return strings.Contains(r.status().Message, "a probe fails") })
	assert.Empty(t, r.runs())
}

func TestADocumentOfSeveralSteps(t *testing.T) {
	r := newRig(t).withDatabase(sandbox.Instance{})
	migration := r.document("42", "Migrate").with("documentVersion", "3").with("parameters", `{target: "a'; b", flags: [x, y]}`)
	status := r.apply(exitHalted, migration)
	assert.Contains(t, status.Message, "nothing was sent: SSM SendCommand: InvalidDocument")

	r.cloud.AddDocument("Migrate", "backup", "migrate", "report")
	r.migrationsEnd(sandbox.Result{Step: "migrate", ExitCode: 3, Stderr: "deadlock"})
	assert.Contains(t, r.control(exitHalted, "retry").Message, "exited 3 in the step migrate: deadlock")
	r.cloud.OnCommand(nil)
	r.control(0, "retry")
	assert.Equal(t, map[string][]string{"target": {"a'; b"}, "flags": {"x", "y"}}, r.sent()[1].Parameters)
	assert.Equal(t, "3", r.sent()[1].DocumentVersion)

	r.cloud.AddDocument("Migrate", "migrate")
	r.migrationsEnd(sandbox.Result{Stdout: "Step execution skipped due to incompatible platform"})
	assert.Contains(t, r.apply(exitHalted, r.document("43", "Migrate")).Message, "skipped every step")
}

func TestAMigrationOnWindows(t *testing.T) {
	testbed.Program(t, "pwsh")
	rig := newRig(t)
	rig.cloud.SetImage("ami-windows", sandbox.Image{Windows: true})
	r := rig.withDatabase(sandbox.Instance{Image: "ami-windows"})
	r.apply(0, r.version("42", `Add-Content "$env:DIR/log" $env:STAGE`).with("parameters", `{STAGE: "it's"}`).with("ready", "{probes: [Get-Date]}"))
	assert.Equal(t, []string{"it's"}, r.runs())
}

func TestTheRealRunNeedsItsDryRunAndItsSnapshots(t *testing.T) {
	r := newRig(t).withDatabase(sandbox.Instance{})
	r.cloud.SetVolume(r.instance, "vol-0da7a", "attached")
	status := r.apply(exitHalted, r.wholeMigration().with("dryRun", "{commands: [exit 4]}"))
	assert.Regexp(t, `the dry run of version 42 failed .* exited 4`, status.Message)
	assert.Empty(t, r.cloud.Snapshots())

	var state atomic.Value
	state.Store("pending")
	r.cloud.OnSnapshot(func(sandbox.Snapshot) string { return state.Load().(string) })
	r.submit(r.wholeMigration())
	r.await(model.Waiting, model.SnapshotPending)
	r.afterMore("DescribeSnapshots")
	state.Store("error")
	assert.Equal(t, model.SnapshotFailed, r.control(exitHalted, "wait").Reason)
	assert.Equal(t, []string{"dry"}, r.runs())

	state.Store("completed")
	status = r.control(0, "retry")
	assert.Equal(t, []string{"dry", "real"}, r.runs())
	assert.Len(t, r.cloud.Snapshots(), 4)
	assert.Len(t, status.Resources, 3, "the ledger, and a snapshot of each volume")
}

func TestADamagedLedgerUnlocksNothing(t *testing.T) {
	r := newRig(t).withDatabase(sandbox.Instance{})
	r.cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	const ledger = "/interlock/migrations/prod-db/schema/"
	// As the first release wrote it, for the command `true`.
	r.cloud.SetParameter(ledger+"000001-claim", `{"format":1,"version":"1","content":"sha256:1c7ff55d4aaa10f45831c0e1fc0500ad06daa726c8161c030169735a5ab246d2","inline":true,"instanceId":"i-1",`+
		`"marker":"interlock migration a","token":"b","at":"2026-01-01T00:00:00Z","timeout":"1h"}`)
	r.cloud.SetParameter(ledger+"000001-outcome", `{"format":1,"result":"succeeded","commandId":"c","detail":"d","by":"e","at":"2026-01-01T00:00:00Z"}`)
	assert.Equal(t, model.AlreadyApplied, r.apply(0, r.version("1", "true")).Reason)

	r.cloud.SetParameter(ledger+"000002-claim", `{"format":2,"version":"2","marker":"interlock migration f"}`)
	assert.Contains(t, r.apply(exitHalted, r.version("3", logged)).Message, "newer release")
	r.cloud.DeleteParameter(ledger + "000001-outcome")
	r.submit(r.version("4", logged))
	assert.Contains(t, r.await(model.Waiting, model.LedgerDamaged).Message, "lacks "+ledger+"000001-outcome")
	assert.Empty(t, r.cloud.Commands())
}

func TestAnEmptyLedgerReadRunsNothingAgain(t *testing.T) {
	r := newRig(t).withDatabase(sandbox.Instance{})
	r.apply(0, r.version("42", logged))
	blind := r.cloud.Inject(sandbox.Fault{Action: "GetParametersByPath", Mode: sandbox.Empty})
	r.submit(r.version("42", logged))
	assert.Contains(t, r.await(model.Waiting, model.Changing).Message, "has claimed entry 1")
	blind.Remove()
	assert.Equal(t, model.AlreadyApplied, r.control(0, "wait").Reason)
	assert.Len(t, r.sent(), 1)
}

// Each run of a stack brings a Temporal of its own, so only the ledger remembers.
func TestAMigrationFromInfrastructureCode(t *testing.T) {
	r := newIdleRig(t).withDatabase(sandbox.Instance{})
	apply := func(s spec) result {
		return execute(t, testbed.Env(t, append(r.cloud.Env(), quick...)...), s.String(), "interlock", "apply", "-f", "-", "--local", "--wait")
	}
	assert.Contains(t, r.expect(exitHalted, apply(r.version("42", "false"))).stderr, "ends with this command")
	r.expect(0, apply(r.version("42", logged)))
	assert.Contains(t, r.expect(0, apply(r.version("42", logged))).stdout, "AlreadyApplied")
	assert.Len(t, r.runs(), 1)
}

func TestKill9AtEachStepOfAMigration(t *testing.T) {
	r := newIdleRig(t).withDatabase(sandbox.Instance{})
	d := r.useDev(r.cloud.Env()...)
	// With no probe, each SendCommand is a run's.
	migration := r.wholeMigration().with("ready", "{cloudInit: false}")
	// Each call is made to hang while no worker runs, so that it is the next of its kind.
	crashAt := func(action string, begin func()) {
		call := r.cloud.Inject(sandbox.Fault{Action: action, Mode: sandbox.HangAfter, Times: 1})
		begin()
		r.eventually(action, func() bool { return call.Hits() > 0 })
		d.Kill()
	}
	restart := func() { d.start(r.rig) }

	crashAt("PutParameter", func() { r.submit(migration) }) // the dry run's claim
	crashAt("SendCommand", func() {
		restart()
		assert.Equal(t, model.OutcomeUnknown, r.control(exitHalted, "wait").Reason)
		assert.Empty(t, r.sent())
		r.run(0, "override", r.id, "--proof", "NotRun", "--reason", "SSM never had it", "--wait=false")
	})
	crashAt("PutParameter", restart) // its outcome
	crashAt("CreateSnapshot", restart)
	crashAt("SendCommand", restart)
	crashAt("ListCommandInvocations", restart)
	crashAt("PutParameter", restart) // the real run's outcome
	restart()
	assert.Equal(t, model.Applied, r.control(0, "wait").Reason)
	assert.Equal(t, []string{"dry", "real"}, r.runs())
	assert.Len(t, r.cloud.Snapshots(), 1)
}

// playMigrations goes through every step, halt and control of the runbook.
func playMigrations(rig *rig) {
	lifeOfAMigration(rig)
	r := rig.withDatabase(sandbox.Instance{})
	r.apply(exitInvalid, r.version("42", "true"))
	r.apply(exitHalted, r.document("43", "Missing"))
	r.apply(exitHalted, r.version("43", "false"))
	r.migrationsEnd(sandbox.Result{EndsAs: "Cancelled", Details: "Cancelled"})
	r.control(exitHalted, "retry")
	r.control(exitHalted, "override", "--proof", "NotRun", "--reason", "a test")
	r.control(exitFailed, "abort")
	r.cloudInit("error", 1)
	r.id = "ready/" + r.region + "/database"
	r.apply(exitHalted, spec{"kind": "Ready", "name": "database", "region": r.region, "instanceId": r.instance, "ready": "{cloudInit: true}"})
	r.control(0, "override", "--proof", "CloudInit", "--reason", "a test")
}
