package worker

import (
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestColourIsOnlyForATerminalThatWantsIt(t *testing.T) {
	r := rig.NewIdle(t)
	const escape, terminal = "\x1b[", "TERM=xterm-256color"
	apply := func(env ...string) string {
		command := exec.CommandContext(t.Context(), "interlock", "apply")
		command.Env = r.Env(env...)
		screen, err := pty.Start(command)
		require.NoError(t, err)
		defer screen.Close()
		text, _ := io.ReadAll(screen) // A terminal ends with an error.
		require.ErrorAs(t, command.Wait(), new(*exec.ExitError))
		require.Contains(t, string(text), "name the specs")
		return string(text)
	}
	assert.Contains(t, apply(terminal), escape)
	assert.NotContains(t, apply(terminal, "NO_COLOR=1"), escape)
	asProcesses(r, terminal)
	assert.NotContains(t, r.Interlock(rig.ExitInvalid, "apply").Stderr, escape)
}

func TestTheShellCompletesIDs(t *testing.T) {
	r := rig.New(t)
	fleet := r.ID
	r.Serving(r.Spot(rig.OldImage, 0))
	r.Apply(rig.ExitHalted, r.Subnets(sandbox.PrivateSubnet, "{timeout: 200ms}"))
	offers := func(words ...string) string {
		return r.Interlock(0, append([]string{"__complete"}, words...)...).Stdout
	}
	r.Eventually("the halt to be listed", func() bool { return offers("retry", r.ID[:len(r.ID)-3]) == r.ID+"\tHalted NoRoute\n:4\n" })
	// A completion gives up after two seconds, and offers nothing.
	var offered string
	r.Eventually("the fleet to be offered", func() bool {
		offered = offers("scale", "")
		return strings.Contains(offered, fleet)
	})
	assert.NotContains(t, offered, r.ID)
	assert.NotContains(t, offers("retry", "fleet/"), fleet)
}

// onTerminal runs a command on a terminal of 100 columns, types an answer, and returns the screen.
func onTerminal(r *rig.Rig, answer string, args ...string) (text string, exit int) {
	command := exec.CommandContext(r.Context(), "interlock", args...)
	command.Env = r.Env("TERM=xterm", "NO_COLOR=1")
	screen, err := pty.StartWithSize(command, &pty.Winsize{Rows: 24, Cols: 100})
	require.NoError(r, err)
	defer screen.Close()
	_, err = screen.WriteString(answer)
	require.NoError(r, err)
	shown, _ := io.ReadAll(screen) // A terminal ends with an error.
	_ = command.Wait()             // The exit code tells.
	return string(shown), command.ProcessState.ExitCode()
}

func TestATerminalIsAskedBeforeAFleetIsLeftUnmanaged(t *testing.T) {
	r := rig.New(t)
	r.Cloud.Inject(sandbox.Fault{Action: "RequestSpotFleet", Mode: sandbox.Denied})
	r.Apply(rig.ExitHalted, r.Spot(rig.OldImage, 1))
	r.AwaitListedAs(r.ID, core.Halted, core.AccessDenied)
	table, _ := onTerminal(r, "", "status")
	rows := rig.LinesWith(table, r.ID)
	require.Len(t, rows, 1)
	assert.Len(t, []rune(strings.TrimSpace(rows[0])), 100, "it is cut to fit")

	text, exit := onTerminal(r, "\n", "abort", r.ID)
	assert.Equal(t, rig.ExitInvalid, exit)
	assert.Contains(t, text, "will keep running")
	assert.Equal(t, core.Halted, r.Status().Phase)
	onTerminal(r, "yes\n", "abort", r.ID)
	r.Await(core.Aborted, core.AbortRequested)
}
