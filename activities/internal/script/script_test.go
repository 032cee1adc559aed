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
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// target is a folder in which scripts run as the agent would run them.
type target struct {
	*testing.T
	dir     string
	windows bool
	// shell is what /bin/sh is: dash on Debian, and bash on Amazon Linux.
	shell string
	// env has the last word on the environment.
	env []string
}

func newTarget(t *testing.T, windows bool) target {
	return target{T: t, dir: t.TempDir(), windows: windows, shell: "sh"}
}

func (on target) write(name, text string) {
	on.Helper()
	path := filepath.Join(on.dir, name)
	require.NoError(on, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(on, os.WriteFile(path, []byte(text), 0o700))
}

// rooted moves the system's folders that a script uses into the target's.
func (on target) rooted(text string) string {
	return strings.NewReplacer("/var/lib/", on.dir+"/var/lib/", "/run/", on.dir+"/run/", "/.bottlerocket", on.dir+"/.bottlerocket").Replace(text)
}

func (on target) run(text string) (stdout string, exit int) {
	on.Helper()
	assert.NotContains(on, text, "{{", "SSM would expand it")
	file := filepath.Join(on.TempDir(), "script.ps1")
	require.NoError(on, os.WriteFile(file, []byte(text), 0o600))
	command := exec.CommandContext(on.Context(), on.shell, file)
	if on.windows {
		command = exec.CommandContext(on.Context(), testbed.Program(on, "pwsh"), "-NoProfile", "-NonInteractive", "-File", file)
	}
	command.Dir = on.dir
	command.Env = append(testbed.Env(on, testbed.QuietPowerShell...), "PATH="+on.dir+":"+os.Getenv("PATH"), "INTERLOCK_STATE_DIR="+filepath.Join(on.dir, "state's"))
	command.Env = append(command.Env, on.env...)
	// Like the agent, this waits until every process has closed the pipes.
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
		"and on a list's own line":   {[]string{"cd /missing && echo migrated\necho done"}, "", 1},
		"and in a loop's list":       {[]string{"for x in a b; do (exit 3) && echo $x; done; echo done"}, "", 3},
		"and in a function's list":   {[]string{"f() { false && true; echo a; }", "f"}, "", 1},
		"and in a substituted list":  {[]string{"x=$(false && true; echo a)\ny=`true && echo b`"}, "", 1},
		"and before a here-document": {[]string{"false && cat <<END | cat # why\na\nEND\necho b"}, "", 1},
		"lists that succeed":         {[]string{"true && cat <<END >&1;\na && b\nEND\ncase a in a) true && echo `true && echo é`;; esac; true &&\n{ echo c; }"}, "a && b\né\nc\n", 0},
		"a list that is handled":     {[]string{"false && true || echo a\nif false && true; then :; fi\nset +e; false && true; echo $?"}, "a\n1\n", 0},
		"a list in place of an if":   {[]string{"[ -e x ] && rm x\n[[ -e x ]] && rm x\nfor x in false true; do $x && break; done; echo a"}, "a\n", 0},
		"a list that cannot be read": {[]string{"echo a\nfalse && 'b"}, "", 2},
		"output with no newline":     {[]string{`printf ' a\\ *'`}, ` a\ *`, 0},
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
		"quotes, in one shell":                 {[]string{`$x = "it's {{b}} é"`, "$x\n'@'"}, "it's {{b}} é\n@\n", 0},
		"a program fails":                      {[]string{"'a'", "sh -c 'exit 7'", "'b'"}, "a\n", 7},
		"an early end":                         {[]string{"exit 0", "'a'"}, "", 1},
		"a program that is not the last fails": {[]string{"if ($true) { sh -c 'exit 7'\nsh -c 'echo a' }"}, "", 7},
		"unless the command reads exit codes":  {[]string{"sh -c 'exit 1'; if ($LASTEXITCODE -lt 8) { sh -c 'echo a' }"}, "a\n", 0},
		"statements of every shape": {[]string{
			"function f($x = 1) { $y = @{a = 1; b = 2}; return \"$($y.b)\" } # why\nfor ($i = 0; $i -lt 1; $i++) { f }; switch (1) { 1 { \"{ $({ x }) }\" } }",
		}, "2\n{  x  }\n", 0},
		"a cmdlet fails":    {[]string{"Get-Item nothing; 'a'"}, "", 1},
		"168 is no success": {[]string{"exit 168"}, "", 1},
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
			assert.Equal(t, ready.ExitInterrupted, run("late", "exit 0"), "a run that was given up on does not start")
			assert.Equal(t, ready.ExitInterrupted, run("other", "exit 0"))
			assert.Zero(t, run("third", "exit 7", "second"), "a twin had succeeded after all")
			requireRuns(2)
		})
	}
}

func TestASuccessWithOtherCommandsStopsARun(t *testing.T) {
	t.Parallel()
	for _, windows := range []bool{false, true} {
		on := newTarget(t, windows)
		on.write("state's/db/failed/exit", "7")
		_, exit := on.run(script.WrapOnce(script.Once{Commands: []string{"echo ran"}, Folder: "db", Run: "first", Rivals: []string{"failed"}}, windows))
		assert.Zero(t, exit)
		stdout, exit := on.run(script.WrapOnce(script.Once{Commands: []string{"echo ran"}, Folder: "db", Run: "second", Rivals: []string{"first"}}, windows))
		assert.Empty(t, stdout)
		assert.Equal(t, 1, exit)
	}
}

// The daemon lives until the script has returned, so a wrapper that waits for it gets "late" in its output.
func TestADaemonDoesNotHoldTheAgentsPipes(t *testing.T) {
	commands := []string{
		"echo before; echo before >&2",
		`nohup sh -c 'for i in $(seq 600); do [ -e returned ] || sleep 0.1; done; echo late && echo late >&2 && touch lived' &`,
	}
	for name, text := range map[string]string{
		"a drain":     script.Wrap(commands, false),
		"a probe":     script.Probe(ready.InsideGates{Probes: commands}, false),
		"a migration": script.WrapOnce(script.Once{Commands: commands, Folder: "db", Run: "first"}, false),
	} {
		for _, shell := range []string{"sh", "bash"} {
			t.Run(name+" in "+shell, func(t *testing.T) {
				t.Parallel()
				on := newTarget(t, false)
				on.shell = shell
				stdout, exit := on.run(text)
				assert.Zero(t, exit)
				assert.Contains(t, stdout, "before")
				assert.NotContains(t, stdout, "late")
				lived := filepath.Join(on.dir, "lived")
				assert.NoFileExists(t, lived)

				_, exit = on.run(script.WrapOnce(script.Once{Commands: []string{"test ! -e lived"}, Folder: "db", Run: "second"}, false))
				assert.Zero(t, exit, "the daemon does not hold the lock")
				on.write("returned", "")
				assert.Eventually(t, func() bool {
					_, err := os.Stat(lived)
					return err == nil
				}, time.Minute, 10*time.Millisecond, "the daemon can still write")
			})
		}
	}
}

func TestLongOutputIsPassedOn(t *testing.T) {
	stdout, exit := newTarget(t, false).run(script.Wrap([]string{"seq 100000", "exit 3"}, false))
	assert.Equal(t, 3, exit)
	assert.Len(t, strings.Fields(stdout), 100000)
}

func TestMarkersOutliveBottlerocketsControlContainer(t *testing.T) {
	on := newTarget(t, false)
	on.env = []string{"INTERLOCK_STATE_DIR="}
	text := on.rooted(script.WrapOnce(script.Once{Commands: []string{"echo ran"}, Folder: "db", Run: "first"}, false))

	on.write(".bottlerocket/rootfs", "")
	stdout, exit := on.run(text)
	assert.Empty(t, stdout, "nothing runs without the persistent mount")
	assert.Equal(t, 1, exit)

	on.write(".bottlerocket/host-containers/current/user-data", "")
	stdout, _ = on.run(text)
	assert.Equal(t, "ran\n", stdout)
	require.NoError(t, os.RemoveAll(filepath.Join(on.dir, "var")))
	stdout, exit = on.run(text)
	assert.Equal(t, "this run has ended before\n", stdout)
	assert.Zero(t, exit)
}

func TestOnceDoesNotRunUnguarded(t *testing.T) {
	on := newTarget(t, false)
	require.NoError(t, os.WriteFile(filepath.Join(on.dir, "state's"), nil, 0o600))
	stdout, exit := on.run(script.WrapOnce(script.Once{Commands: []string{"echo ran"}, Folder: "db", Run: "first"}, false))
	assert.Empty(t, stdout)
	assert.Equal(t, 1, exit)
}

func TestProbe(t *testing.T) {
	required, ifPresent := ready.InsideGates{CloudInit: ready.CloudInitRequired}, ready.InsideGates{CloudInit: ready.CloudInitIfPresent}
	for name, test := range map[string]struct {
		cloudInit string
		gates     ready.InsideGates
		exit      int
	}{
		"done":                  {"echo; echo status: done", required, 0},
		"running":               {"echo status: running", ifPresent, ready.ExitCloudInitRunning},
		"not started":           {"echo status: not started", ifPresent, ready.ExitCloudInitRunning},
		"silence":               {"true", ifPresent, ready.ExitCloudInitRunning},
		"error":                 {"echo status: error; echo extended_status: error - done; exit 1", ifPresent, ready.ExitCloudInitFailed},
		"error, of an old one":  {"echo status: error", ifPresent, ready.ExitCloudInitFailed},
		"degraded":              {"echo status: done; exit 2", required, ready.ExitCloudInitDegraded},
		"degraded, and allowed": {"echo status: done; exit 2", ready.InsideGates{CloudInit: ready.CloudInitRequired, AllowDegraded: true}, 0},
		"disabled":              {"echo status: disabled", ifPresent, 0},
		"disabled, and needed":  {"echo status: disabled", required, ready.ExitCloudInitAbsent},
		"no data source":        {"echo status: done; echo detail: DataSourceNone; exit 2", ready.InsideGates{CloudInit: ready.CloudInitIfPresent, AllowDegraded: true}, ready.ExitCloudInitFailed},
		"none, of an old one":   {"echo status: done; echo detail:; echo DataSourceNone", ifPresent, ready.ExitCloudInitFailed},
		"a probe's own code":    {"exit 1", ready.InsideGates{Probes: []string{"true", "exit 81"}}, ready.ExitProbeFailed},
	} {
		t.Run(name, func(t *testing.T) {
			on := newTarget(t, false)
			require.NoError(t, os.WriteFile(filepath.Join(on.dir, "cloud-init"), []byte("#!/bin/sh\n"+test.cloudInit), 0o700))
			_, exit := on.run(on.rooted(script.Probe(test.gates, false)))
			assert.Equal(t, test.exit, exit)
		})
	}
}

func TestACloudInitThatHasDisabledItself(t *testing.T) {
	const (
		thisBoot, earlierBoot, instance = "run/cloud-init/result.json", "var/lib/cloud/data/result.json", "var/lib/cloud/data/instance-id"

		well   = "{\n \"v1\": {\n  \"datasource\": \"DataSourceEc2Local\",\n  \"errors\": []\n }\n}"
		badly  = `{"v1": {"datasource": "DataSourceEc2Local", "errors": ["scripts_user"]}}`
		unseen = `{"v1": {"datasource": "DataSourceNone", "errors": []}}`
	)
	for name, test := range map[string]struct {
		files map[string]string
		exit  int
	}{
		"after it finished":         {map[string]string{thisBoot: well}, 0},
		"before a reboot":           {map[string]string{earlierBoot: well, instance: "i-1\n"}, 0},
		"in the image":              {map[string]string{earlierBoot: well, instance: "i-10\n"}, ready.ExitCloudInitAbsent},
		"and still runs":            {map[string]string{"run/cloud-init/status.json": "{}"}, ready.ExitCloudInitRunning},
		"after it failed":           {map[string]string{earlierBoot: badly, instance: "i-1\n"}, ready.ExitCloudInitFailed},
		"after it found no source":  {map[string]string{thisBoot: unseen}, ready.ExitCloudInitFailed},
		"and its result is damaged": {map[string]string{thisBoot: ""}, ready.ExitCloudInitFailed},
	} {
		on := newTarget(t, false)
		on.env = []string{"AWS_SSM_INSTANCE_ID=i-1"}
		on.write("cloud-init", "#!/bin/sh\necho status: disabled")
		for file, text := range test.files {
			on.write(file, text)
		}
		_, exit := on.run(on.rooted(script.Probe(ready.InsideGates{CloudInit: ready.CloudInitRequired}, false)))
		assert.Equal(t, test.exit, exit, name)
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
