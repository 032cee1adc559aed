// Package roll has the end-to-end tests of the Roll kind, and of the gates.
package roll

import (
	"testing"

	"github.com/interlock-ops/interlock/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
