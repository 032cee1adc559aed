// Package ready has the end-to-end tests of the Ready kind, and of the gates.
package ready

import (
	"testing"

	"github.com/interlock-ops/interlock/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
