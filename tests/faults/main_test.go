// Package faults has the end-to-end tests of every kind under injected faults: the sweep, the seeded runs, and a cluster of real processes.
package faults

import (
	"testing"

	"github.com/interlock-ops/interlock/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
