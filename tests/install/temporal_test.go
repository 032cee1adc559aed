//go:build install

package install

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// It follows docs/temporal.md, with Temporal's own programs.
func TestTheRecipeForTemporal(t *testing.T) {
	r, database := rig.NewIdle(t), testbed.StartPostgres(t)
	port := testbed.FreePort(t)
	for range 7 {
		testbed.FreePort(t) // The server takes these too.
	}
	address := "127.0.0.1:" + port
	env := testbed.Env(t, "SQL_HOST=127.0.0.1", "SQL_PORT="+database.Port, "SQL_USER="+testbed.PostgresName, "SQL_PASSWORD=unchecked",
		"FRONTEND_PORT="+port, "TEMPORAL_ADDRESS="+address, "TEMPORAL_NAMESPACE=interlock", "INTERLOCK_TEMPORAL_TASK_QUEUE="+r.Settings.Temporal.TaskQueue)
	start := func() *testbed.Process {
		run(t, env, "sh", testbed.Shipped("deploy/temporal/schema.sh"))
		// The rig has a temporal-server of its own, earlier on the PATH.
		program := testbed.Shipped(".testbed-install/bin/temporal-server")
		return testbed.Start(t, env, port, program, "--config-file", testbed.Shipped("deploy/temporal/config.yaml"), "--allow-no-auth", "start")
	}

	server := start()
	run(t, env, "temporal", "operator", "namespace", "create", "--namespace", "interlock", "--retention", "30d")
	r.Eventually("the namespace", func() bool { return rig.Execute(t, env, "", "temporal", "workflow", "list").Exit == 0 })
	r.Command = func(stdin string, args ...string) rig.Result { return rig.Execute(t, env, stdin, "interlock", args...) }
	r.RunWorker([]string{"INTERLOCK_TEMPORAL_ADDRESS=" + address, "INTERLOCK_TEMPORAL_NAMESPACE=interlock"})
	r.Serving(r.Spot(rig.OldImage, 2))
	assert.Regexp(t, "pass +Search attributes", r.Interlock(0, "doctor").Stdout)

	// This is an upgrade too: the server stops, the schema is brought up to date, and it starts again.
	server.Kill()
	start()
	r.Eventually("Temporal to serve again", func() bool { return r.Try("", "status", r.ID).Exit == 0 })
	r.Control(0, "scale", "1")
	r.Only(rig.OldImage, 1)
	r.Eventually("the audit log", func() bool { return r.Interlock(0, "audit", "--destroyed").Stdout != "" })
}
