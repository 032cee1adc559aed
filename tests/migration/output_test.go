package migration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestAFailureReadsTheSameFromSSMsListing(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{})
	r.Cloud.Inject(sandbox.Fault{Action: "GetCommandInvocation", Mode: sandbox.Empty})

	status := r.Apply(rig.ExitHalted, r.Version("42", "echo no such table >&2", "false"))
	assert.Regexp(t, `exited 1: no such table$`, status.Message)

	status = r.Apply(rig.ExitHalted, r.Version("42", "echo altering users", "echo no such table >&2", "false"))
	assert.Regexp(t, `exited 1: altering users no such table$`, status.Message)
}

func TestAValueThatSSMCutsShortIsHidden(t *testing.T) {
	const value, keptBySSM = "tenant-4711-of-the-north", 24_000
	r := rig.New(t).WithDatabase(sandbox.Instance{})
	padding := strings.Repeat(".", keptBySSM-len("tenant-4711"))
	r.MigrationsEnd(sandbox.Result{ExitCode: 1, Stdout: padding + value})

	status := r.Apply(rig.ExitHalted, r.Version("42", rig.Logged).With("parameters", "{TENANT: "+value+"}"))
	assert.NotContains(t, status.Message, "tenant-")
	assert.Regexp(t, `exited 1: …\.+(\[hidden\])?$`, status.Message, "a read that lags shows only the padding")
}
