package roll

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/roll"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func inPlace(r *rig.Rig, zones []string, edits ...func(*sandbox.Group)) []string {
	ids := r.NodeGroup(zones, edits...)
	r.Terms.MinServing = len(zones) - 1
	return ids
}

// onPatch decides how a roll's commands end.
func onPatch(r *rig.Rig, result func() sandbox.Result) {
	r.Cloud.OnCommand(func(command sandbox.Command) sandbox.Result {
		if strings.HasPrefix(command.Comment, "interlock patch ") {
			return result()
		}
		return sandbox.Result{}
	})
}

func targetState(r *rig.Rig, id string) string { return r.Cloud.Targets(id)[0].State }

func TestPatchAndRebootInPlace(t *testing.T) {
	r := rig.New(t)
	ids := inPlace(r, in(b, a), func(group *sandbox.Group) { group.ELBHealthChecks = true })
	dir := t.TempDir()
	r.Cloud.ExecuteIn(dir)
	// The first reply is lost, so the commands are sent twice.
	r.Cloud.Inject(sandbox.Fault{Action: "SendCommand", Mode: sandbox.FailAfter, Times: 1})

	spec := r.Roll().With("action", "reboot").With("commands", "[echo patched >>log]").With("ready", "{probes: [test -s log], egress: internet}")
	assert.Contains(t, r.Try(spec.String(), "plan", "-f", "-").Stdout, "suspend HealthCheck in workers")
	assert.Equal(t, "patched and rebooted 2 instances in 2 zones", r.Apply(0, spec).Message)
	for _, id := range ids {
		log, err := os.ReadFile(filepath.Join(dir, id, "log"))
		require.NoError(t, err)
		assert.Equal(t, "patched\n", string(log))
		assert.Equal(t, 1, r.Cloud.Instance(id).Reboots)
		assert.Equal(t, "healthy", targetState(r, id))
	}
	assert.Contains(t, r.History(), "Patched: its boot id changed from boot-0 to boot-1")
	assertNonePicked(r)
	r.Finish()
	r.ReplayHistories("roll-in-place")
}

func TestMoreUnavailableThanTheBudgetAllows(t *testing.T) {
	r := rig.New(t)
	inPlace(r, in(a, a, a), rig.OfECS)
	assert.Equal(t, "rebooted 3 instances in 1 zone", r.Apply(0, r.Roll().With("action", "reboot").With("maxUnavailable", "100%")).Message)
	r.Finish()
}

func TestFailedCommandsHaltWithTheInstanceOutOfService(t *testing.T) {
	r := rig.New(t)
	ids := inPlace(r, in(a, b))
	var code atomic.Int32
	code.Store(3)
	onPatch(r, func() sandbox.Result { return sandbox.Result{ExitCode: int(code.Load()), Stderr: "no space left"} })

	status := r.Apply(rig.ExitHalted, r.Roll().With("commands", "[dnf -y upgrade]"))
	assert.Equal(t, core.CommandFailed, status.Reason)
	assert.Contains(t, status.Message, "the commands exited 3 on "+ids[0])
	assert.Contains(t, status.Message, "no space left")
	assert.Equal(t, []string{"unused", "healthy"}, []string{targetState(r, ids[0]), targetState(r, ids[1])})

	assert.Contains(t, r.Control(rig.ExitHalted, "override", "--proof", "Patched", "--reason", "patched by hand").Message, ids[1])
	code.Store(0)
	r.Control(0, "retry")
	assert.Equal(t, 3, r.Cloud.Record().Count("SendCommand"))
	r.Finish()
}

func TestARebootThatDoesNotShowIsNoReboot(t *testing.T) {
	r := rig.New(t)
	ids := inPlace(r, in(a, b))
	r.Cloud.OnCommand(func(sandbox.Command) sandbox.Result { return sandbox.Result{Stdout: "rebooted from 1 to 1"} })
	assert.Contains(t, r.Apply(rig.ExitHalted, r.Roll().With("action", "reboot")).Message, "does not show that it rebooted")
	assert.Equal(t, "healthy", targetState(r, ids[1]))
}

func TestTheNextWaitsUntilTheLastServesAgain(t *testing.T) {
	r := rig.New(t)
	ids := inPlace(r, in(a, b))
	r.Cloud.SetImage(rig.OldImage, sandbox.Image{Impaired: true}) // From its next boot.
	status := r.Apply(rig.ExitHalted, r.Roll().With("action", "reboot").With("ready", soon))
	assert.Contains(t, status.Message, ids[0]+" has not passed its status checks")
	assert.Zero(t, r.Cloud.Instance(ids[1]).Reboots)
}

func TestAnInstanceWithNoAgentStaysInService(t *testing.T) {
	r := rig.New(t)
	inPlace(r, in(a))
	r.Cloud.SetImage(rig.OldImage, sandbox.Image{NoAgent: true})
	spec := r.Roll().With("action", "reboot").With("ready", soon)
	assert.Contains(t, r.Try(spec.String(), "plan", "-f", "-").Stdout, "AgentOffline")
	assert.Equal(t, core.AgentOffline, r.Apply(rig.ExitHalted, spec).Reason)
	assert.Zero(t, r.Writes())
}

func TestNoInstanceReturnsWhileItsCommandsRun(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		stop   func(*rig.Rig)
		exit   int
		reason core.Reason
		target string
	}{
		"an abort":              {func(r *rig.Rig) { r.Interlock(0, "abort", r.ID, "--wait=false") }, 1, core.AbortRequested, "healthy"},
		"a clean-up":            {func(r *rig.Rig) { r.TerminateWorkflow(r.ID) }, 0, roll.CleanedUp, "healthy"},
		"one after they failed": {func(r *rig.Rig) { r.TerminateWorkflow(r.ID) }, 1, roll.CleanedUp, "unused"},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t)
			restartSweeping(r)
			id := inPlace(r, in(a))[0]
			var ended atomic.Bool
			onPatch(r, func() sandbox.Result { return sandbox.Result{Hold: !ended.Load(), ExitCode: test.exit, Stdout: "done"} })
			r.Submit(r.Roll().With("commands", "[dnf -y upgrade]"))
			r.Await(core.Waiting, core.CommandRunning)

			test.stop(r)
			r.AwaitMessage("goes back in service once")
			require.Equal(t, "unused", targetState(r, id))
			ended.Store(true)
			r.Eventually("the end", func() bool { return r.Status().Reason == test.reason })
			assert.Equal(t, test.target, targetState(r, id))
		})
	}
}

func TestAnAbortHaltsWhileTheCommandsAreOverdue(t *testing.T) {
	r := rig.New(t)
	id := inPlace(r, in(a))[0]
	var ended atomic.Bool
	onPatch(r, func() sandbox.Result { return sandbox.Result{Hold: !ended.Load(), Overruns: true} })
	r.Submit(r.Roll().With("commands", "[dnf -y upgrade]").With("commandTimeout", "1s").With("ready", soon))
	r.Await(core.Waiting, core.CommandRunning)

	assert.Contains(t, r.Control(rig.ExitHalted, "abort").Message, "goes back in service once")
	require.Equal(t, "unused", targetState(r, id))
	ended.Store(true)
	r.Await(core.Aborted, core.AbortRequested)
	assert.NotEqual(t, "unused", targetState(r, id))
}
