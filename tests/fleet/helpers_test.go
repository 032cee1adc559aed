package fleet

import (
	"testing"

	"github.com/interlock-ops/interlock/tests/rig"
)

func eachAPI(t *testing.T, test func(*rig.Rig, rig.API)) {
	t.Helper()
	t.Parallel()
	for _, api := range rig.APIs {
		t.Run(api.Name, func(t *testing.T) { test(rig.New(t), api) })
	}
}
