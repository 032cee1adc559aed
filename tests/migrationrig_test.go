package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// dbRig is a rig with one instance, on which the scripts that are sent really run.
type dbRig struct {
	*rig
	instance string
	// dir is $DIR to them, and has the cloud-init that they find.
	dir string
}

const (
	// logged leaves a line for each time that it runs, and held waits while there is a file named hold.
	logged = `echo "${STAGE:-real}" >> "$DIR/log"`
	held   = `while [ -e "$DIR/hold" ]; do sleep 0.1; done`
)

func (r *rig) withDatabase(instance sandbox.Instance) dbRig {
	db := dbRig{r, r.cloud.AddInstance(instance), r.TempDir()}
	db.program("cloud-init", `. "$DIR/cloud-init.state"`)
	db.cloudInit("done", 0)
	r.cloud.ExecuteIn(db.dir, append([]string{"DIR=" + db.dir, "PATH=" + db.dir + ":" + os.Getenv("PATH")}, testbed.QuietPowerShell...)...)
	return db
}

// program puts a shell script on the instance's path.
func (r dbRig) program(name, script string) {
	require.NoError(r, os.WriteFile(filepath.Join(r.dir, name), []byte("#!/bin/sh\n"+script), 0o700))
}

func (r dbRig) cloudInit(status string, exit int) {
	next := filepath.Join(r.dir, "next")
	require.NoError(r, os.WriteFile(next, fmt.Appendf(nil, "echo 'status: %s'; echo 'detail: package_update'; exit %d", status, exit), 0o600))
	require.NoError(r, os.Rename(next, filepath.Join(r.dir, "cloud-init.state")))
}

func yamlList(items ...string) string {
	for i, item := range items {
		items[i] = fmt.Sprintf("%q", item)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// version is a spec that runs commands, and makes its operation the rig's.
func (r dbRig) version(version string, commands ...string) spec {
	r.id = "migration/" + r.region + "/prod-db/schema/" + version
	return spec{"kind": "Migration", "region": r.region, "scope": "prod-db", "name": "schema", "version": version, "instanceId": r.instance, "commands": yamlList(commands...)}
}

func (r dbRig) document(version, name string) spec {
	return r.version(version).with("commands", "").with("document", name)
}

// runs returns what the commands have logged.
func (r dbRig) runs() []string {
	log, err := os.ReadFile(filepath.Join(r.dir, "log"))
	if !os.IsNotExist(err) {
		require.NoError(r, err)
	}
	return strings.Fields(string(log))
}

func (r dbRig) awaitRuns(n int) {
	r.Helper()
	r.eventually(fmt.Sprint(n, " runs"), func() bool { return len(r.runs()) >= n })
}

func (r dbRig) holdRuns() (release func()) {
	path := filepath.Join(r.dir, "hold")
	require.NoError(r, os.WriteFile(path, nil, 0o600))
	return func() { require.NoError(r, os.Remove(path)) }
}

func isMigration(command sandbox.Command) bool {
	return strings.HasPrefix(command.Comment, "interlock migration ")
}

// sent returns the migrations' commands, without the probes.
func (r dbRig) sent() []sandbox.Command {
	return slices.DeleteFunc(r.cloud.Commands(), func(command sandbox.Command) bool { return !isMigration(command) })
}

// migrationsEnd has each migration's command end so, without running.
func (r dbRig) migrationsEnd(result sandbox.Result) {
	r.cloud.OnCommand(func(command sandbox.Command) sandbox.Result {
		if isMigration(command) {
			return result
		}
		return sandbox.Result{}
	})
}

// seeThrough waits for success. It answers a halt as an operator would who finds that the command never came.
func (r dbRig) seeThrough() {
	r.Helper()
	for r.try("", "wait", r.id).exit == exitHalted {
		status := r.status()
		require.Equal(r, model.OutcomeUnknown, status.Reason, status.Message)
		for _, command := range r.sent() {
			require.NotContains(r, status.Message, command.Comment, "it halted over a command that SSM has")
		}
		r.run(0, "override", r.id, "--proof", "NotRun", "--reason", "SSM never had it", "--wait=false")
	}
	assert.Equal(r, model.Applied, r.control(0, "wait").Reason)
}

// wholeMigration has a dry run and a snapshot.
func (r dbRig) wholeMigration() spec {
	return r.version("42", logged).with("dryRun", "{parameters: {STAGE: dry}}").with("snapshots", "[all]")
}

// lifeOfAMigration must run each script exactly once.
func lifeOfAMigration(rig *rig) {
	r := rig.withDatabase(sandbox.Instance{})
	// A run is then seen under way, so that each read is made while an entry is open.
	r.cloud.Tune(func(o *sandbox.Options) { o.CommandTime = 150 * time.Millisecond })
	r.submit(r.wholeMigration())
	r.seeThrough()
	assert.Equal(r, []string{"dry", "real"}, r.runs())
}
