package drain

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// nodeNoticeTests are about the drains that AWS's notices begin.
var nodeNoticeTests = map[string]func(rig.NodeRig){
	"a warning while EC2 throttles":           func(r rig.NodeRig) { aWarningNeedsNoRead(r, "DescribeInstances", sandbox.Throttled) },
	"a warning while EC2 hangs":               func(r rig.NodeRig) { aWarningNeedsNoRead(r, "DescribeInstances", sandbox.HangAfter) },
	"a warning while a fleet listing hangs":   func(r rig.NodeRig) { aWarningNeedsNoRead(r, "DescribeSpotFleetRequests", sandbox.HangAfter) },
	"a warning while attachments hang":        func(r rig.NodeRig) { aWarningNeedsNoListing(r, "volumeattachments", hangingCall) },
	"a warning while attachments are denied":  func(r rig.NodeRig) { aWarningNeedsNoListing(r, "volumeattachments", deniedCall) },
	"a warning while volumes hang":            func(r rig.NodeRig) { aWarningNeedsNoListing(r, "persistentvolumes", hangingCall) },
	"a warning while volumes are denied":      func(r rig.NodeRig) { aWarningNeedsNoListing(r, "persistentvolumes", deniedCall) },
	"a warning goes on when EC2 returns":      aWarningGoesOnWhenEC2Returns,
	"a planned lifecycle event is only shown": aPlannedLifecycleEventIsShown,
	"a launch hook is left to time out":       aLaunchHookIsLeftToTimeOut,
	"a dead kubelet's pods are lost":          aDeadKubeletsPodsAreLost,
	"blocked drains are listed":               blockedNoticeDrainsAreListed,
}

// awaitEmptiedWithin waits for a node to be cordoned and emptied, and fails if the worker sweeps so many times first.
func awaitEmptiedWithin(r rig.NodeRig, sweeps int, id string) {
	r.Helper()
	last := countSweeps(r) + sweeps
	r.Eventually(id+" to be emptied", func() bool {
		late := countSweeps(r) > last
		emptied := r.Cordoned(id) && len(r.Staying(id)) == 0
		require.True(r, emptied || !late, "%s is not emptied: %s", id, r.DrainStatus(id).Message)
		return emptied
	})
}

// manySweeps take many times longer than a cordon does, and less than a read that hangs takes to fail.
const manySweeps = 20

func aWarningNeedsNoRead(r rig.NodeRig, action string, mode sandbox.Mode) {
	id := r.NewNode(nil)
	r.NewPod(id, "web")
	r.StartWorker()
	awaitNodeSweeps(r, 2)

	r.Cloud.Inject(sandbox.Fault{Action: action, Mode: mode})
	// Whose this one is cannot be known without a read.
	unknown := r.Cloud.AddInstance(sandbox.Instance{Tags: sandbox.Tags{"aws:ec2spot:fleet-request-id": r.Cloud.AddSpotFleet(rig.OldImage, 0, nil)}})
	r.Warn(2*time.Minute, unknown, id)
	awaitEmptiedWithin(r, manySweeps, id)
}

func hangingCall(_ int, request *http.Request, _ http.RoundTripper) (*http.Response, error) {
	<-request.Context().Done()
	return nil, request.Context().Err()
}

func deniedCall(_ int, request *http.Request, _ http.RoundTripper) (*http.Response, error) {
	const forbidden = `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Forbidden", "code": 403}`
	return rig.Answer(request, http.StatusForbidden, forbidden), nil
}

func aWarningNeedsNoListing(r rig.NodeRig, resource string, fault rig.Tamper) {
	for _, verb := range []string{"GET", "WATCH", "CACHED"} {
		r.Wire.On(verb+" "+resource, fault)
	}
	id := r.NewNode(nil)
	r.NewPod(id, "web")
	r.StartWorker()

	r.Warn(2*time.Minute, id)
	awaitEmptiedWithin(r, manySweeps, id)
}

// The worker starts during the outage, so it has not learnt whose the node is.
func aWarningGoesOnWhenEC2Returns(r rig.NodeRig) {
	id := r.NewNode(nil)
	r.NewPod(id, "web")
	outage := r.Cloud.Inject(sandbox.Fault{Action: "DescribeInstances", Mode: sandbox.Throttled})
	r.StartWorker()
	r.Warn(2*time.Minute, id)
	// By then a pause that doubled with each failure would be longer than the sweeps that are allowed below.
	awaitNodeSweeps(r, manySweeps)
	require.False(r, r.Cordoned(id))

	outage.Remove()
	awaitEmptiedWithin(r, manySweeps/4, id)
}

// listedDrain returns the row that `interlock status` has for an instance's drain, or an empty one.
func listedDrain(r rig.NodeRig, id string) core.Summary {
	r.About(id)
	rows := rig.Decode[[]core.Summary](r, r.Interlock(0, "status", "--leaks=false", "-o", "json").Stdout)
	i := slices.IndexFunc(rows, func(row core.Summary) bool { return row.ID == r.ID })
	if i < 0 {
		return core.Summary{}
	}
	return rows[i]
}

func aPlannedLifecycleEventIsShown(r rig.NodeRig) {
	ids := nodeGroup(r, rig.Group, 6)
	r.StartWorker()

	now := time.Now()
	const code = "AWS_EC2_PLANNED_LIFECYCLE_EVENT"
	r.Cloud.Enqueue(sandbox.ScheduledChange(code, r.Region, "lifecycle", "open", now, now.Add(-time.Minute), time.Time{}, ids...))
	for _, id := range ids {
		reach(r, id, core.Succeeded, core.NoticeIgnored, nodeUntouched(r, ids...))
		r.Eventually("a row for "+id, func() bool { return listedDrain(r, id).Reason == core.NoticeIgnored })
		assert.Len(r, r.Staying(id), 1)
	}
}

func aLaunchHookIsLeftToTimeOut(r rig.NodeRig) {
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "ready", Launching: true, Heartbeat: rig.ShortDrainTimeout})
	r.HaltSoon()
	r.StartWorker()
	id, notices := r.Cloud.ScaleOut(r.Region, sandbox.Instance{Group: rig.Group, Tags: sandbox.Tags{"interlock:managed": "true"}})
	r.AddNode(r, id, func(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionFalse })
	r.About(id)

	r.Cloud.Enqueue(notices...)
	r.Eventually("the hook to end", func() bool {
		// The hook's timeout is as long as drain.timeout, and takes only a few.
		require.Less(r, r.Cloud.Actions()[0].Heartbeats, 10, "the heartbeats go on")
		return r.Cloud.Actions()[0].Result != ""
	})
	assert.Equal(r, "TimedOut", r.Cloud.Actions()[0].Result)
}

func aDeadKubeletsPodsAreLost(r rig.NodeRig) {
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "drain"})
	id := r.Managed(sandbox.Instance{Group: rig.Group})
	r.AddNode(r, id)
	pod := r.NewPod(id, "web", annotated(testbed.Linger), rig.StopsQuickly)
	r.SetNodeReady(id, corev1.ConditionUnknown)
	r.StartWorker()

	r.Cloud.Enqueue(r.ScaleIn(id)...)
	awaitEvicted(r.KubeRig, id, pod)
	last := countSweeps(r) + manySweeps
	r.Eventually("the hook to end", func() bool {
		require.LessOrEqual(r, countSweeps(r), last, r.DrainStatus(id).Message)
		return r.Cloud.Actions()[0].Result != ""
	})
	r.AwaitHook()
	assert.Contains(r, losses(r, id), pod)
}

// disruptionBudgetOf returns the name of the one that Protect made for a pod.
func disruptionBudgetOf(r rig.NodeRig, pod string) string {
	r.Helper()
	budgets, err := r.Client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceDefault).List(r.Context(), metav1.ListOptions{})
	require.NoError(r, err)
	for _, budget := range budgets.Items {
		if budget.Spec.Selector.MatchLabels["app"] == pod {
			return budget.Name
		}
	}
	require.FailNow(r, pod+" has no disruption budget")
	return ""
}

func blockedNoticeDrainsAreListed(r rig.NodeRig) {
	ids := []string{r.NewNode(nil), r.NewNode(nil)}
	for _, id := range ids {
		r.Protect(r, r.NewPod(id, "db"))
	}
	worker := r.RunWorker([]string{
		"KUBECONFIG=" + r.Worker.Kubeconfig, "INTERLOCK_OWNER=" + r.Region, "INTERLOCK_INTERRUPTIONS_QUEUE=" + r.Cloud.QueueURL(),
		"INTERLOCK_POLL_SWEEP=1s",
	})
	deadline := time.Now().Add(time.Hour)
	for _, id := range ids {
		r.Terms.Forced = append(r.Terms.Forced, id)
		r.Cloud.Enqueue(sandbox.SpotWarning(r.Region, id, deadline.Add(-2*time.Minute)))
		reach(r, id, core.Waiting, core.PodsProtected)
	}

	due := deadline.UTC().Format("15:04")
	last := countSweeps(r) + manySweeps
	for _, id := range ids {
		var row core.Summary
		r.Eventually("a row for "+id, func() bool {
			require.LessOrEqual(r, countSweeps(r), last, "its row is %+v", row)
			row = listedDrain(r, id)
			// The page may be listed ahead of the shard's row, which is the one that has the deadline.
			return row.Reason == core.PodsProtected && strings.Contains(row.Message, due)
		})
		names := []string{disruptionBudgetOf(r, "db-"+id), due}
		assertNames(r, row.Message, names...)

		r.Eventually("a page for "+id, func() bool {
			page, err := rig.Temporal.DescribeWorkflowExecution(r.Context(), r.ID, "")
			return err == nil && remote.Summary(page.GetWorkflowExecutionInfo()).Reason == core.PodsProtected
		})
		assertNames(r, listedDrain(r, id).Message, names...)
	}
	r.AwaitMetric(worker, `interlock_operations{kind="Drain",phase="Waiting"} 2`)
}
