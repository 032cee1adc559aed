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
	origin := core.Origin{Installation: "farm", Account: "111122223333", Cluster: "<prod>"}
	m := Webhook{UI: "https://ui.example/", Namespace: "farm", Origin: origin}.compose(core.Notification{Operations: slices.Repeat([]core.Summary{halted}, 300)})
	lines := strings.Split(m.Text, "\n")
	assert.Equal(t, "*Halted* (CommandFailed) <https://ui.example/namespaces/farm/workflows/drain%2Fus-east-1%2Fi-1|drain/us-east-1/i-1>: "+
		"`it wrote '&lt;!channel&gt;' &amp; more`", lines[0])
	assert.Equal(t, []string{"…and 290 more. See `interlock status`.", "From the installation farm, account 111122223333, cluster &lt;prod&gt;"}, lines[10:])
	assert.Equal(t, origin, m.Origin)
	assert.Len(t, m.Operations, 300)
}
