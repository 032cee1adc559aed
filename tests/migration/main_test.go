// Package migration has the end-to-end tests of the Migration kind.
package migration

import (
	"testing"

	"github.com/interlock-ops/interlock/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
