// Package fleet has the end-to-end tests of the Fleet kind.
package fleet

import (
	"testing"

	"github.com/interlock-ops/interlock/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
