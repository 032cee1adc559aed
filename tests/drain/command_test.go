package drain

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

var nodeCommandTests = map[string]func(rig.NodeRig){
	"drain and uncordon by name":            drainAndUncordonByName,
	"a selector asks before it terminates":  aSelectorAsksBeforeItTerminates,
	"one bad name drains nothing":           oneBadNameDrainsNothing,
	"uncordon leaves another tool's cordon": uncordonLeavesAnotherToolsCordon,
}

// onNodes runs drain or uncordon. The rig's nodes do not say which region they are in.
func onNodes(r rig.NodeRig, exit int, stdin string, args ...string) rig.Result {
	r.Helper()
	return r.Expect(exit, r.Try(stdin, append(args, "--region", r.Region)...))
}

func namedNode(r rig.NodeRig, edits ...func(*corev1.Node)) string {
	id := r.NewNode(nil, edits...)
	r.Terms.Named = append(r.Terms.Named, id)
	return id
}

func drainAndUncordonByName(r rig.NodeRig) {
	id := namedNode(r)
	r.NewPod(id, "web")
	r.StartWorker()

	onNodes(r, 0, "", "drain", "node/node-"+id, id)
	assert.True(r, r.Cordoned(id))
	assert.Empty(r, r.Staying(id))

	assert.Contains(r, onNodes(r, 0, "", "uncordon", "node-"+id).Stdout, id+" (node node-"+id+") is in service")
	assert.False(r, r.Node(r, "node-"+id).Spec.Unschedulable)
	onNodes(r, 0, "", "uncordon", "node-"+id)
	r.RequireNoneTerminated()
	r.ReplayHistories("node-commands")
}

func aSelectorAsksBeforeItTerminates(r rig.NodeRig) {
	inPool := func(node *corev1.Node) { node.Labels = map[string]string{"pool": r.Region} }
	first, second, other := namedNode(r, inPool), namedNode(r, inPool), r.NewNode(nil)
	r.StartWorker()
	args := []string{"drain", "-l", "pool=" + r.Region, "--then", "terminate"}

	asked := onNodes(r, rig.ExitInvalid, "y\n", args...).Stderr
	assertNames(r, asked, first, second, "terminates 2 instances")
	nodeUntouched(r, first, second)(core.Status{})

	onNodes(r, 0, "2\n", args...)
	awaitNodeTerminated(r, first)
	awaitNodeTerminated(r, second)
	nodeUntouched(r, other)(core.Status{})
	assert.Contains(r, onNodes(r, rig.ExitFailed, "", "uncordon", first).Stdout, "is not back in service")
}

func oneBadNameDrainsNothing(r rig.NodeRig) {
	good, nameless := r.NewNode(nil), r.NewNode(nil, rig.FoundByAddress("k3s://worker", rig.UnsharedAddress()))
	r.StartWorker()
	for want, args := range map[string][]string{
		"neither an instance id nor the name of a node": {"node-" + good, "node-typo"},
		"does not name an EC2 instance":                 {"node-" + good, "node-" + nameless},
		"EC2 lists no instance i-0123 in " + r.Region:   {"node-" + good, "i-0123"},
		"no node matches":                               {"-l", "pool=none"},
		"--selector":                                    {"-l", "pool in ("},
		"name the nodes":                                {"-l", " "},
		"not both":                                      {"node-" + good, "-l", "pool=none"},
		"--then must be":                                {"node-" + good, "--then", "stop"},
		"--evict":                                       {"node-" + good, "--evict", "pods"},
	} {
		assert.Contains(r, onNodes(r, rig.ExitInvalid, "", append([]string{"drain"}, args...)...).Stderr, want)
	}
	assert.Empty(r, r.DrainStatus(good).Phase)
}

func uncordonLeavesAnotherToolsCordon(r rig.NodeRig) {
	id := r.NewNode(nil, func(node *corev1.Node) { node.Spec.Unschedulable = true })
	r.StartWorker()
	for _, name := range []string{"node-" + id, id} {
		assert.Contains(r, onNodes(r, rig.ExitFailed, "", "uncordon", name).Stdout, "not by Interlock")
	}
	assert.True(r, r.Node(r, "node-"+id).Spec.Unschedulable)

	r.Cloud.StopInstance(id)
	r.Eventually("uncordon to see that it has stopped", func() bool {
		return strings.Contains(onNodes(r, rig.ExitFailed, "", "uncordon", "node-"+id).Stdout, "it is not running")
	})
}

func TestUncordonStartsNoQueuedDrain(t *testing.T) {
	r := rig.New(t)
	ids := r.HostsInOneGroup(3)
	r.Terms.Named = ids
	r.Interlock(0, append([]string{"drain", "--wait=false"}, ids...)...)
	r.Eventually("one host to be drained", func() bool { return r.Cloud.Record().Count("UpdateContainerInstancesState") > 0 })

	r.Interlock(0, append([]string{"uncordon"}, ids...)...)
	for _, id := range ids {
		assert.Equal(t, "ACTIVE", r.Cloud.Host(id).Status)
	}
	drained := map[string]bool{}
	for _, change := range r.Cloud.Record().Changes {
		if change.Host != nil && change.Host.Status == "DRAINING" {
			drained[change.Host.InstanceID] = true
		}
	}
	assert.Len(t, drained, 1)
}

func TestUncordonFailsForAnInstanceThatAWSIsTaking(t *testing.T) {
	r := rig.NewIdle(t).Listening()
	id := r.Managed(sandbox.Instance{})
	r.Host(id)
	r.Warn(2*time.Minute, id)
	r.AwaitHost(id, "DRAINING")

	assert.Contains(t, r.Interlock(rig.ExitFailed, "uncordon", id).Stdout, "is not back in service")
	assert.Equal(t, "DRAINING", r.Cloud.Host(id).Status)
}

func TestUncordonHaltsIfNothingUndoesTheDrainCommands(t *testing.T) {
	r := rig.New(t)
	id := r.IDs(r.Serving(r.Spot(rig.OldImage, 1)).ID)[0]
	r.Terms.Named = []string{id}
	r.Interlock(0, "drain", id)

	halted := r.Interlock(rig.ExitHalted, "uncordon", id).Stdout
	assert.Contains(t, halted, string(core.CommandsRan))
	assert.Contains(t, halted, "--proof Recovered")
}
