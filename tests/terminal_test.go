package tests

import (
	"io"
	"os/exec"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestColourIsOnlyForATerminalThatWantsIt(t *testing.T) {
	r := newIdleRig(t)
	const escape, terminal = "\x1b[", "TERM=xterm-256color"
	onTerminal := func(env ...string) string {
		command := exec.CommandContext(t.Context(), "interlock", "apply")
		command.Env = r.env(env...)
		screen, err := pty.Start(command)
		require.NoError(t, err)
		defer screen.Close()
		text, _ := io.ReadAll(screen) // A terminal ends with an error.
		require.ErrorAs(t, command.Wait(), new(*exec.ExitError))
		require.Contains(t, string(text), "name the specs")
		return string(text)
	}
	assert.Contains(t, onTerminal(terminal), escape)
	assert.NotContains(t, onTerminal(terminal, "NO_COLOR=1"), escape)
	r.asProcesses(terminal)
	assert.NotContains(t, r.run(exitInvalid, "apply").stderr, escape)
}

func TestTheShellCompletesIDs(t *testing.T) {
	r := newRig(t)
	fleet := r.id
	r.serving(r.spot(oldImage, 0))
	r.apply(exitHalted, r.subnets(sandbox.PrivateSubnet, "{timeout: 200ms}"))
	offers := func(words ...string) string { return r.run(0, append([]string{"__complete"}, words...)...).stdout }
	r.eventually("the halt to be listed", func() bool { return offers("retry", r.id[:len(r.id)-3]) == r.id+"\tHalted NoRoute\n:4\n" })
	assert.Contains(t, offers("scale", "fleet/"), fleet)
	assert.NotContains(t, offers("scale", ""), r.id)
	assert.NotContains(t, offers("retry", "fleet/"), fleet)
}
