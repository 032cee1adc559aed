package devserver

import (
	"context"
	"fmt"
	"net"
	"strconv"

	"go.temporal.io/server/common/testing/freeport"
)

// claimPorts checks that ports are free, and picks one for each 0. The servers
// would exit the process on one that is taken.
func claimPorts(ctx context.Context, ports ...int) ([]int, error) {
	for i, port := range ports {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address(port))
		if err != nil {
			return nil, fmt.Errorf("cannot use port %d: %w", port, err)
		}
		defer listener.Close()
		if port == 0 {
			// The servers take no listener, and need seconds to open their own. Meanwhile the
			// kernel could give the port above to another program, which it will not do with this one.
			ports[i] = freeport.MustGetFreePort()
		}
	}
	return ports, nil
}

func address(port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
