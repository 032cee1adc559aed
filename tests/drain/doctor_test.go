package drain

import (
	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/tests/rig"
)

func doctorNamesEachMissingVerb(r rig.KubeRig) {
	r.StopWorker()
	r.Settings.Limits.Namespaces = config.AllowList{"default"}
	r.StartWorker()
	assert.Regexp(r, `pass +Kubernetes permissions for scale-downs in default`, r.Interlock(0, "doctor").Stdout)

	r.StopWorker()
	r.Kubernetes = r.AccessOf(r, "default").Config
	r.StartWorker()
	assert.ElementsMatch(r, append(r.Granted(r), "Kubernetes cluster on record"), r.FailedChecks())
}
