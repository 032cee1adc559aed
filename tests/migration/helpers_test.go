package migration

import (
	"path/filepath"

	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// runOnInstance runs a script that SSM was given, without SSM hearing of it.
func runOnInstance(r rig.MigrationRig, script string) {
	env := testbed.Env(r, "DIR="+r.Dir, "INTERLOCK_STATE_DIR="+filepath.Join(r.Dir, r.Instance, "state"))
	r.Expect(0, rig.Execute(r.T, env, "", "sh", "-c", script))
}
