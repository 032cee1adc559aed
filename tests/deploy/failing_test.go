package deploy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestAnImageThatCannotBePulledHaltsLongBeforeTheTimeout(t *testing.T) {
	r := onFargate(rig.NewIdle(t))
	r.Cloud.SetContainerImage("app:2", sandbox.ContainerImage{Unpullable: true})
	status := r.Apply(rig.ExitHalted, r.Deploy("web:2", ""))
	assert.Equal(t, core.ImagePull, status.Reason)
	assert.Regexp(t, `web:2 has 0 of 2 healthy, and \d+ of its tasks have failed .*CannotPullContainerError`, status.Message)

	// The image is pushed. The failures from before the retry count no longer.
	r.Cloud.SetContainerImage("app:2", sandbox.ContainerImage{})
	assert.Equal(t, core.Deployed, r.Control(0, "retry").Reason)
	assert.Equal(t, 1, updates(r))
	r.ReplayHistories("deploy-unpullable")
}

func TestTasksThatKeepFailingAreRolledBack(t *testing.T) {
	t.Parallel()
	for cause, image := range map[string]sandbox.ContainerImage{
		"Essential container in task exited": {Crash: true}, "failed container health checks": {Unhealthy: true},
	} {
		t.Run(cause, func(t *testing.T) {
			r := onFargate(rig.NewIdle(t))
			r.Cloud.SetContainerImage("app:2", image)
			status := r.Apply(rig.ExitFailed, r.Deploy("web:2", "").With("rollback", "true"))
			assert.Equal(t, core.RolledBack, status.Reason)
			assert.Contains(t, status.Message, cause)
			assert.Equal(t, "web:1 to web:2", revisions(r, status))
			r.RequireOnly("web:1", 2)
			if image.Crash {
				// A pipeline that rolls back whatever has failed must not go back any further, nor forward.
				assert.Equal(t, core.AlreadyUndone, r.Apply(0, undo(r, "{}")).Reason)
				assert.Equal(t, core.Deployed, r.Apply(0, r.Deploy(r.Revision("app:3", time.Second), "")).Reason)
				r.ReplayHistories("deploy-crashing")
			}
		})
	}
}
