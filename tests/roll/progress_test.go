package roll

import (
	"io"
	"os/exec"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestProgressShowsInTheWebUIAndOnATerminal(t *testing.T) {
	r := rig.New(t)
	r.NodeGroup(in(a, b))
	r.Release(rig.NewImage)
	r.Submit(r.Roll().With("canary", "{bake: 1s, approve: true}"))
	r.Await(core.Waiting, core.AwaitingApproval)

	assert.Regexp(t, `\| us\S+1a \| 1 \| 0 \| 0 \|\n\| us\S+1b \| 0 \| 0 \| 1 \|`, r.Page(r.ID))

	command := exec.CommandContext(t.Context(), "interlock", "approve", r.ID, "--wait")
	command.Env = r.Env("TERM=xterm", "NO_COLOR=1")
	screen, err := pty.Start(command)
	require.NoError(t, err)
	defer screen.Close()
	text, _ := io.ReadAll(screen) // A terminal ends with an error.
	require.NoError(t, command.Wait(), string(text))
	assert.Regexp(t, b+` +0 +1 +0`, string(text))
	assert.Contains(t, string(text), ansi.EraseScreenBelow, "the table is redrawn in place")
}
