package endpoint

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
)

func TestAStormIsOneShortMessageOfInertText(t *testing.T) {
	halted := core.Summary{ID: "drain/us-east-1/i-1", Phase: core.Halted, Reason: core.CommandFailed, Message: "it wrote `<!channel>`\n& more"}
	m := Webhook{UI: "https://ui.example/", Namespace: "farm"}.compose(core.Notification{Operations: slices.Repeat([]core.Summary{halted}, 300)})
	lines := strings.Split(m.Text, "\n")
	assert.Equal(t, "*Halted* (CommandFailed) <https://ui.example/namespaces/farm/workflows/drain%2Fus-east-1%2Fi-1|drain/us-east-1/i-1>: "+
		"`it wrote '&lt;!channel&gt;' &amp; more`", lines[0])
	assert.Equal(t, []string{"…and 290 more. See `interlock status`."}, lines[10:])
	assert.Len(t, m.Operations, 300)
}
