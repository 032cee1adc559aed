package tests

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/tests/guarantees"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// TestScaleDown runs on the real StatefulSet, claim protection and EndpointSlice controllers.
func TestScaleDown(t *testing.T) {
	t.Parallel()
	node := testbed.KubernetesWithNode(t)
	for name, test := range map[string]func(setRig){
		"the incident":                           theIncident,
		"a drain that fails is tried again":      aDrainThatFailsIsTriedAgain,
		"a scale to 0 keeps the last claim":      aScaleToZeroKeepsTheLastClaim,
		"highest first, across a restart":        highestFirstAcrossARestart,
		"a frozen worker's delete fails":         aFrozenWorkersDeleteFails,
		"an old delete spares a fresh claim":     anOldDeleteSparesAFreshClaim,
		"nothing stops without a receiver":       nothingStopsWithoutAReceiver,
		"a person's scale-up wins":               aPersonsScaleUpWins,
		"a manager that reverts is named":        aManagerThatRevertsIsNamed,
		"a scale-up wins while halted":           aScaleUpWinsWhileHalted,
		"snapshots":                              snapshots,
		"time is capped":                         timeIsCapped,
		"a pod that is stopped proves nothing":   aStoppedPodProvesNothing,
		"another pod's writes void the proof":    anotherPodsWritesVoidTheProof,
		"a retry does not undo a scale-up":       aRetryDoesNotUndoAScaleUp,
		"a lost receiver costs no attempt":       aLostReceiverCostsNoAttempt,
		"abort brings the pod back":              abortBringsThePodBack,
		"what cannot work is refused":            whatCannotWorkIsRefused,
		"templates, start and look-alikes":       templatesStartAndLookAlikes,
		"claims in doubt halt":                   claimsInDoubtHalt,
		"the sweeper releases a lost lock":       theSweeperReleasesALostLock,
		"apply --local":                          scaleDownLocally,
		"watch: a restart is no scale-down":      aRestartIsNoScaleDown,
		"watch: orphans of a time without us":    orphansOfATimeWithoutAWorker,
		"watch: kept claims are drained afresh":  keptClaimsAreDrainedAfresh,
		"watch: bad annotations, and abort hold": badAnnotationsAndAbortHold,
	} {
		t.Run(name, func(t *testing.T) { test(newSetRig(newIdleRig(t), node)) })
	}
	t.Run("sweep", func(t *testing.T) { sweepScaleDown(t, node) })
	t.Run("histories", func(t *testing.T) {
		r := newSetRig(newIdleRig(t), node)
		playScaleDowns(r)
		r.replayHistories("scaledown")
	})
}

func theIncident(r setRig) {
	r.brokers(2)
	r.startWorker()
	status := r.apply(exitHalted, r.to(0).with("drainPod", r.podRunning(swallowingDrain)))
	assert.Equal(r, model.VerifyFailed, status.Reason)
	assert.Contains(r, status.Message, "the verify pod broker-1 exited 1 on attempt 1 of 1, and its log ends «100 left»")
	assert.Contains(r, status.Message, "ERROR: no endpoint found")
	assert.Equal(r, 1, r.replicas(), "the first failure stops the rest")
	assert.Nil(r, r.pod("broker-1"), "a halt holds no lock")
	assert.Contains(r, r.events(), "Warning VerifyFailed")

	status = r.control(0, "override", "--proof", "Drained", "--reason", "it is read by hand")
	assert.Equal(r, model.ClaimsKept, status.Reason)
	assert.Contains(r, status.Message, "kept data-broker-1 (not proven drained")
	assert.Empty(r, r.destroyed())
	assert.Equal(r, []int{100, 100}, []int{r.messages("data-broker-0"), r.messages("data-broker-1")})
}

func aDrainThatFailsIsTriedAgain(r setRig) {
	r.brokers(2)
	r.startWorker()
	status := r.apply(exitHalted, r.to(1).with("attempts", "2").with("drainPod", r.podRunning(`seq 100; printf '\033[31mrefused\n'; exit 7`)))
	assert.Equal(r, model.DrainFailed, status.Reason)
	assert.Contains(r, status.Message, "exited 7 on attempt 2 of 2, and its log ends «92 | 93")
	assert.NotContains(r, status.Message, "\033")
	r.afterMoreLooks()
	assert.Equal(r, []string{"drain broker-1", "drain broker-1"}, r.locks())
	r.control(exitHalted, "retry")
	assert.Len(r, r.locks(), 4)
	assert.Equal(r, 100, r.messages("data-broker-1"))

	// By default the claims stay.
	status = r.apply(0, r.to(1).with("volumes", "").with("verifyPod", ""))
	assert.Contains(r, status.Message, "has 1 replica; kept data-broker-1 (drained, but not verified)")
	assert.Equal(r, 100, r.moved())
	assert.Empty(r, r.destroyed())
}

func aScaleToZeroKeepsTheLastClaim(r setRig) {
	r.brokers(2)
	r.startWorker()
	plan := r.expect(0, r.try(r.to(0).String(), "plan", "-f", "-")).stdout
	assert.Contains(r, plan, "destroys  delete the claims of broker-1  needs [Owned Verified Locked]")
	assert.Contains(r, plan, "scale to 0, which stops broker-0 and keeps its claims")
	assert.Equal(r, 2, r.replicas())

	status := r.apply(0, r.to(0))
	assert.Contains(r, status.Message, "has 0 replicas; kept data-broker-0 (not drained, as there is no receiver); deleted data-broker-1 (verified empty)")
	assert.Nil(r, r.pod("broker-0"))
	assert.Equal(r, 100, r.messages("data-broker-0"))
	assert.Equal(r, []string{"data-broker-1"}, r.destroyed())
	assert.Contains(r, r.history(), "Verified: the verify pod broker-1 exited 0")
	assert.Subset(r, r.events(), []string{"Normal Scaled", "Normal PodStarted", "Normal Drained", "Normal ClaimsDeleted", "Normal ClaimsKept"})

	// The record shows who deleted the claim, so it would not pass had a snapshot been asked for.
	stricter := *r.witness
	stricter.disposals = []guarantees.Disposal{{Verify: true, Snapshot: true}}
	assert.Len(r, stricter.violations(r.terms), 1)
}

func highestFirstAcrossARestart(r setRig) {
	r.brokers(6)
	r.startWorker()
	release, broken := r.holdDrain("broker-5"), r.inbox+"/broken"
	require.NoError(r, os.WriteFile(broken, nil, 0o600))
	r.submit(r.to(3).with("drainPod", r.podRunning(`[ "$HOSTNAME" = broker-4 ] && [ -e "$INBOX/broken" ] && exit 1; `+goodDrain)))
	r.awaitDrainOf("broker-5")
	r.stopWorker()
	release()
	r.startWorker()
	r.control(exitHalted, "wait")
	r.afterMoreLooks()
	assert.Equal(r, []string{"drain broker-5", "verify broker-5", "drain broker-4"}, r.locks())
	assert.Equal(r, 4, r.replicas())

	require.NoError(r, os.Remove(broken))
	r.control(0, "retry")
	assert.Equal(r, []string{"data-broker-5", "data-broker-4", "data-broker-3"}, r.destroyed())
	assert.Equal(r, 300, r.moved())
}

func aFrozenWorkersDeleteFails(r setRig) {
	r.brokers(2)
	frozen := r.wire.freeze("DELETE persistentvolumeclaims")
	r.startWorker()
	r.submit(r.to(1))
	deliver := receive(r.rig, frozen)
	r.scale(kubectl, 2)
	// Not even an impatient person lets the real pod start on a claim that is as the delete expects it.
	r.deletePod("broker-1")
	require.NotNil(r, r.pod("broker-1"))
	assert.Equal(r, "verify", r.pod("broker-1").Labels["interlock/lock"])

	r.stopWorker()
	r.startWorker()
	assert.Equal(r, model.ScaledUp, r.control(exitFailed, "wait").Reason)
	r.awaitReady(2)
	r.write("data-broker-1", 5)
	code, err := deliver()
	require.NoError(r, err)
	assert.Equal(r, http.StatusConflict, code)
	assert.Empty(r, r.destroyed())
}

func anOldDeleteSparesAFreshClaim(r setRig) {
	r.brokers(3)
	frozen := r.wire.freeze("DELETE persistentvolumeclaims")
	r.startWorker()
	r.submit(r.to(2))
	deliver := receive(r.rig, frozen)
	r.stopWorker()
	r.startWorker()
	r.control(0, "wait")

	r.scale(kubectl, 3)
	r.awaitReady(3)
	r.write("data-broker-2", 5)
	code, err := deliver()
	require.NoError(r, err)
	assert.Equal(r, http.StatusConflict, code)
	assert.Equal(r, []string{"data-broker-2"}, r.destroyed())
	assert.Equal(r, 5, r.messages("data-broker-2"))
}

func nothingStopsWithoutAReceiver(r setRig) {
	r.brokers(2)
	r.startWorker()
	status := r.apply(exitHalted, r.to(1).with("receivers", "{service: misspelt}").with("timeout", "1s"))
	assert.Contains(r, status.Message, "the Service misspelt has no ready endpoint")

	r.makeUnready("broker-0")
	r.submit(r.to(1).with("receivers", ""))
	assert.Contains(r, r.await(model.Waiting, model.NoReceiver).Message, "no other pod")
	assert.Equal(r, 2, r.replicas())
	r.annotatePod("broker-0", testbed.Unready, "null")
	r.control(0, "wait")
	assert.Equal(r, 100, r.moved())
}

// scaleUpDuringADrain returns the outcome, once the real pod is back with its data.
func (r setRig) scaleUpDuringADrain(manager string, exit int) model.Status {
	r.brokers(2)
	r.startWorker()
	r.holdDrain("broker-1")
	r.submit(r.to(0))
	r.awaitDrainOf("broker-1")
	r.scale(manager, 2)
	status := r.control(exit, "wait")
	r.awaitReady(2)
	assert.Equal(r, 100, r.messages("data-broker-1"))
	return status
}

func aPersonsScaleUpWins(r setRig) {
	status := r.scaleUpDuringADrain(kubectl, exitFailed)
	assert.Equal(r, model.Aborted, status.Phase)
	assert.Contains(r, status.Message, "was scaled up to 2 with kubectl scale")
}

func aManagerThatRevertsIsNamed(r setRig) {
	status := r.scaleUpDuringADrain("argocd-controller", exitHalted)
	assert.Equal(r, model.ReplicasReverted, status.Reason)
	assert.Contains(r, status.Message, "argocd-controller set the replicas")

	// One so quick that no look ever sees the lower number is not fought either.
	r.wire.on("PUT statefulsets/scale", func(_ int, request *http.Request, server http.RoundTripper) (*http.Response, error) {
		defer r.scale("an-operator", 2)
		return server.RoundTrip(request)
	})
	assert.Contains(r, r.control(exitHalted, "retry").Message, "an-operator set the replicas")
	r.afterMoreLooks()
	assert.Equal(r, 2, r.wire.count("PUT statefulsets/scale"))
}

func aScaleUpWinsWhileHalted(r setRig) {
	r.brokers(2)
	r.wire.on("DELETE persistentvolumeclaims", func(_ int, request *http.Request, server http.RoundTripper) (*http.Response, error) {
		request.Header.Set("Impersonate-User", "nobody")
		return server.RoundTrip(request)
	})
	r.startWorker()
	assert.Equal(r, model.AccessDenied, r.apply(exitHalted, r.to(1)).Reason)
	require.NotNil(r, r.pod("broker-1"), "the lock")
	r.scale(kubectl, 2)
	r.await(model.Aborted, model.ScaledUp)
	r.awaitReady(2)
	assert.Empty(r, r.destroyed())
}

func snapshots(r setRig) {
	r.brokers(2)
	release := r.node.HoldSnapshots(r.namespace)
	r.startWorker()
	status := r.apply(exitHalted, r.to(1).with("drainPod", r.podRunning(swallowingDrain)).with("verifyPod", "").with("volumes", "snapshot").with("timeout", "10s"))
	assert.Equal(r, model.SnapshotPending, status.Reason)
	release()
	r.afterMoreLooks()
	assert.Empty(r, r.destroyed(), "a halted operation does not go on by itself")

	status = r.control(0, "retry")
	assert.Equal(r, []string{"drain broker-1"}, r.locks(), "the snapshot is taken under the drain's own lock")
	assert.Equal(r, []string{"data-broker-1"}, r.destroyed())
	name, named := strings.CutPrefix(status.Resources[0].Detail, "saved as the VolumeSnapshot ")
	require.True(r, named, status.Resources)
	require.NoError(r, os.CopyFS(r.inbox, os.DirFS(r.node.SnapshotFolder(r, r.namespace, name))))
	assert.Equal(r, 100, r.moved())
}

func timeIsCapped(r setRig) {
	r.brokers(2)
	r.startWorker()
	status := r.apply(exitHalted, r.to(1).with("attempts", "3").with("timeout", "8s").
		with("drainPod", "{containers: [{name: main, image: missing}]}"))
	assert.Equal(r, model.PodTimedOut, status.Reason)
	assert.Contains(r, r.history(), "has not started (ErrImagePull)")
	assert.Len(r, r.locks(), 1)
	assert.Nil(r, r.pod("broker-1"))
}

func aStoppedPodProvesNothing(r setRig) {
	r.brokers(2)
	r.startWorker()
	r.submit(r.to(1).with("drainPod", r.podRunning("true")).with("verifyPod", r.podRunning(`trap "exit 0" TERM; touch "$INBOX/trapped"; sleep 1000 & wait`)))
	r.eventually("the verify pod", func() bool { _, err := os.Stat(r.inbox + "/trapped"); return err == nil })
	r.deletePod("broker-1")
	assert.Contains(r, r.control(exitHalted, "wait").Message, "the verify pod broker-1 was deleted by somebody else")
	assert.Empty(r, r.destroyed())
}

func anotherPodsWritesVoidTheProof(r setRig) {
	r.brokers(2)
	release := r.node.HoldSnapshots(r.namespace)
	r.startWorker()
	r.submit(r.to(1).with("volumes", "snapshot"))
	r.await(model.Waiting, model.SnapshotPending)
	r.stopWorker()
	r.node.Apply(r, r.namespace, `{apiVersion: v1, kind: Pod, metadata: {name: restore}, spec: {restartPolicy: Never,
  containers: [{name: a, image: a, command: [touch, /mnt/data/message-restored], volumeMounts: [{name: v, mountPath: /mnt/data}]}],
  volumes: [{name: v, persistentVolumeClaim: {claimName: data-broker-1}}]}}`)
	r.eventually("the other pod to end", func() bool { return r.pod("restore").Status.Phase == corev1.PodSucceeded })
	release()
	r.startWorker()
	assert.Contains(r, r.control(exitHalted, "wait").Message, "the pod restore has had data-broker-1 too")
	assert.Equal(r, 1, r.messages("data-broker-1"))
}

func aRetryDoesNotUndoAScaleUp(r setRig) {
	r.brokers(2)
	r.startWorker()
	r.apply(exitHalted, r.to(1).with("drainPod", r.podRunning("false")))
	r.stopWorker()
	r.scale(kubectl, 2)
	require.NoError(r, temporal.SignalWorkflow(r.Context(), r.id, "", model.SignalRetry, nil))
	r.startWorker()
	r.await(model.Aborted, model.ScaledUp)
	assert.Equal(r, 2, r.replicas())
}

func aLostReceiverCostsNoAttempt(r setRig) {
	r.brokers(2)
	r.startWorker()
	release := r.holdDrain("broker-1")
	r.submit(r.to(1))
	r.awaitDrainOf("broker-1")
	r.makeUnready("broker-0")
	r.node.KillContainers(r, r.namespace, "broker-1")
	r.await(model.Waiting, model.NoReceiver)
	release()
	r.annotatePod("broker-0", testbed.Unready, "null")
	r.control(0, "wait")
	assert.Equal(r, 100, r.moved())
}

func abortBringsThePodBack(r setRig) {
	r.brokers(3)
	r.startWorker()
	r.holdDrain("broker-1")
	r.submit(r.to(0))
	r.awaitDrainOf("broker-1")
	assert.Contains(r, r.control(exitFailed, "abort").Message, "has 2 replicas; deleted data-broker-2")
	r.awaitReady(2)
	assert.Equal(r, 100, r.messages("data-broker-1"))
}

func whatCannotWorkIsRefused(r setRig) {
	r.startWorker()
	refused := func(s spec, reason model.Reason, says string) {
		r.Helper()
		status := r.apply(exitInvalid, s)
		assert.Equal(r, reason, status.Reason)
		assert.Contains(r, status.Message, says)
	}
	refused(r.to(1), model.StatefulSetNotFound, "there is no StatefulSet")
	r.brokers(2)
	refused(r.to(3), model.WouldScaleUp, "kubectl scale")
	refused(r.to(1).with("verifyPod", "{containers: [{name: main, image: tools, volumeMounts: [{name: dta, mountPath: /d}]}]}"), model.InvalidPod, `Not found: "dta"`)
	refused(r.to(1).with("drainPod", "{serviceAccountName: nobody, containers: [{name: main, image: tools}]}"), model.InvalidPod, `"nobody" not found`)
	r.patchSet(`{"spec": {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}}}`)
	refused(r.to(1), model.ClaimsAutoDeleted, "whenScaled` to `Retain`")
	r.stopWorker()
	r.kubernetes = nil
	r.startWorker()
	refused(r.to(1), model.NoCluster, "kubeconfig")
	assert.Equal(r, 2, r.replicas())
	assert.Empty(r, r.locks())
}

func claimNamed(name, labels string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, labels: %s}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n", name, labels)
}

const secondTemplate = "  volumeClaimTemplates:\n    - {metadata: {name: logs}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"

func templatesStartAndLookAlikes(r setRig) {
	const ours = "{app: broker}"
	r.node.Apply(r, r.namespace, claimNamed("data-broker-07", ours)+claimNamed("data-broker-7-old", ours)+claimNamed("data-broker-x-7", ours)+
		claimNamed("data-broker-8", "{app: other}")+claimNamed("data-broker-2", ours)+claimNamed("logs-broker-2", ours))
	r.brokers(2, "  volumeClaimTemplates:", secondTemplate, "serviceName: broker", "serviceName: broker\n  ordinals: {start: 5}",
		"      containers:", "      tolerations: [{key: brokers, operator: Exists}]\n      securityContext: {fsGroup: 185}\n      containers:")
	r.write("data-broker-2", 7)
	r.startWorker()
	status := r.apply(0, r.to(1).with("podMetadata", "{labels: {app: broker, team: mq}}"))
	assert.ElementsMatch(r, []string{"data-broker-2", "logs-broker-2", "data-broker-6", "logs-broker-6"}, r.destroyed())
	assert.Equal(r, 107, r.moved())
	assert.Contains(r, status.Message, "ignored data-broker-8 (without the selector's labels)")

	runs := r.node.Runs(r.namespace)
	lock := runs[len(runs)-1]
	assert.Equal(r, map[string]string{"interlock/lock": "verify", "team": "mq"}, lock.Labels)
	assert.Empty(r, lock.OwnerReferences)
	assert.EqualValues(r, 185, *lock.Spec.SecurityContext.FSGroup)
	assert.True(r, slices.ContainsFunc(lock.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == "brokers" }))
}

func claimsInDoubtHalt(r setRig) {
	const ours = "{app: broker}"
	r.brokers(1, "  volumeClaimTemplates:", strings.Replace(secondTemplate, "logs", "a-b", 1))
	mounting := func(pod, claim string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: a, image: a}], volumes: [{name: v, persistentVolumeClaim: {claimName: %s}}]}}\n", pod, claim)
	}
	rival := strings.NewReplacer("{name: broker}\nspec:\n  replicas: 0", "{name: b-broker}\nspec:\n  replicas: 0", "name: data", "name: a").Replace(strings.Split(setTemplate, "---")[0])
	r.node.Apply(r, r.namespace, claimNamed("data-broker-4", ours)+
		claimNamed("data-broker-3", ours)+claimNamed("a-b-broker-3", ours)+mounting("backup", "data-broker-3")+
		claimNamed("data-broker-2", ours)+claimNamed("a-b-broker-2", ours)+mounting("broker-2", "data-broker-2"))
	r.startWorker()
	passOver := func() model.Status {
		return r.control(exitHalted, "override", "--proof", "Drained", "--reason", "a test")
	}
	assert.Equal(r, model.ClaimMissing, r.apply(exitHalted, r.to(-1).with("timeout", "1s")).Reason)
	assert.Contains(r, passOver().Message, "the pod backup has data-broker-3 mounted")
	assert.Equal(r, model.ForeignPod, passOver().Reason)
	r.node.Apply(r, r.namespace, rival)
	r.deletePod("broker-2")
	r.eventually("the pod to go", func() bool { return r.pod("broker-2") == nil })
	assert.Contains(r, r.control(exitHalted, "retry").Message, "the StatefulSet b-broker also names a claim a-b-broker-2")
	assert.Empty(r, r.locks())
	assert.Empty(r, r.destroyed())
}

func theSweeperReleasesALostLock(r setRig) {
	r.brokers(2)
	r.settings.Poll.Sweep = 200 * time.Millisecond
	r.startWorker()
	r.holdDrain("broker-1")
	r.submit(r.to(1))
	r.awaitDrainOf("broker-1")
	r.afterMoreLooks()
	require.Equal(r, []string{"drain broker-1"}, r.locks(), "a lock whose workflow runs is left alone")
	require.Nil(r, r.pod("broker-1").DeletionTimestamp)
	r.terminateWorkflow(r.id)
	r.eventually("the lock to go", func() bool { return r.pod("broker-1") == nil })
	assert.Equal(r, 100, r.messages("data-broker-1"))
}

func scaleDownLocally(r setRig) {
	r.brokers(2)
	apply := func(s spec) result {
		return execute(r.T, testbed.Env(r.T, append(quick, "KUBECONFIG="+r.node.Worker.Kubeconfig)...), r.asking(s).String(), "interlock", "apply", "-f", "-", "--local")
	}
	r.expect(exitHalted, apply(r.to(1).with("drainPod", r.podRunning("false"))))
	r.awaitReady(2)
	r.expect(0, apply(r.to(1)))
	assert.Equal(r, []string{"data-broker-1"}, r.destroyed())
}

// playScaleDowns goes through every step, halt and control of the runbook.
func playScaleDowns(r setRig) {
	r.brokers(4)
	r.startWorker()
	r.apply(exitInvalid, r.to(5))
	r.apply(exitHalted, r.to(2).with("attempts", "2").with("drainPod", r.podRunning(swallowingDrain)))
	r.control(exitHalted, "override", "--proof", "Drained", "--reason", "a test")
	r.control(exitFailed, "abort")
	r.awaitReady(3)
	r.apply(0, r.to(-1).with("watch", "true").with("volumes", "snapshot"))
	r.apply(exitHalted, r.to(2).with("drainPod", r.podRunning("false")))
	r.scale(kubectl, 3)
	r.await(model.Aborted, model.ScaledUp)
}
