//go:build unix

package sandbox_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// machine is a node whose scripts really run.
type machine struct {
	node
	home string
}

func newMachine(t *testing.T, env ...string) machine {
	t.Helper()
	dir := t.TempDir() // It is removed after the cloud has closed.
	n := newNode(t)
	n.cloud.ExecuteIn(dir, env...)
	return machine{n, filepath.Join(dir, n.id)}
}

func (n node) shell(lines ...string) {
	n.send("AWS-RunShellScript", map[string][]string{"commands": lines})
}

// ended waits for the latest command.
func (n node) ended() (latest sandbox.Command) {
	soon(n.T, func() bool {
		commands := n.cloud.Commands()
		latest = commands[len(commands)-1]
		return latest.Status != "InProgress"
	})
	return latest
}

func (m machine) lines(file string) int {
	text, _ := os.ReadFile(filepath.Join(m.home, file)) // None is empty.
	return strings.Count(string(text), "\n")
}

// beat writes for as long as it lives, and from a child, which only the end of its group stops.
const beat = "(while :; do echo >>beats; sleep 0.01; done) &"

func (m machine) assertStill() {
	before := m.lines("beats")
	time.Sleep(100 * time.Millisecond)
	assert.Equal(m, before, m.lines("beats"))
}

func TestNothingRunsByDefault(t *testing.T) {
	n := newNode(t)
	n.shell("exit 1")
	assert.Equal(t, "Success", n.ended().Status)
}

func TestAScriptRunsInItsOwnWorld(t *testing.T) {
	t.Setenv("OUTSIDE", "leaked")
	m := newMachine(t, "GIVEN=first", "GIVEN=last")
	m.cloud.SetParameter("/db/host", "db1")
	m.shell(`echo "$OUTSIDE$GIVEN {{ssm:/db/host}} $INTERLOCK_STATE_DIR"`, "echo >here", "echo oops >&2", "exit 3")
	assert.Equal(t, sandbox.Result{ExitCode: 3, Stdout: "last db1 " + m.home + "/state\n", Stderr: "oops\n"}, m.ended().Result)
	assert.Equal(t, 1, m.lines("here"))

	m.shell("exit 168")
	assert.Equal(t, "Success", m.ended().Status)
	m.shell("echo {{ssm:/none}} >here")
	assert.Equal(t, "Failed", m.ended().Status)
}

func TestOnCommandIsAskedFirst(t *testing.T) {
	m := newMachine(t)
	m.endAs(sandbox.Result{ExitCode: 9})
	m.shell("echo >>runs")
	assert.Equal(t, 9, m.ended().ExitCode)
	m.endAs(sandbox.Result{Hold: true})
	m.shell("echo >>runs")
	m.endAs(sandbox.Result{})
	assert.Equal(t, "Success", m.ended().Status)
	assert.Equal(t, 1, m.lines("runs"))
}

func TestATimeoutKillsTheGroup(t *testing.T) {
	m := newMachine(t)
	m.send("AWS-RunShellScript", map[string][]string{"commands": {beat, "wait"}, "executionTimeout": {"1"}})
	assert.Equal(t, "TimedOut", m.ended().Status)
	m.assertStill()
}

func TestTheAgentWaitsForWhatHoldsItsPipes(t *testing.T) {
	m := newMachine(t)
	m.send("AWS-RunShellScript", map[string][]string{"commands": {beat, "exit 0"}, "executionTimeout": {"1"}})
	assert.Equal(t, "TimedOut", m.ended().Status)
	m.assertStill()
}

func TestCloseKillsWhatAScriptLeftBehind(t *testing.T) {
	dir := t.TempDir()
	cloud, err := sandbox.Start(t.Context(), sandbox.Options{})
	require.NoError(t, err)
	n := node{t, cloud, ssm.NewFromConfig(plain(cloud)), cloud.AddInstance(sandbox.Instance{})}
	m := machine{n, filepath.Join(dir, n.id)}
	defer m.assertStill()
	defer cloud.Close()

	cloud.ExecuteIn(dir)
	m.shell("exec >/dev/null 2>&1", beat)
	assert.Equal(t, "Success", m.ended().Status)
	soon(t, func() bool { return m.lines("beats") > 2 })
}

func TestARestartedAgentRunsTheScriptAgain(t *testing.T) {
	for _, kill := range []bool{true, false} {
		m := newMachine(t)
		m.shell("if [ -e beats ]; then exit 7; fi", beat, "wait")
		soon(t, func() bool { return m.lines("beats") > 0 })
		m.cloud.RestartAgent(m.id, kill)
		assert.Equal(t, 7, m.ended().ExitCode)
		if kill {
			m.assertStill()
		} else {
			before := m.lines("beats")
			soon(t, func() bool { return m.lines("beats") > before })
		}
	}
}

func TestPowerShellRuns(t *testing.T) {
	if _, err := exec.LookPath("pwsh"); err != nil || testing.Short() {
		t.Skip("pwsh is not installed")
	}
	m := newMachine(t)
	m.cloud.SetImage(m.cloud.Instance(m.id).Image, sandbox.Image{Windows: true})
	m.send("AWS-RunPowerShellScript", map[string][]string{"commands": {"Write-Output (1 + 1)", "exit 4"}})
	assert.Equal(t, sandbox.Result{ExitCode: 4, Stdout: "2\n"}, m.ended().Result)
}
