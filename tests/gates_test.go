package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

func TestNothingIsSentBeforeEachGateHasOpened(t *testing.T) {
	r := newRig(t).withDatabase(sandbox.Instance{SubnetID: sandbox.PrivateSubnet})
	r.cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 }) // Each reason is then read in its turn.
	r.cloud.StopInstance(r.instance)
	r.cloud.SetAgent(r.instance, "")
	r.cloud.SetGateway("nat-1", "pending")
	r.cloudInit("running", 0)
	waitsFor := func(reason model.Reason, says string) {
		t.Helper()
		r.eventually(says, func() bool {
			status := r.status()
			return status.Phase == model.Waiting && status.Reason == reason && strings.Contains(status.Message, says)
		})
		require.Empty(t, r.sent())
	}
	r.submit(r.version("42", logged).with("ready", `{volumeIds: [vol-0da7a], probes: ['cat "$DIR/up"']}`))
	waitsFor(model.InstanceNotRunning, "is stopped")
	r.cloud.StartInstance(r.instance)
	waitsFor(model.VolumePending, "vol-0da7a is not attached")
	r.cloud.SetVolume(r.instance, "vol-0da7a", "attaching")
	waitsFor(model.VolumePending, "it is attaching")
	r.cloud.SetVolume(r.instance, "vol-0da7a", "attached")
	waitsFor(model.NoRoute, "no default route")
	r.cloud.SetRoute(sandbox.PrivateSubnet, "tgw-1")
	waitsFor(model.RouteBlackhole, "blackhole route")
	r.cloud.SetRoute(sandbox.PrivateSubnet, "nat-1")
	waitsFor(model.NATPending, "nat-1, which is pending")
	r.cloud.SetGateway("nat-1", "available")
	waitsFor(model.AgentOffline, "not registered")
	assert.Empty(t, r.cloud.Commands())
	r.cloud.SetAgent(r.instance, "Online")
	waitsFor(model.CloudInitRunning, "cloud-init has not finished")
	r.cloudInit("done", 0)
	waitsFor(model.ProbePending, "No such file")
	require.NoError(t, os.WriteFile(filepath.Join(r.dir, "up"), nil, 0o600))

	r.control(0, "wait")
	assert.Equal(t, []string{"real"}, r.runs())
	assert.Contains(t, r.history(), "AgentOnline: the SSM agent on")
}

func TestAGateThatStaysShutIsNamed(t *testing.T) {
	r := newRig(t).withDatabase(sandbox.Instance{})
	r.cloud.SetAgent(r.instance, "ConnectionLost")
	status := r.apply(exitHalted, r.version("42", logged).with("ready", "{timeout: 1s}"))
	assert.Equal(t, model.AgentOffline, status.Reason)
	assert.Empty(t, status.Halt.Proofs)
	assert.Empty(t, r.cloud.Commands())
}

func TestTheIncidentOfTheNAT(t *testing.T) {
	r := newRig(t).withDatabase(sandbox.Instance{SubnetID: sandbox.PrivateSubnet})
	r.cloud.SetGateway("nat-1", "available")
	r.cloud.SetRoute(sandbox.PrivateSubnet, "nat-1")
	r.cloudInit("error", 1)
	status := r.apply(exitHalted, r.version("42", logged))
	assert.Equal(t, model.CloudInitFailed, status.Reason)
	assert.Regexp(t, `package_update; the instance is 1h\S* older than its NAT gateway nat-1`, status.Message)
	r.control(exitHalted, "retry")
	assert.Empty(t, r.sent())
	assert.Empty(t, r.cloud.Parameters())

	r.control(0, "override", "--proof", "CloudInit", "--reason", "the packages were installed by hand")
	assert.Contains(t, r.history(), "CloudInit: waived by")
}

func TestAHopelessGateHaltsAtOnce(t *testing.T) {
	r := newRig(t).withDatabase(sandbox.Instance{SubnetID: sandbox.PrivateSubnet, Spot: true})
	r.cloud.SetVolume(r.instance, "vol-0da7a", "attaching")
	r.cloud.SetGateway("nat-1", "failed")
	r.cloud.SetRoute(sandbox.PrivateSubnet, "nat-1")
	assert.Equal(t, model.NATFailed, r.apply(exitHalted, r.version("42", logged)).Reason, "although an earlier gate is merely shut")
	r.submit(r.version("42", logged).with("ready", "{egress: none}"))
	r.await(model.Waiting, model.VolumePending)
	r.cloud.Interrupt(r.instance)
	assert.Equal(t, model.InstanceGone, r.control(exitHalted, "wait").Reason)
}

func TestReadyForAnInstanceBehindEndpoints(t *testing.T) {
	r := newRig(t).withDatabase(sandbox.Instance{SubnetID: sandbox.PrivateSubnet})
	r.id = "ready/" + r.region + "/database"
	r.cloud.AddEndpoints(r.region, "ssm", "ssmmessages", "ec2messages")
	ready := spec{"kind": "Ready", "name": "database", "region": r.region, "instanceId": r.instance}
	assert.Equal(t, model.InstanceReady, r.apply(0, ready.with("ready", "{egress: endpoints}")).Reason)
	assert.Empty(t, r.cloud.Commands(), "SSM is used only where it is asked for")

	r.cloudInit("done", 2)
	assert.Contains(t, r.apply(exitHalted, ready.with("ready", "{egress: endpoints, cloudInit: true}")).Message, "recoverable errors")
	r.apply(0, ready.with("ready", "{egress: endpoints, cloudInit: true, allowDegraded: true}"))
}

func TestAFleetSharesTheGates(t *testing.T) {
	r := newRig(t)
	gated := func(image string) spec { return r.spot(image, 2).with("ready", "{cloudInit: true}") }
	probesExit := func(code int) {
		r.cloud.OnCommand(func(command sandbox.Command) (result sandbox.Result) {
			if strings.HasPrefix(command.Comment, "interlock probe ") {
				result.ExitCode = code
			}
			return result
		})
	}
	probesExit(model.ExitCloudInitRunning)
	r.submit(gated(oldImage))
	r.await(model.Waiting, model.CloudInitRunning)
	probesExit(0)
	r.control(0, "wait")

	probesExit(model.ExitCloudInitFailed)
	assert.Contains(t, r.apply(exitHalted, gated(newImage)).Message, "cloud-init failed")
	r.only(oldImage, 2)
}
