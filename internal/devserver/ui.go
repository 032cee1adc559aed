package devserver

import (
	"context"
	"fmt"
	"net"
	"time"

	uiserver "github.com/temporalio/ui-server/v2/server"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	uioptions "github.com/temporalio/ui-server/v2/server/server_options"
)

// UI is a running Web UI.
type UI struct {
	URL    string
	server *uiserver.Server
}

// StartUI serves the Web UI on a port, or with 0 on any, and returns once it takes connections.
func (s *Server) StartUI(ctx context.Context, port int, namespace string) (*UI, error) {
	ports, err := claimPorts(ctx, port)
	if err != nil {
		return nil, err
	}
	ui := &UI{URL: "http://" + address(ports[0]), server: uiserver.NewServer(uioptions.WithConfigProvider(&uiconfig.Config{
		Host: host, Port: ports[0], TemporalGRPCAddress: s.Address, DefaultNamespace: namespace,
		EnableUI: true, HideLogs: true, DisableNewsFetch: true, CORS: uiconfig.CORS{CookieInsecure: true},
	}))}
	failed := make(chan error, 1)
	go func() { failed <- ui.server.Start() }()
	for {
		if connection, err := new(net.Dialer).DialContext(ctx, "tcp", address(ports[0])); err == nil {
			return ui, connection.Close()
		}
		select {
		case err := <-failed:
			return nil, fmt.Errorf("start the Web UI: %w", err)
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Stop ends the Web UI.
func (ui *UI) Stop() { ui.server.Stop() }
