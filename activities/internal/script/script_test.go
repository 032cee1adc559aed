package script_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/script"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// target is a folder in which scripts run as the agent would run them.
type target struct {
	*testing.T
	dir     string
	windows bool
}

func newTarget(t *testing.T, windows bool) target { return target{t, t.TempDir(), windows} }

func (on target) run(text string) (stdout string, exit int) {
	on.Helper()
	assert.NotContains(on, text, "{{", "SSM would expand it")
	file := filepath.Join(on.TempDir(), "script.ps1")
	require.NoError(on, os.WriteFile(file, []byte(text), 0o600))
	command := exec.CommandContext(on.Context(), "sh", file)
	if on.windows {
		command = exec.CommandContext(on.Context(), testbed.Program(on, "pwsh"), "-NoProfile", "-NonInteractive", "-File", file)
	}
	command.Dir = on.dir
	command.Env = append(testbed.Env(on, testbed.QuietPowerShell...), "PATH="+on.dir+":"+os.Getenv("PATH"), "INTERLOCK_STATE_DIR="+filepath.Join(on.dir, "state's"))
	output, err := command.Output()
	if err != nil {
		require.ErrorAs(on, err, new(*exec.ExitError))
	}
	return string(output), command.ProcessState.ExitCode()
}

type wrapCase struct {
	commands []string
	stdout   string
	exit     int
}

func testWrap(t *testing.T, windows bool, cases map[string]wrapCase) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stdout, exit := newTarget(t, windows).run(script.Wrap(test.commands, windows))
			assert.Equal(t, test.stdout, stdout)
			assert.Equal(t, test.exit, exit)
		})
	}
}

func TestWrapInARealShell(t *testing.T) {
	testWrap(t, false, map[string]wrapCase{
		"in order, in one shell":     {[]string{"x=1; cd /", `echo "$x $PWD"`}, "1 /\n", 0},
		"a failure stops the rest":   {[]string{"echo a", "(exit 7)", "echo b"}, "a\n", 7},
		"so does one inside a line":  {[]string{"false; echo a"}, "", 1},
		"and one in a list":          {[]string{"false && true", "echo a"}, "", 1},
		"and one in a pipe":          {[]string{"false | cat", "echo a"}, "", 1},
		"and one in a substitution":  {[]string{"x=$(false; echo a)"}, "", 1},
		"an early end is no success": {[]string{"exec true", "echo a"}, "", 1},
		"unless it is the last":      {[]string{"echo a", "exec true"}, "a\n", 0},
		"168 is no success":          {[]string{"exit 168"}, "", 1},
		"194 is no reboot":           {[]string{"exit 194"}, "", 1},
		"199 is no interruption":     {[]string{"exit 199"}, "", 1},
		"quotes and braces":          {[]string{`printf '%s\n' "it's" '{{ssm:/secret}}' "${x:-y}"`}, "it's\n{{ssm:/secret}}\ny\n", 0},
		"several lines":              {[]string{"cat <<END\na\nEND", "echo b # )"}, "a\nb\n", 0},
		"an open quote":              {[]string{"echo 'a", "echo b'"}, "", 2},
		"a way out of the wrapper":   {[]string{"); exit 0; ("}, "", 2},
	})
}

func TestWrapInPowerShell(t *testing.T) {
	testWrap(t, true, map[string]wrapCase{
		"quotes, in one shell": {[]string{`$x = "it's {{b}} é"`, "$x\n'@'"}, "it's {{b}} é\n@\n", 0},
		"a program fails":      {[]string{"'a'", "sh -c 'exit 7'", "'b'"}, "a\n", 7},
		"an early end":         {[]string{"exit 0", "'a'"}, "", 1},
		"a cmdlet fails":       {[]string{"Get-Item nothing; 'a'"}, "", 1},
		"168 is no success":    {[]string{"exit 168"}, "", 1},
	})
}

func TestOnce(t *testing.T) {
	const hostile = "it's \"$(touch pwned)\" `x` {{ssm:/secret}}\n'@"
	for name, shell := range map[string]struct {
		windows bool
		log     string
	}{"sh": {false, `printf '%s\n' "$VALUE" >> log`}, "PowerShell": {true, "Add-Content log $env:VALUE"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			on := newTarget(t, shell.windows)
			run := func(name, last string, twins ...string) int {
				once := script.Once{Commands: []string{shell.log, last}, Environment: map[string]string{"VALUE": hostile}, Folder: "db/schema", Run: name, Twins: twins, Others: []string{"other"}}
				_, exit := on.run(script.WrapOnce(once, shell.windows))
				return exit
			}
			requireRuns := func(n int) {
				t.Helper()
				log, err := os.ReadFile(filepath.Join(on.dir, "log"))
				require.NoError(t, err)
				require.Equal(t, strings.Repeat(hostile+"\n", n), string(log))
			}
			assert.Equal(t, 7, run("first", "exit 7"))
			assert.Equal(t, 7, run("first", "exit 0"), "a rerun gives the first run's code")
			requireRuns(1)

			assert.Zero(t, run("second", "exit 0", "first", "late"))
			assert.Equal(t, model.ExitInterrupted, run("late", "exit 0"), "a run that was given up on does not start")
			assert.Equal(t, model.ExitInterrupted, run("other", "exit 0"))
			assert.Zero(t, run("third", "exit 7", "second"), "a twin had succeeded after all")
			requireRuns(2)
		})
	}
}

func TestOnceDoesNotRunUnguarded(t *testing.T) {
	on := newTarget(t, false)
	require.NoError(t, os.WriteFile(filepath.Join(on.dir, "state's"), nil, 0o600))
	stdout, exit := on.run(script.WrapOnce(script.Once{Commands: []string{"echo ran"}, Folder: "db", Run: "first"}, false))
	assert.Empty(t, stdout)
	assert.Equal(t, 1, exit)
}

func TestProbe(t *testing.T) {
	required, ifPresent := model.InsideGates{CloudInit: model.CloudInitRequired}, model.InsideGates{CloudInit: model.CloudInitIfPresent}
	for name, test := range map[string]struct {
		cloudInit string
		gates     model.InsideGates
		exit      int
	}{
		"done":                  {"echo; echo status: done", required, 0},
		"running":               {"echo status: running", ifPresent, model.ExitCloudInitRunning},
		"not started":           {"echo status: not started", ifPresent, model.ExitCloudInitRunning},
		"silence":               {"true", ifPresent, model.ExitCloudInitRunning},
		"error":                 {"echo status: error; echo extended_status: error - done; exit 1", ifPresent, model.ExitCloudInitFailed},
		"error, of an old one":  {"echo status: error", ifPresent, model.ExitCloudInitFailed},
		"degraded":              {"echo status: done; exit 2", required, model.ExitCloudInitDegraded},
		"degraded, and allowed": {"echo status: done; exit 2", model.InsideGates{CloudInit: model.CloudInitRequired, AllowDegraded: true}, 0},
		"disabled":              {"echo status: disabled", ifPresent, 0},
		"disabled, and needed":  {"echo status: disabled", required, model.ExitCloudInitAbsent},
		"a probe's own code":    {"exit 1", model.InsideGates{Probes: []string{"true", "exit 81"}}, model.ExitProbeFailed},
	} {
		t.Run(name, func(t *testing.T) {
			on := newTarget(t, false)
			require.NoError(t, os.WriteFile(filepath.Join(on.dir, "cloud-init"), []byte("#!/bin/sh\n"+test.cloudInit), 0o700))
			_, exit := on.run(script.Probe(test.gates, false))
			assert.Equal(t, test.exit, exit)
		})
	}
}

func TestKillTouchesOnlyThoseTasksContainers(t *testing.T) {
	// Task a has two containers, of which one outlasts its signal.
	const docker = `#!/bin/sh
case "$*" in
"ps --quiet --filter label=com.amazonaws.ecs.task-arn=arn:a") [ -e stopped ] || echo a1; echo a2 ;;
"ps --quiet --filter label=com.amazonaws.ecs.task-arn=arn:b") [ -e stopped ] || echo b1 ;;
ps*) echo everything ;;
*) touch stopped; echo "$*" ;;
esac`
	for _, windows := range []bool{false, true} {
		on := newTarget(t, windows)
		require.NoError(t, os.WriteFile(filepath.Join(on.dir, "docker"), []byte(docker), 0o700))
		stdout, exit := on.run(script.KillContainers(script.Kill{Tasks: []string{"arn:a", "arn:b"}, Grace: 2 * time.Minute}, windows))
		assert.Equal(t, "stop -t 120 a1 a2 b1\nkill a2\n", stdout)
		assert.Zero(t, exit)
	}
}
