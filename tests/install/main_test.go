//go:build install

// Package install tries the ways to install Interlock that need large downloads. `make install-tests` runs it.
package install

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func TestMain(m *testing.M) { rig.Main(m) }

// run requires a program to succeed, and returns what it printed.
func run(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	got := rig.Execute(t, env, "", testbed.Program(t, program), args...)
	require.Zero(t, got.Exit, "%s%s", got.Stdout, got.Stderr)
	return got.Stdout
}
