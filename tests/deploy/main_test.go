// Package deploy has the end-to-end tests of the Deploy kind.
package deploy

import (
	"testing"

	"github.com/interlock-ops/interlock/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
