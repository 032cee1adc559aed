package worker

import (
	"github.com/interlock-ops/interlock/tests/rig"
)

// asProcesses has the rig's commands run as processes.
func asProcesses(r *rig.Rig, env ...string) {
	env = r.Env(env...)
	r.Command = func(stdin string, args ...string) rig.Result {
		return rig.Execute(r.T, env, stdin, "interlock", args...)
	}
}
