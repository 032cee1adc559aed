package worker

import (
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestColourIsOnlyForATerminalThatWantsIt(t *testing.T) {
	r := rig.NewIdle(t)
	const escape, terminal = "\x1b[", "TERM=xterm-256color"
	onTerminal := func(env ...string) string {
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
	assert.Contains(t, onTerminal(terminal), escape)
	assert.NotContains(t, onTerminal(terminal, "NO_COLOR=1"), escape)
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
