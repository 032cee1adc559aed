package rig

import (
	"context"
	"os"
	"strconv"

	"go.temporal.io/sdk/client"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/devserver"
	"github.com/interlock-ops/interlock/tests/testbed"
)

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
