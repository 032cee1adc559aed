package testbed

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Freeze stops a process, which keeps its connections and knows nothing of it. It returns once every thread has stopped.
func (p *Process) Freeze(tb testing.TB) (thaw func()) {
	tb.Helper()
	require.NoError(tb, p.command.Process.Signal(syscall.SIGSTOP))
	var status syscall.WaitStatus
	_, err := syscall.Wait4(p.PID(), &status, syscall.WUNTRACED, nil)
	require.NoError(tb, err)
	require.False(tb, status.Exited() || status.Signaled(), "the process has ended")
	return func() { require.NoError(tb, p.command.Process.Signal(syscall.SIGCONT)) }
}
