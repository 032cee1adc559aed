package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// MigrationRig is a rig with one instance, on which the scripts that are sent really run.
type MigrationRig struct {
	*Rig
	Instance string
	// Dir is $DIR to them, and has the cloud-init that they find.
	Dir string
}

const (
	// Logged leaves a line for each time that it runs.
	Logged = `echo "${STAGE:-real}" >> "$DIR/log"`
	// Held waits while there is a file named hold.
	Held = `while [ -e "$DIR/hold" ]; do sleep 0.1; done`
)

// WithDatabase adds an instance on which migrations really run.
func (r *Rig) WithDatabase(instance sandbox.Instance) MigrationRig {
	db := MigrationRig{r, r.Cloud.AddInstance(instance), r.TempDir()}
	db.Program("cloud-init", `. "$DIR/cloud-init.state"`)
	db.CloudInit("done", 0)
	r.Cloud.ExecuteIn(db.Dir, append([]string{"DIR=" + db.Dir, "PATH=" + db.Dir + ":" + os.Getenv("PATH")}, testbed.QuietPowerShell...)...)
	return db
}

// Program puts a shell script on the instance's path.
func (r MigrationRig) Program(name, script string) {
	require.NoError(r, os.WriteFile(filepath.Join(r.Dir, name), []byte("#!/bin/sh\n"+script), 0o700))
}

// CloudInit sets what `cloud-init status` prints on the instance, and its exit code.
func (r MigrationRig) CloudInit(status string, exit int) {
	next := filepath.Join(r.Dir, "next")
	require.NoError(r, os.WriteFile(next, fmt.Appendf(nil, "echo 'status: %s'; echo 'detail: package_update'; exit %d", status, exit), 0o600))
	require.NoError(r, os.Rename(next, filepath.Join(r.Dir, "cloud-init.state")))
}

// YAMLList writes a list in YAML's flow style.
func YAMLList(items ...string) string {
	for i, item := range items {
		items[i] = fmt.Sprintf("%q", item)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// Version is a spec that runs commands, and makes its operation the rig's.
func (r MigrationRig) Version(version string, commands ...string) Spec {
	r.ID = "migration/" + r.Region + "/prod-db/schema/" + version
	return Spec{"kind": "Migration", "region": r.Region, "scope": "prod-db", "name": "schema", "version": version, "instanceId": r.Instance, "commands": YAMLList(commands...)}
}

// Document is a Migration that runs an SSM document.
func (r MigrationRig) Document(version, name string) Spec {
	return r.Version(version).With("commands", "").With("document", name)
}

// Runs returns what the commands have logged.
func (r MigrationRig) Runs() []string {
	log, err := os.ReadFile(filepath.Join(r.Dir, "log"))
	if !os.IsNotExist(err) {
		require.NoError(r, err)
	}
	return strings.Fields(string(log))
}

// AwaitRuns waits until n migrations have run on the instance.
func (r MigrationRig) AwaitRuns(n int) {
	r.Helper()
	r.Eventually(fmt.Sprint(n, " runs"), func() bool { return len(r.Runs()) >= n })
}

// HoldRuns keeps each migration from ending until release is called.
func (r MigrationRig) HoldRuns() (release func()) {
	path := filepath.Join(r.Dir, "hold")
	require.NoError(r, os.WriteFile(path, nil, 0o600))
	return func() { require.NoError(r, os.Remove(path)) }
}

func isMigration(command sandbox.Command) bool {
	return strings.HasPrefix(command.Comment, "interlock migration ")
}

// Sent returns the migrations' commands, without the probes.
func (r MigrationRig) Sent() []sandbox.Command {
	return slices.DeleteFunc(r.Cloud.Commands(), func(command sandbox.Command) bool { return !isMigration(command) })
}

// MigrationsEnd has each migration's command end so, without running.
func (r MigrationRig) MigrationsEnd(result sandbox.Result) {
	r.Cloud.OnCommand(func(command sandbox.Command) sandbox.Result {
		if isMigration(command) {
			return result
		}
		return sandbox.Result{}
	})
}

// SeeThrough waits for success. It answers a halt as an operator would who finds that the command never came.
func (r MigrationRig) SeeThrough() {
	r.Helper()
	for r.Try("", "wait", r.ID).Exit == ExitHalted {
		status := r.Status()
		require.Equal(r, core.OutcomeUnknown, status.Reason, status.Message)
		for _, command := range r.Sent() {
			require.NotContains(r, status.Message, command.Comment, "it halted over a command that SSM has")
		}
		r.Interlock(0, "override", r.ID, "--proof", "NotRun", "--reason", "SSM never had it", "--wait=false")
	}
	assert.Equal(r, core.Applied, r.Control(0, "wait").Reason)
}

// WholeMigration has a dry run and a snapshot.
func (r MigrationRig) WholeMigration() Spec {
	return r.Version("42", Logged).With("dryRun", "{parameters: {STAGE: dry}}").With("snapshots", "[all]")
}

// LifeOfAMigration must run each script exactly once.
func LifeOfAMigration(base *Rig) {
	r := base.WithDatabase(sandbox.Instance{})
	// A run is then seen under way, so that each read is made while an entry is open.
	r.Cloud.Tune(func(o *sandbox.Options) { o.CommandTime = 150 * time.Millisecond })
	r.Submit(r.WholeMigration())
	r.SeeThrough()
	assert.Equal(r, []string{"dry", "real"}, r.Runs())
}
