package scaledown

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/tests/rig"
)

// byJob is a check whose Job runs a script.
func byJob(r rig.SetRig, script string) string {
	job := strings.Replace(r.PodRunning(script), "{", fmt.Sprintf(`{"namespace": %q, `, r.Namespace), 1)
	return "[{name: smoke, job: " + job + "}]"
}

func aJobHoldsBackEachStep(r rig.SetRig) {
	r.Brokers(2)
	r.StartWorker()
	// The check fails while the file is there.
	broken := filepath.Join(r.Inbox, "broken")
	require.NoError(r, os.WriteFile(broken, nil, 0o600))
	spec := r.To(1).With("checks", byJob(r, `[ ! -e "$INBOX/broken" ]`))
	assert.Contains(r, r.Try(spec.String(), "plan", "-f", "-").Stdout, "the check smoke is not checked")

	halted := apply(r, rig.ExitHalted, spec)
	assert.Equal(r, checks.Failing, halted.Reason, halted.Message)
	assert.Equal(r, 2, r.Replicas())

	halted = r.Control(rig.ExitHalted, "override", "--proof", "Checks", "--reason", "it is the broken broker that goes")
	assert.Equal(r, checks.Failing, halted.Reason, halted.Message)
	assert.Equal(r, 100, r.Moved())
	assert.Empty(r, halted.Halt.Proofs, "no override unlocks a deletion")
	assert.Empty(r, r.Kubelet.Destroyed(r.Namespace))

	require.NoError(r, os.Remove(broken))
	assert.Equal(r, core.ScaledDown, r.Control(0, "retry").Reason)
	assert.Contains(r, r.History(), "every check passes: smoke")
	r.ReplayHistories("scaledown-checks")
}
