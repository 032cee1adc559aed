package migration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestAPausedMigrationRunsOnceAfterwards(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{})
	r.Pause()
	r.Submit(r.Version("42", rig.Logged))
	r.Await(core.Waiting, core.Paused)
	assert.Empty(t, r.Sent())
	assert.Zero(t, r.Cloud.Record().Count("PutParameter"), "it holds no claim on the ledger meanwhile")

	r.Resume()
	assert.Equal(t, core.Applied, r.Control(0, "wait").Reason)
	assert.Equal(t, []string{"real"}, r.Runs())
	r.ReplayHistories("pause-migration")
}
