// Package drain has the end-to-end tests of the drain, and of the notices and hooks that begin one.
package drain

import (
	"testing"

	"github.com/interlock-ops/interlock/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
