package tests

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// These run interlock as a process, as a user does.

// quick has a worker process look as often as the rig's do.
var quick = []string{"INTERLOCK_POLL_ACTIVE=200ms", "INTERLOCK_POLL_IDLE=300ms", "INTERLOCK_AWS_CONSISTENCY_WINDOW=1s", "INTERLOCK_AWS_RATE_SHARE=100"}

// execute runs a program to its end.
func execute(t *testing.T, env []string, stdin, program string, args ...string) result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Env, command.Stdin, command.Stdout, command.Stderr = env, strings.NewReader(stdin), &stdout, &stderr
	if err := command.Run(); err != nil {
		require.ErrorAs(t, err, new(*exec.ExitError))
	}
	return result{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// dev is an `interlock dev` that can be killed and started again.
type dev struct {
	*testbed.Process
	port, uiPort, dir string
	env               []string
}

// useDev has the rig's commands run as processes, against a Temporal and worker of their own.
func (r *rig) useDev(env ...string) *dev {
	d := &dev{port: testbed.FreePort(r.T), uiPort: testbed.FreePort(r.T), dir: filepath.Join(r.TempDir(), "data 100%?#")}
	d.env = testbed.Env(r.T, append(env, quick...)...)
	callerEnv := testbed.Env(r.T, "TEMPORAL_ADDRESS=127.0.0.1:"+d.port)
	r.command = func(stdin string, args ...string) result { return execute(r.T, callerEnv, stdin, "interlock", args...) }
	d.start(r)
	return d
}

func (d *dev) start(r *rig) {
	d.Process = testbed.Start(r.T, d.env, d.uiPort, "interlock", "dev", "--data-dir", d.dir, "--port", d.port, "--ui-port", d.uiPort)
}

func TestKill9AfterEachWriteLeavesOneFleet(t *testing.T) {
	r := newIdleRig(t)
	d := r.useDev(r.cloud.Env()...)
	hang := func(action string) *sandbox.Injected {
		return r.cloud.Inject(sandbox.Fault{Action: action, Mode: sandbox.HangAfter, Times: 1})
	}
	crashAt := func(calls ...*sandbox.Injected) {
		for _, call := range calls {
			r.eventually("the call", func() bool { return call.Hits() > 0 })
			d.Kill()
			d.start(r)
		}
		r.control(0, "wait")
	}

	launch := hang("RequestSpotFleet")
	r.submit(r.spot(oldImage, 2))
	crashAt(launch)
	r.only(oldImage, 2)

	modify, send := hang("ModifySpotFleetRequest"), hang("SendCommand")
	r.run(0, "scale", r.id, "1")
	crashAt(modify, send)
	r.only(oldImage, 1)

	launch, cancel, terminate := hang("RequestSpotFleet"), hang("CancelSpotFleetRequests"), hang("TerminateInstances")
	r.submit(r.spot(newImage, 1))
	crashAt(launch, cancel, terminate)
	r.only(newImage, 1)
	assert.Len(t, r.cloud.Fleets(), 2)
	assert.Len(t, r.cloud.Commands(), 2)
	assert.Equal(t, 2, strings.Count(r.history(), " terminated i-"))

	assert.Contains(t, r.run(exitInvalid, "dev", "--data-dir", d.dir, "--port", "0").stderr, "in use by another")
	assert.Contains(t, r.run(exitInvalid, "dev", "--sandbox", "--port", d.port).stderr, "cannot use port "+d.port)
	d.Kill()
	assert.Contains(t, r.run(exitInvalid, "dev", "--sandbox", "--data-dir", d.dir, "--port", "0").stderr, "holds operations on a real account")
}

func TestWorkerJoinsAnOutsideCluster(t *testing.T) {
	r := newIdleRig(t)
	r.runWorker([]string{"INTERLOCK_TEMPORAL_ADDRESS=127.0.0.1:1"}, "--address", temporalAddress, "--owner", "farm")
	assert.Equal(t, "farm", r.serving(r.spot(oldImage, 1)).Tags[model.TagOwner])
}

func TestApplyLocal(t *testing.T) {
	r := newIdleRig(t)
	apply := func(s spec) result {
		return execute(t, testbed.Env(t, r.cloud.Env()...), s.with("region", "").String(), "interlock", "apply", "-f", "-", "--local")
	}
	assert.Contains(t, r.expect(0, apply(r.subnets(sandbox.PublicSubnet, ""))).stdout, "ready/us-east-1/network  Succeeded")
	assert.Contains(t, r.expect(exitInvalid, apply(r.spot(oldImage, 1))).stderr, "needs a worker that stays")
}

func TestDemo(t *testing.T) {
	r := newIdleRig(t)
	got := r.expect(0, execute(t, testbed.Env(t), "", "interlock", "demo", "-o", "json"))
	assert.Len(t, decode[struct{ Passed []string }](t, got.stdout).Passed, 16)
	assert.Contains(t, got.stderr, "AdoptionRequired")
	assert.Contains(t, got.stderr, "WorkLost")
	assert.Contains(t, got.stderr, "VerifyFailed")
	assert.Contains(t, got.stderr, "14 stuck stopping")
	assert.Contains(t, got.stderr, "older than its NAT gateway")
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, testbed.Env(t, "INTERLOCK_TEMPORAL_ADDRESS=127.0.0.1:"+testbed.FreePort(t))...)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE ARGS... runs interlock, and requires that exit code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				var exit *exec.ExitError
				if err := ts.Exec("interlock", args[1:]...); !errors.As(err, &exit) || strconv.Itoa(exit.ExitCode()) != args[0] {
					ts.Fatalf("want exit code %s, got %v", args[0], err)
				}
			},
		},
	})
}
