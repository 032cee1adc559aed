package worker

import (
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

func TestKill9AfterEachWriteLeavesOneFleet(t *testing.T) {
	r := rig.NewIdle(t)
	d := r.UseDev(r.Cloud.Env()...)
	hang := func(action string) *sandbox.Injected {
		return r.Cloud.Inject(sandbox.Fault{Action: action, Mode: sandbox.HangAfter, Times: 1})
	}
	crashAt := func(calls ...*sandbox.Injected) {
		for _, call := range calls {
			r.Eventually("the call", func() bool { return call.Hits() > 0 })
			d.Kill()
			d.Start(r)
		}
		r.Control(0, "wait")
	}

	launch := hang("RequestSpotFleet")
	r.Submit(r.Spot(rig.OldImage, 2))
	crashAt(launch)
	r.Only(rig.OldImage, 2)

	modify, send := hang("ModifySpotFleetRequest"), hang("SendCommand")
	r.Interlock(0, "scale", r.ID, "1")
	crashAt(modify, send)
	r.Only(rig.OldImage, 1)

	launch, cancel, terminate := hang("RequestSpotFleet"), hang("CancelSpotFleetRequests"), hang("TerminateInstances")
	r.Submit(r.Spot(rig.NewImage, 1))
	crashAt(launch, cancel, terminate)
	r.Only(rig.NewImage, 1)
	assert.Len(t, r.Cloud.Fleets(), 2)
	assert.Len(t, r.Cloud.Commands(), 2)
	assert.Equal(t, 2, strings.Count(r.History(), " terminated i-"))

	assert.Contains(t, r.Interlock(rig.ExitInvalid, "dev", "--data-dir", d.Dir, "--port", "0").Stderr, "in use by another")
	assert.Contains(t, r.Interlock(rig.ExitInvalid, "dev", "--sandbox", "--port", d.Port).Stderr, "cannot use port "+d.Port)
	d.Kill()
	assert.Contains(t, r.Interlock(rig.ExitInvalid, "dev", "--sandbox", "--data-dir", d.Dir, "--port", "0").Stderr, "holds operations on a real account")
}

func TestWorkerJoinsAnOutsideCluster(t *testing.T) {
	r := rig.NewIdle(t)
	r.RunWorker([]string{"INTERLOCK_TEMPORAL_ADDRESS=127.0.0.1:1"}, "--address", rig.TemporalAddress, "--owner", "farm")
	assert.Equal(t, "farm", r.Serving(r.Spot(rig.OldImage, 1)).Tags[observed.TagOwner])
}

func TestApplyLocal(t *testing.T) {
	r := rig.NewIdle(t)
	apply := func(s rig.Spec) rig.Result {
		return rig.Execute(t, testbed.Env(t, r.Cloud.Env()...), s.With("region", "").String(), "interlock", "apply", "-f", "-", "--local")
	}
	assert.Contains(t, r.Expect(0, apply(r.Subnets(sandbox.PublicSubnet, ""))).Stdout, "ready/us-east-1/network  Succeeded")
	assert.Contains(t, r.Expect(rig.ExitInvalid, apply(r.Spot(rig.OldImage, 1))).Stderr, "needs a worker that stays")
}

func TestDemo(t *testing.T) {
	r := rig.NewIdle(t)
	got := r.Expect(0, rig.Execute(t, testbed.Env(t), "", "interlock", "demo", "--verbose", "-o", "json"))
	assert.Len(t, rig.Decode[struct{ Passed []string }](t, got.Stdout).Passed, 19)
	assert.Contains(t, got.Stderr, "AdoptionRequired")
	assert.Contains(t, got.Stderr, "WorkLost")
	assert.Contains(t, got.Stderr, "VerifyFailed")
	assert.Contains(t, got.Stderr, "14 stuck stopping")
	assert.Contains(t, got.Stderr, "older than its NAT gateway")
	assert.Contains(t, got.Stderr, "rolled back: ")
}

func TestTheDemoIsShortUnlessAskedForMore(t *testing.T) {
	r := rig.NewIdle(t)
	got := r.Expect(0, rig.Execute(t, testbed.Env(t), "", "interlock", "demo", "roll"))
	assert.Regexp(t, `(?s)--wait\n  ✔ Rolled: [^\n]*\n.*--wait\n  ✗ NotServing: `, got.Stderr)
	assert.NotContains(t, got.Stderr, "draining")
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
