package ready

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func TestNothingIsSentBeforeEachGateHasOpened(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{SubnetID: sandbox.PrivateSubnet})
	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 }) // Each reason is then read in its turn.
	r.Cloud.StopInstance(r.Instance)
	r.Cloud.SetAgent(r.Instance, "")
	r.Cloud.SetGateway("nat-1", "pending")
	r.CloudInit("running", 0)
	waitsFor := func(reason core.Reason, says string) {
		t.Helper()
		r.Eventually(says, func() bool {
			status := r.Status()
			return status.Phase == core.Waiting && status.Reason == reason && strings.Contains(status.Message, says)
		})
		require.Empty(t, r.Sent())
	}
	r.Submit(r.Version("42", rig.Logged).With("ready", `{volumeIds: [vol-0da7a], probes: ['cat "$DIR/up"']}`))
	waitsFor(core.InstanceNotRunning, "is stopped")
	r.Cloud.StartInstance(r.Instance)
	waitsFor(core.VolumePending, "vol-0da7a is not attached")
	r.Cloud.SetVolume(r.Instance, "vol-0da7a", "attaching")
	waitsFor(core.VolumePending, "it is attaching")
	r.Cloud.SetVolume(r.Instance, "vol-0da7a", "attached")
	waitsFor(core.NoRoute, "no default route")
	r.Cloud.SetRoute(sandbox.PrivateSubnet, "tgw-1")
	waitsFor(core.RouteBlackhole, "blackhole route")
	r.Cloud.SetRoute(sandbox.PrivateSubnet, "nat-1")
	waitsFor(core.NATPending, "nat-1, which is pending")
	r.Cloud.SetGateway("nat-1", "available")
	waitsFor(core.AgentOffline, "not registered")
	assert.Empty(t, r.Cloud.Commands())
	r.Cloud.SetAgent(r.Instance, "Online")
	waitsFor(core.CloudInitRunning, "cloud-init has not finished")
	r.CloudInit("done", 0)
	waitsFor(core.ProbePending, "No such file")
	require.NoError(t, os.WriteFile(filepath.Join(r.Dir, "up"), nil, 0o600))

	r.Control(0, "wait")
	assert.Equal(t, []string{"real"}, r.Runs())
	assert.Contains(t, r.History(), "AgentOnline: the SSM agent on")
}

func TestAGateThatStaysShutIsNamed(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{})
	r.Cloud.SetAgent(r.Instance, "ConnectionLost")
	status := r.Apply(rig.ExitHalted, r.Version("42", rig.Logged).With("ready", "{timeout: 1s}"))
	assert.Equal(t, core.AgentOffline, status.Reason)
	assert.Empty(t, status.Halt.Proofs)
	assert.Empty(t, r.Cloud.Commands())
}

func TestTheIncidentOfTheNAT(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{SubnetID: sandbox.PrivateSubnet})
	r.Cloud.SetGateway("nat-1", "available")
	r.Cloud.SetRoute(sandbox.PrivateSubnet, "nat-1")
	r.CloudInit("error", 1)
	status := r.Apply(rig.ExitHalted, r.Version("42", rig.Logged))
	assert.Equal(t, core.CloudInitFailed, status.Reason)
	assert.Regexp(t, `package_update; the instance is 1h\S* older than its NAT gateway nat-1`, status.Message)
	r.Control(rig.ExitHalted, "retry")
	assert.Empty(t, r.Sent())
	assert.Empty(t, r.Cloud.Parameters())

	r.Control(0, "override", "--proof", "CloudInit", "--reason", "the packages were installed by hand")
	assert.Contains(t, r.History(), "CloudInit: waived by")
}

func TestAHopelessGateHaltsAtOnce(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{SubnetID: sandbox.PrivateSubnet, Spot: true})
	r.Cloud.SetVolume(r.Instance, "vol-0da7a", "attaching")
	r.Cloud.SetGateway("nat-1", "failed")
	r.Cloud.SetRoute(sandbox.PrivateSubnet, "nat-1")
	assert.Equal(t, core.NATFailed, r.Apply(rig.ExitHalted, r.Version("42", rig.Logged)).Reason, "although an earlier gate is merely shut")
	r.Submit(r.Version("42", rig.Logged).With("ready", "{egress: none}"))
	r.Await(core.Waiting, core.VolumePending)
	r.Cloud.Interrupt(r.Instance)
	assert.Equal(t, core.InstanceGone, r.Control(rig.ExitHalted, "wait").Reason)
}

func TestReadyForAnInstanceBehindEndpoints(t *testing.T) {
	r := rig.New(t).WithDatabase(sandbox.Instance{SubnetID: sandbox.PrivateSubnet})
	r.ID = "ready/" + r.Region + "/database"
	r.Cloud.AddEndpoints(r.Region, "ssm", "ssmmessages", "ec2messages")
	ready := rig.Spec{"kind": "Ready", "name": "database", "region": r.Region, "instanceId": r.Instance}
	assert.Equal(t, core.InstanceReady, r.Apply(0, ready.With("ready", "{egress: endpoints}")).Reason)
	assert.Empty(t, r.Cloud.Commands(), "SSM is used only where it is asked for")

	r.CloudInit("done", 2)
	assert.Contains(t, r.Apply(rig.ExitHalted, ready.With("ready", "{egress: endpoints, cloudInit: true}")).Message, "recoverable errors")
	r.Apply(0, ready.With("ready", "{egress: endpoints, cloudInit: true, allowDegraded: true}"))
}

func TestAFleetSharesTheGates(t *testing.T) {
	r := rig.New(t)
	gated := func(image string) rig.Spec { return r.Spot(image, 2).With("ready", "{cloudInit: true}") }
	probesExit := func(code int) {
		r.Cloud.OnCommand(func(command sandbox.Command) (result sandbox.Result) {
			if strings.HasPrefix(command.Comment, "interlock probe ") {
				result = sandbox.Result{ExitCode: code, Stdout: "status: error", Stderr: "no datasource"}
			}
			return result
		})
	}
	probesExit(ready.ExitCloudInitRunning)
	r.Submit(gated(rig.OldImage))
	r.Await(core.Waiting, core.CloudInitRunning)
	probesExit(0)
	r.Control(0, "wait")

	probesExit(ready.ExitCloudInitFailed)
	assert.Regexp(t, `cloud-init failed on \S+: status: error no datasource`, r.Apply(rig.ExitHalted, gated(rig.NewImage)).Message)
	r.Only(rig.OldImage, 2)
}
