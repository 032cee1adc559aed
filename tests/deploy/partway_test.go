package deploy

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestAStepThatFailsPartWayRecordsWhatItDid(t *testing.T) {
	t.Parallel()
	for step, call := range map[string]string{"stopTask": "StopTask", "killContainers": "SendCommand"} {
		t.Run(step, func(t *testing.T) {
			r := rig.NewIdle(t).WithService(2, sandbox.Service{Desired: 6})
			r.Agents(sandbox.AgentMissesSignals, r.Hosts...)
			stuck := r.Tasks()
			edit(r, func(s *sandbox.Service) { s.Desired = 0 })
			for _, task := range stuck {
				r.Cloud.StopTaskEarlier(task.ARN, 0)
			}
			// Past their stop timeout and the margin, all are stuck at the first look.
			time.Sleep(2 * time.Second)

			denial := r.Cloud.Inject(sandbox.Fault{Action: call, Mode: sandbox.Denied, Skip: 1})
			assert.Equal(t, core.AccessDenied, r.Apply(rig.ExitHalted, r.Deploy("", "[stopTask, killContainers]")).Reason)
			assert.Equal(t, 1, strings.Count(r.History(), step+" for "))

			denial.Remove()
			r.Control(0, "retry")
			assert.Equal(t, 2, strings.Count(r.History(), step+" for "), "the tasks that were left get the same step")
		})
	}
}
