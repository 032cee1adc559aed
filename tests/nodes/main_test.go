//go:build nodes

// Package nodes runs Interlock, with default settings, against real kubelets and containers. It needs root; see `make nodes`.
package nodes

import (
	"log"
	"os"
	"strings"
	"testing"

	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func TestMain(m *testing.M) {
	// This binary is also the interlock that the tests run.
	if isSuite := strings.HasSuffix(os.Args[0], ".test"); !isSuite || os.Getpid() == 1 {
		rig.Main(m)
		return
	}
	if err := testbed.Isolated(); err != nil {
		log.Fatal(err)
	}
}
