package upgrade

import (
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// playDeploys goes through every step, halt and control of the runbook.
func playDeploys(base *rig.Rig) {
	rig.LifeOfADeploy(base)
	r := rig.ServiceRig{Rig: base}
	r.Apply(rig.ExitInvalid, r.Deploy("web:9", ""))
	r.Cloud.SetContainerImage("app:2", sandbox.ContainerImage{Unpullable: true})
	r.Apply(rig.ExitHalted, r.Deploy("web:2", "").With("timeout", "1s"))
	r.Control(rig.ExitHalted, "retry", "--allow", "restartAgent")
	r.Control(rig.ExitFailed, "abort")
	r.Cloud.SetContainerImage("app:4", sandbox.ContainerImage{Unpullable: true})
	r.Apply(rig.ExitFailed, r.Deploy(r.Revision("app:4", time.Second), "").With("timeout", "6s").With("rollback", "true"))
	r.Apply(0, r.Deploy("", "").With("watch", "true"))
}
