package tests

import (
	"context"
	"io/fs"
	"log/slog"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql"
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/schema"
	versions "go.temporal.io/server/schema/postgresql/v12"

	"github.com/interlock-ops/interlock/internal/devserver"
	"github.com/interlock-ops/interlock/internal/model"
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
	installSchemas(t, postgresAt(c.database.Port))
	c.startServer(t)
	var err error
	c.client, err = client.DialContext(t.Context(), client.Options{HostPort: c.address(), Logger: temporallog.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	require.NoError(t, err)
	t.Cleanup(c.client.Close)
	return c
}

func (c *temporalCluster) address() string { return "127.0.0.1:" + c.port }

func (c *temporalCluster) startServer(t *testing.T) {
	t.Helper()
	c.server = testbed.Start(t, testbed.Env(t), c.port, "temporal-server", c.port, c.database.Port)
}

// serveTemporal is the command `temporal-server PORT DATABASE-PORT`.
func serveTemporal() {
	const historyShards = 4
	widenStacks()
	port, err := strconv.Atoi(os.Args[1])
	check(err)
	_, err = devserver.StartOn(context.Background(), postgresAt(os.Args[2]), historyShards, devserver.Options{
		Port: port, Namespace: client.DefaultNamespace, Attributes: model.Attributes(), RunLength: runLength,
	})
	check(err)
	select {}
}

func postgresAt(port string) *config.SQL {
	return &config.SQL{
		PluginName: postgresql.PluginNamePGX, ConnectProtocol: "tcp", ConnectAddr: "127.0.0.1:" + port,
		User: testbed.PostgresName, DatabaseName: testbed.PostgresName,
		// Each connection is a process, so they are few and are kept.
		MaxConns: 4, MaxIdleConns: 4,
	}
}

// installSchemas puts the workflows and their listing in one database.
func installSchemas(t *testing.T, database *config.SQL) {
	t.Helper()
	admin, err := sql.NewSQLAdminDB(sqlplugin.DbKindUnknown, database, resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
	require.NoError(t, err)
	defer admin.Close()
	for _, store := range []string{"temporal", "visibility"} {
		script, err := fs.ReadFile(schema.Assets(), "postgresql/v12/"+store+"/schema.sql")
		require.NoError(t, err)
		require.NoError(t, admin.Exec(string(script)))
	}
	require.NoError(t, admin.CreateSchemaVersionTables())
	require.NoError(t, admin.UpdateSchemaVersion(database.DatabaseName, versions.Version, versions.Version))
}
