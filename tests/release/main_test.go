// Package release has the end-to-end tests of the Release kind.
package release

import (
	"testing"

	"github.com/interlock-ops/interlock/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
