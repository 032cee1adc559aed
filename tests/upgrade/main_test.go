// Package upgrade has the end-to-end tests of an upgrade from the last release.
package upgrade

import (
	"testing"

	"github.com/interlock-ops/interlock/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
