// Package worker has the end-to-end tests of what all kinds share: the worker, the command line, the client and the manual.
package worker

import (
	"testing"

	"github.com/interlock-ops/interlock/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
