package faults

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"

	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// temporalCluster is Temporal as it runs in production: a process of its own, on PostgreSQL.
type temporalCluster struct {
	database *testbed.Postgres
	server   *testbed.Process
	port     string
	client   client.Client
}

func startCluster(t *testing.T) *temporalCluster {
	t.Helper()
	c := &temporalCluster{database: testbed.StartPostgres(t), port: testbed.FreePort(t)}
	rig.InstallSchemas(t, rig.PostgresAt(c.database.Port))
	c.startServer(t)
	options := client.Options{HostPort: c.address(), Logger: temporallog.NewStructuredLogger(slog.New(slog.DiscardHandler))}
	// The port opens a moment before the frontend is healthy.
	require.EventuallyWithT(t, func(try *assert.CollectT) {
		var err error
		c.client, err = client.DialContext(t.Context(), options)
		assert.NoError(try, err)
	}, rig.Timeout, 50*time.Millisecond)
	t.Cleanup(c.client.Close)
	return c
}

func (c *temporalCluster) address() string { return "127.0.0.1:" + c.port }

func (c *temporalCluster) startServer(t *testing.T) {
	t.Helper()
	c.server = testbed.Start(t, testbed.Env(t), c.port, "temporal-server", c.port, c.database.Port)
}
