// Package scaledown has the end-to-end tests of the ScaleDown kind.
package scaledown

import (
	"testing"

	"github.com/interlock-ops/interlock/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
