package devserver

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheKernelGivesAClaimedPortToNobodyElse(t *testing.T) {
	claimed, err := claimPorts(t.Context(), 0, 0, 0, 0)
	require.NoError(t, err)

	// Linux draws from about 7,000 ports, so this would meet one of the four some ten times.
	for range 20_000 {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address(0))
		require.NoError(t, err)
		require.NoError(t, listener.Close())
		require.NotContains(t, claimed, listener.Addr().(*net.TCPAddr).Port)
	}

	_, err = claimPorts(t.Context(), claimed...)
	require.NoError(t, err, "a server that asks for them by number")
}
