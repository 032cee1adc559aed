package rig

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql"
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/schema"
	versions "go.temporal.io/server/schema/postgresql/v12"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/devserver"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// StartTemporal starts the server that a suite shares, in this process, and returns its address.
func StartTemporal(logFile string) string {
	widenStacks()
	server, err := devserver.Start(context.Background(), devserver.Options{
		LogFile: logFile, Namespace: client.DefaultNamespace, Attributes: core.Attributes(), RunLength: RunLength,
	})
	check(err)
	return server.Address
}

// startTemporalProcess has a build of tests/rig/temporal do the same.
func startTemporalProcess(program, logFile string) (address string, stop func()) {
	command := exec.CommandContext(context.Background(), program, logFile)
	command.Stderr = os.Stderr
	lifeline, err := command.StdinPipe()
	check(err)
	output, err := command.StdoutPipe()
	check(err)
	check(command.Start())
	_, err = fmt.Fscanln(output, &address)
	check(err)
	return address, func() {
		check(lifeline.Close())
		check(command.Wait())
	}
}

// serveTemporal is the command `temporal-server PORT DATABASE-PORT`.
func serveTemporal() {
	const historyShards = 4
	widenStacks()
	port, err := strconv.Atoi(os.Args[1])
	check(err)
	_, err = devserver.StartOn(context.Background(), PostgresAt(os.Args[2]), historyShards, devserver.Options{
		Port: port, Namespace: client.DefaultNamespace, Attributes: core.Attributes(), RunLength: RunLength,
	})
	check(err)
	select {}
}

// PostgresAt is how a Temporal server reaches the tests' PostgreSQL.
func PostgresAt(port string) *config.SQL {
	return &config.SQL{
		PluginName: postgresql.PluginNamePGX, ConnectProtocol: "tcp", ConnectAddr: "127.0.0.1:" + port,
		User: testbed.PostgresName, DatabaseName: testbed.PostgresName,
		// Each connection is a process, so they are few and are kept.
		MaxConns: 4, MaxIdleConns: 4,
	}
}

// InstallSchemas puts the workflows and their listing in one database.
func InstallSchemas(tb testing.TB, database *config.SQL) {
	tb.Helper()
	admin, err := sql.NewSQLAdminDB(sqlplugin.DbKindUnknown, database, resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
	require.NoError(tb, err)
	defer admin.Close()
	for _, store := range []string{"temporal", "visibility"} {
		script, err := fs.ReadFile(schema.Assets(), "postgresql/v12/"+store+"/schema.sql")
		require.NoError(tb, err)
		require.NoError(tb, admin.Exec(string(script)))
	}
	require.NoError(tb, admin.CreateSchemaVersionTables())
	require.NoError(tb, admin.UpdateSchemaVersion(database.DatabaseName, versions.Version, versions.Version))
}

// widenStacks has new goroutines start with a stack that fits a request to Temporal, which otherwise
// spends a tenth of its time outgrowing smaller ones. The runtime has no setting for that: it takes
// the average of the stacks that it last collected, which one very deep goroutine is enough to raise.
func widenStacks() {
	const frame, depth = 64 << 10, 1000
	var descend func(int) byte
	descend = func(left int) byte {
		if left == 0 {
			select {}
		}
		var ballast [frame]byte
		ballast[left] = descend(left - 1)
		return ballast[frame-left]
	}
	go descend(depth)
}
