package scaledown

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/tests/guarantees"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// TestScaleDown runs on the real StatefulSet, claim protection and EndpointSlice controllers.
func TestScaleDown(t *testing.T) {
	t.Parallel()
	node := testbed.KubernetesWithNode(t)
	for name, test := range map[string]func(rig.SetRig){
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
		"a Job holds back each step":             aJobHoldsBackEachStep,
		"a pause holds back each step":           aPauseHoldsBackEachStep,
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
		"a mount brings its variables":           aMountBringsItsVariables,
		"apply --local --timeout":                scaleDownLocallyTimesOut,
		"watch: what a spec kept stays":          aWatcherRespectsWhatASpecKept,
		"watch: a dip costs no claim":            anAutoscalersDipCostsNoClaim,
		"apply --local":                          scaleDownLocally,
		"watch: a restart is no scale-down":      aRestartIsNoScaleDown,
		"watch: orphans of a time without us":    orphansOfATimeWithoutAWorker,
		"watch: kept claims are drained afresh":  keptClaimsAreDrainedAfresh,
		"watch: bad annotations, and abort hold": badAnnotationsAndAbortHold,
	} {
		t.Run(name, func(t *testing.T) { test(rig.NewSetRig(rig.NewIdle(t), node)) })
	}
	t.Run("sweep", func(t *testing.T) { sweepScaleDown(t, node) })
	t.Run("histories", func(t *testing.T) {
		r := rig.NewSetRig(rig.NewIdle(t), node)
		playScaleDowns(r)
		r.ReplayHistories("scaledown")
	})
	t.Run("histories of kept claims", func(t *testing.T) {
		r := rig.NewSetRig(rig.NewIdle(t), node)
		playKeptClaims(r)
		r.ReplayHistories("kept-claims")
	})
}

func theIncident(r rig.SetRig) {
	r.Brokers(2)
	r.StartWorker()
	status := apply(r, rig.ExitHalted, r.To(0).With("drainPod", r.PodRunning(rig.SwallowingDrain)))
	assert.Equal(r, core.VerifyFailed, status.Reason)
	assert.Contains(r, status.Message, "the verify pod broker-1 exited 1 on attempt 1 of 1, and its log ends «100 left»")
	assert.Contains(r, status.Message, "ERROR: no endpoint found")
	assert.Equal(r, 1, r.Replicas(), "the first failure stops the rest")
	assert.Nil(r, r.PodOf("broker-1"), "a halt holds no lock")
	assert.Contains(r, events(r), "Warning VerifyFailed")

	status = r.Control(0, "override", "--proof", "Drained", "--reason", "it is read by hand")
	assert.Equal(r, core.ClaimsKept, status.Reason)
	assert.Contains(r, status.Message, "kept data-broker-1 (not proven drained")
	assert.Equal(r, "retain", choiceOn(r, "data-broker-1"), "so that no watcher undoes the override")
	assert.Empty(r, destroyed(r))
	assert.Equal(r, []int{100, 100}, []int{messages(r, "data-broker-0"), messages(r, "data-broker-1")})
}

func aDrainThatFailsIsTriedAgain(r rig.SetRig) {
	r.Brokers(2)
	r.StartWorker()
	status := apply(r, rig.ExitHalted, r.To(1).With("attempts", "2").With("drainPod", r.PodRunning(`seq 100; printf '\033[31mrefused\n'; exit 7`)))
	assert.Equal(r, core.DrainFailed, status.Reason)
	assert.Contains(r, status.Message, "exited 7 on attempt 2 of 2, and its log ends «92 | 93")
	assert.NotContains(r, status.Message, "\033")
	afterMoreLooks(r)
	assert.Equal(r, []string{"drain broker-1", "drain broker-1"}, r.Locks())
	r.Control(rig.ExitHalted, "retry")
	assert.Len(r, r.Locks(), 4)
	assert.Equal(r, 100, messages(r, "data-broker-1"))

	// By default the claims stay.
	status = apply(r, 0, r.To(1).With("volumes", "").With("verifyPod", ""))
	assert.Contains(r, status.Message, "has 1 replica; kept data-broker-1 (drained, but not verified)")
	assert.Equal(r, 100, r.Moved())
	assert.Empty(r, destroyed(r))
}

func aScaleToZeroKeepsTheLastClaim(r rig.SetRig) {
	r.Brokers(2)
	r.StartWorker()
	plan := r.Expect(0, r.Try(r.To(0).String(), "plan", "-f", "-")).Stdout
	assert.Contains(r, plan, "destroys  delete the claims of broker-1  needs [Owned Verified Locked]")
	assert.Contains(r, plan, "scale to 0, which stops broker-0 and keeps its claims")
	assert.Equal(r, 2, r.Replicas())

	status := apply(r, 0, r.To(0))
	assert.Contains(r, status.Message, "has 0 replicas; kept data-broker-0 (not drained, as there is no receiver); deleted data-broker-1 (verified empty)")
	assert.Nil(r, r.PodOf("broker-0"))
	assert.Equal(r, 100, messages(r, "data-broker-0"))
	assert.Equal(r, []string{"data-broker-1"}, destroyed(r))
	assert.Contains(r, r.History(), "Verified: the verify pod broker-1 exited 0")
	assert.Subset(r, events(r), []string{"Normal Scaled", "Normal PodStarted", "Normal Drained", "Normal ClaimsDeleted", "Normal ClaimsKept"})

	// The record shows who deleted the claim, so it would not pass had a snapshot been asked for.
	stricter := *r.Witness
	stricter.Disposals = []guarantees.Disposal{{Verify: true, Snapshot: true}}
	assert.Len(r, stricter.Violations(r.Terms), 1)
}

func highestFirstAcrossARestart(r rig.SetRig) {
	r.Brokers(6)
	r.StartWorker()
	release, broken := r.HoldDrain("broker-5"), r.Inbox+"/broken"
	require.NoError(r, os.WriteFile(broken, nil, 0o600))
	r.Submit(r.To(3).With("drainPod", r.PodRunning(`[ "$HOSTNAME" = broker-4 ] && [ -e "$INBOX/broken" ] && exit 1; `+rig.GoodDrain)))
	r.AwaitDrainOf("broker-5")
	r.StopWorker()
	release()
	r.StartWorker()
	r.Control(rig.ExitHalted, "wait")
	afterMoreLooks(r)
	assert.Equal(r, []string{"drain broker-5", "verify broker-5", "drain broker-4"}, r.Locks())
	assert.Equal(r, 4, r.Replicas())

	require.NoError(r, os.Remove(broken))
	r.Control(0, "retry")
	assert.Equal(r, []string{"data-broker-5", "data-broker-4", "data-broker-3"}, destroyed(r))
	assert.Equal(r, 300, r.Moved())
}

func aFrozenWorkersDeleteFails(r rig.SetRig) {
	r.Brokers(2)
	frozen := r.Wire.Freeze("DELETE persistentvolumeclaims")
	r.StartWorker()
	r.Submit(r.To(1))
	deliver := rig.Receive(r.Rig, frozen)
	r.Scale(rig.Kubectl, 2)
	// Not even an impatient person lets the real pod start on a claim that is as the delete expects it.
	deletePod(r, "broker-1")
	require.NotNil(r, r.PodOf("broker-1"))
	assert.Equal(r, "verify", r.PodOf("broker-1").Labels["interlock/lock"])

	r.StopWorker()
	r.StartWorker()
	assert.Equal(r, core.ScaledUp, r.Control(rig.ExitFailed, "wait").Reason)
	r.AwaitReady(2)
	r.Write("data-broker-1", 5)
	code, err := deliver()
	require.NoError(r, err)
	assert.Equal(r, http.StatusConflict, code)
	assert.Empty(r, destroyed(r))
}

func anOldDeleteSparesAFreshClaim(r rig.SetRig) {
	r.Brokers(3)
	frozen := r.Wire.Freeze("DELETE persistentvolumeclaims")
	r.StartWorker()
	r.Submit(r.To(2))
	deliver := rig.Receive(r.Rig, frozen)
	r.StopWorker()
	r.StartWorker()
	r.Control(0, "wait")

	r.Scale(rig.Kubectl, 3)
	r.AwaitReady(3)
	r.Write("data-broker-2", 5)
	code, err := deliver()
	require.NoError(r, err)
	assert.Equal(r, http.StatusConflict, code)
	assert.Equal(r, []string{"data-broker-2"}, destroyed(r))
	assert.Equal(r, 5, messages(r, "data-broker-2"))
}

func nothingStopsWithoutAReceiver(r rig.SetRig) {
	r.Brokers(2)
	r.StartWorker()
	status := apply(r, rig.ExitHalted, r.To(1).With("receivers", "{service: misspelt}").With("timeout", "1s"))
	assert.Contains(r, status.Message, "the Service misspelt has no ready endpoint")

	makeUnready(r, "broker-0")
	r.Submit(r.To(1).With("receivers", ""))
	assert.Contains(r, r.Await(core.Waiting, core.NoReceiver).Message, "no other pod")
	assert.Equal(r, 2, r.Replicas())
	annotatePod(r, "broker-0", testbed.Unready, "null")
	r.Control(0, "wait")
	assert.Equal(r, 100, r.Moved())
}

// scaleUpDuringADrain returns the outcome, once the real pod is back with its data.
func scaleUpDuringADrain(r rig.SetRig, manager string, exit int) core.Status {
	r.Brokers(2)
	r.StartWorker()
	r.HoldDrain("broker-1")
	r.Submit(r.To(0))
	r.AwaitDrainOf("broker-1")
	r.Scale(manager, 2)
	status := r.Control(exit, "wait")
	r.AwaitReady(2)
	assert.Equal(r, 100, messages(r, "data-broker-1"))
	return status
}

func aPersonsScaleUpWins(r rig.SetRig) {
	status := scaleUpDuringADrain(r, rig.Kubectl, rig.ExitFailed)
	assert.Equal(r, core.Aborted, status.Phase)
	assert.Contains(r, status.Message, "was scaled up to 2 with kubectl scale")
}

func aManagerThatRevertsIsNamed(r rig.SetRig) {
	status := scaleUpDuringADrain(r, "argocd-controller", rig.ExitHalted)
	assert.Equal(r, core.ReplicasReverted, status.Reason)
	assert.Contains(r, status.Message, "argocd-controller set the replicas")

	// One so quick that no observation ever sees the lower number is not fought either.
	r.Wire.On("PUT statefulsets/scale", func(_ int, request *http.Request, server http.RoundTripper) (*http.Response, error) {
		defer r.Scale("an-operator", 2)
		return server.RoundTrip(request)
	})
	assert.Contains(r, r.Control(rig.ExitHalted, "retry").Message, "an-operator set the replicas")
	afterMoreLooks(r)
	assert.Equal(r, 2, r.Wire.Count("PUT statefulsets/scale"))
}

func aScaleUpWinsWhileHalted(r rig.SetRig) {
	r.Brokers(2)
	r.Wire.On("DELETE persistentvolumeclaims", func(_ int, request *http.Request, server http.RoundTripper) (*http.Response, error) {
		request.Header.Set("Impersonate-User", "nobody")
		return server.RoundTrip(request)
	})
	r.StartWorker()
	assert.Equal(r, core.AccessDenied, apply(r, rig.ExitHalted, r.To(1)).Reason)
	require.NotNil(r, r.PodOf("broker-1"), "the lock")
	r.Scale(rig.Kubectl, 2)
	r.Await(core.Aborted, core.ScaledUp)
	r.AwaitReady(2)
	assert.Empty(r, destroyed(r))
}

func snapshots(r rig.SetRig) {
	r.Brokers(2)
	release := r.Kubelet.HoldSnapshots(r.Namespace)
	r.StartWorker()
	status := apply(r, rig.ExitHalted, r.To(1).With("drainPod", r.PodRunning(rig.SwallowingDrain)).With("verifyPod", "").With("volumes", "snapshot").With("timeout", "10s"))
	assert.Equal(r, core.SnapshotPending, status.Reason)
	release()
	afterMoreLooks(r)
	assert.Empty(r, destroyed(r), "a halted operation does not go on by itself")

	status = r.Control(0, "retry")
	assert.Equal(r, []string{"drain broker-1"}, r.Locks(), "the snapshot is taken under the drain's own lock")
	assert.Equal(r, []string{"data-broker-1"}, destroyed(r))
	name, named := strings.CutPrefix(status.Resources[0].Detail, "saved as the VolumeSnapshot ")
	require.True(r, named, status.Resources)
	require.NoError(r, os.CopyFS(r.Inbox, os.DirFS(r.Kubelet.SnapshotFolder(r, r.Namespace, name))))
	assert.Equal(r, 100, r.Moved())
}

func timeIsCapped(r rig.SetRig) {
	r.Brokers(2)
	r.StartWorker()
	status := apply(r, rig.ExitHalted, r.To(1).With("attempts", "3").With("timeout", "8s").
		With("drainPod", "{containers: [{name: main, image: missing}]}"))
	assert.Equal(r, core.PodTimedOut, status.Reason)
	assert.Contains(r, r.History(), "has not started (ErrImagePull)")
	assert.Len(r, r.Locks(), 1)
	assert.Nil(r, r.PodOf("broker-1"))
}

func aMountBringsItsVariables(r rig.SetRig) {
	r.Brokers(2, "mountPath: /mnt/data}]", "mountPath: /mnt/data, subPathExpr: $(POD_NAME)}], env: [{name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]")
	folder := r.Kubelet.Folder(r, r.Namespace, "data-broker-1")
	for _, message := range rig.MessagesIn(r.T, folder) {
		require.NoError(r, os.Rename(filepath.Join(folder, message), filepath.Join(folder, "broker-1", message)))
	}
	r.StartWorker()

	ownMount := "{containers: [{name: main, image: tools, command: ['true'], volumeMounts: [{name: data, mountPath: /d, subPathExpr: $(UNSET)}]}]}"
	status := apply(r, rig.ExitHalted, r.To(1).With("drainPod", ownMount))
	assert.Equal(r, core.DrainFailed, status.Reason)
	assert.Contains(r, status.Message, "cannot start (CreateContainerConfigError: missing value for UNSET)")

	status = apply(r, rig.ExitHalted, r.To(1).With("drainPod", "{containers: [{name: main, image: tools, command: [no-such-program]}]}"))
	assert.Regexp(r, `exited 128 \(StartError: .*no-such-program`, status.Message)

	apply(r, 0, r.To(1))
	assert.Equal(r, 100, r.Moved())
}

func aStoppedPodProvesNothing(r rig.SetRig) {
	r.Brokers(2)
	r.StartWorker()
	r.Submit(r.To(1).With("drainPod", r.PodRunning("true")).With("verifyPod", r.PodRunning(`trap "exit 0" TERM; touch "$INBOX/trapped"; sleep 1000 & wait`)))
	r.Eventually("the verify pod", func() bool { _, err := os.Stat(r.Inbox + "/trapped"); return err == nil })
	deletePod(r, "broker-1")
	assert.Contains(r, r.Control(rig.ExitHalted, "wait").Message, "the verify pod broker-1 was deleted by somebody else")
	assert.Empty(r, destroyed(r))
}

func anotherPodsWritesVoidTheProof(r rig.SetRig) {
	r.Brokers(2)
	release := r.Kubelet.HoldSnapshots(r.Namespace)
	r.StartWorker()
	r.Submit(r.To(1).With("volumes", "snapshot"))
	r.Await(core.Waiting, core.SnapshotPending)
	r.StopWorker()
	r.Kubelet.Create(r, r.Namespace, `{apiVersion: v1, kind: Pod, metadata: {name: restore}, spec: {restartPolicy: Never,
  containers: [{name: a, image: a, command: [touch, /mnt/data/message-restored], volumeMounts: [{name: v, mountPath: /mnt/data}]}],
  volumes: [{name: v, persistentVolumeClaim: {claimName: data-broker-1}}]}}`)
	r.Eventually("the other pod to end", func() bool { return r.PodOf("restore").Status.Phase == corev1.PodSucceeded })
	release()
	r.StartWorker()
	assert.Contains(r, r.Control(rig.ExitHalted, "wait").Message, "the pod restore has had data-broker-1 too")
	assert.Equal(r, 1, messages(r, "data-broker-1"))
}

func aRetryDoesNotUndoAScaleUp(r rig.SetRig) {
	r.Brokers(2)
	r.StartWorker()
	apply(r, rig.ExitHalted, r.To(1).With("drainPod", r.PodRunning("false")))
	r.StopWorker()
	r.Scale(rig.Kubectl, 2)
	require.NoError(r, rig.Temporal.SignalWorkflow(r.Context(), r.ID, "", core.SignalRetry, nil))
	r.StartWorker()
	r.Await(core.Aborted, core.ScaledUp)
	assert.Equal(r, 2, r.Replicas())
}

func aLostReceiverCostsNoAttempt(r rig.SetRig) {
	r.Brokers(2)
	r.StartWorker()
	release := r.HoldDrain("broker-1")
	r.Submit(r.To(1))
	r.AwaitDrainOf("broker-1")
	makeUnready(r, "broker-0")
	r.Kubelet.KillContainers(r, r.Namespace, "broker-1")
	r.Await(core.Waiting, core.NoReceiver)
	release()
	annotatePod(r, "broker-0", testbed.Unready, "null")
	r.Control(0, "wait")
	assert.Equal(r, 100, r.Moved())
}

func abortBringsThePodBack(r rig.SetRig) {
	r.Brokers(3)
	r.StartWorker()
	r.HoldDrain("broker-1")
	r.Submit(r.To(0))
	r.AwaitDrainOf("broker-1")
	assert.Contains(r, r.Control(rig.ExitFailed, "abort").Message, "has 2 replicas; deleted data-broker-2")
	r.AwaitReady(2)
	assert.Equal(r, 100, messages(r, "data-broker-1"))
}

func whatCannotWorkIsRefused(r rig.SetRig) {
	r.StartWorker()
	refused := func(s rig.Spec, reason core.Reason, says string) {
		r.Helper()
		status := apply(r, rig.ExitInvalid, s)
		assert.Equal(r, reason, status.Reason)
		assert.Contains(r, status.Message, says)
	}
	refused(r.To(1), core.StatefulSetNotFound, "there is no StatefulSet")
	r.Brokers(2)
	refused(r.To(3), core.WouldScaleUp, "kubectl scale")
	refused(r.To(1).With("verifyPod", "{containers: [{name: main, image: tools, volumeMounts: [{name: dta, mountPath: /d}]}]}"), core.InvalidPod, `Not found: "dta"`)
	refused(r.To(1).With("drainPod", "{serviceAccountName: nobody, containers: [{name: main, image: tools}]}"), core.InvalidPod, `"nobody" not found`)
	patchSet(r, `{"spec": {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}}}`)
	refused(r.To(1), core.ClaimsAutoDeleted, "whenScaled` to `Retain`")
	r.StopWorker()
	r.Kubernetes = nil
	r.StartWorker()
	refused(r.To(1), core.NoCluster, "kubeconfig")
	assert.Equal(r, 2, r.Replicas())
	assert.Empty(r, r.Locks())
}

func claimNamed(name, labels string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, labels: %s}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n", name, labels)
}

const secondTemplate = "  volumeClaimTemplates:\n    - {metadata: {name: logs}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"

func templatesStartAndLookAlikes(r rig.SetRig) {
	const ours = "{app: broker}"
	r.Kubelet.Create(r, r.Namespace, claimNamed("data-broker-07", ours)+claimNamed("data-broker-7-old", ours)+claimNamed("data-broker-x-7", ours)+
		claimNamed("data-broker-8", "{app: other}")+claimNamed("data-broker-2", ours)+claimNamed("logs-broker-2", ours))
	r.Brokers(2, "  volumeClaimTemplates:", secondTemplate, "serviceName: broker", "serviceName: broker\n  ordinals: {start: 5}",
		"      containers:", "      tolerations: [{key: brokers, operator: Exists}]\n      securityContext: {fsGroup: 185}\n      containers:")
	r.Write("data-broker-2", 7)
	r.StartWorker()
	status := apply(r, 0, r.To(1).With("podMetadata", "{labels: {app: broker, team: mq}}"))
	assert.ElementsMatch(r, []string{"data-broker-2", "logs-broker-2", "data-broker-6", "logs-broker-6"}, destroyed(r))
	assert.Equal(r, 107, r.Moved())
	assert.Contains(r, status.Message, "ignored data-broker-8 (without the selector's labels)")

	runs := r.Kubelet.Runs(r.Namespace)
	lock := runs[len(runs)-1]
	assert.Equal(r, map[string]string{"interlock/lock": "verify", "team": "mq"}, lock.Labels)
	assert.Empty(r, lock.OwnerReferences)
	assert.EqualValues(r, 185, *lock.Spec.SecurityContext.FSGroup)
	assert.True(r, slices.ContainsFunc(lock.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == "brokers" }))
}

func claimsInDoubtHalt(r rig.SetRig) {
	const ours = "{app: broker}"
	r.Brokers(1, "  volumeClaimTemplates:", strings.Replace(secondTemplate, "logs", "a-b", 1))
	mounting := func(pod, claim string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: a, image: a}], volumes: [{name: v, persistentVolumeClaim: {claimName: %s}}]}}\n", pod, claim)
	}
	rival := strings.NewReplacer("{name: broker}\nspec:\n  replicas: 0", "{name: b-broker}\nspec:\n  replicas: 0", "name: data", "name: a").Replace(strings.Split(rig.SetTemplate, "---")[0])
	r.Kubelet.Create(r, r.Namespace, claimNamed("data-broker-4", ours)+
		claimNamed("data-broker-3", ours)+claimNamed("a-b-broker-3", ours)+mounting("backup", "data-broker-3")+
		claimNamed("data-broker-2", ours)+claimNamed("a-b-broker-2", ours)+mounting("broker-2", "data-broker-2"))
	r.StartWorker()
	passOver := func() core.Status {
		return r.Control(rig.ExitHalted, "override", "--proof", "Drained", "--reason", "a test")
	}
	assert.Equal(r, core.ClaimMissing, apply(r, rig.ExitHalted, r.To(-1).With("timeout", "1s")).Reason)
	assert.Contains(r, passOver().Message, "the pod backup has data-broker-3 mounted")
	assert.Equal(r, core.ForeignPod, passOver().Reason)
	r.Kubelet.Create(r, r.Namespace, rival)
	deletePod(r, "broker-2")
	r.Eventually("the pod to go", func() bool { return r.PodOf("broker-2") == nil })
	assert.Contains(r, r.Control(rig.ExitHalted, "retry").Message, "the StatefulSet b-broker also names a claim a-b-broker-2")
	assert.Empty(r, r.Locks())
	assert.Empty(r, destroyed(r))
}

func theSweeperReleasesALostLock(r rig.SetRig) {
	r.Brokers(2)
	r.Settings.Poll.Sweep = 200 * time.Millisecond
	r.StartWorker()
	r.HoldDrain("broker-1")
	r.Submit(r.To(1))
	r.AwaitDrainOf("broker-1")
	afterMoreLooks(r)
	require.Equal(r, []string{"drain broker-1"}, r.Locks(), "a lock whose workflow runs is left alone")
	require.Nil(r, r.PodOf("broker-1").DeletionTimestamp)
	r.TerminateWorkflow(r.ID)
	r.Eventually("the lock to go", func() bool { return r.PodOf("broker-1") == nil })
	assert.Equal(r, 100, messages(r, "data-broker-1"))
}

func applyLocally(r rig.SetRig, s rig.Spec, flags ...string) rig.Result {
	env := testbed.Env(r.T, append(rig.Quick, "KUBECONFIG="+r.Kubelet.Worker.Kubeconfig)...)
	return rig.Execute(r.T, env, r.Asking(s).String(), "interlock", append([]string{"apply", "-f", "-", "--local"}, flags...)...)
}

func scaleDownLocallyTimesOut(r rig.SetRig) {
	r.Brokers(2)
	r.HoldDrain("broker-1")
	got := r.Expect(rig.ExitFailed, applyLocally(r, r.To(1), "--timeout", "2s", "-o", "json"))
	status := rig.Decode[core.Status](r, got.Stdout)
	assert.Equal(r, core.Aborted, status.Phase)
	assert.Contains(r, status.Message, "aborted by apply --local, when its --timeout of 2s ran out")
	assert.NotContains(r, got.Stderr, "reattach")
	r.AwaitReady(2)
}

func scaleDownLocally(r rig.SetRig) {
	r.Brokers(2)
	r.Expect(rig.ExitHalted, applyLocally(r, r.To(1).With("drainPod", r.PodRunning("false"))))
	r.AwaitReady(2)
	r.Expect(0, applyLocally(r, r.To(1)))
	assert.Equal(r, []string{"data-broker-1"}, destroyed(r))
}

// playScaleDowns goes through every step, halt and control of the runbook.
func playScaleDowns(r rig.SetRig) {
	r.Brokers(4)
	r.StartWorker()
	apply(r, rig.ExitInvalid, r.To(5))
	apply(r, rig.ExitHalted, r.To(2).With("attempts", "2").With("drainPod", r.PodRunning(rig.SwallowingDrain)))
	r.Control(rig.ExitHalted, "override", "--proof", "Drained", "--reason", "a test")
	r.Control(rig.ExitFailed, "abort")
	r.AwaitReady(3)
	apply(r, 0, r.To(-1).With("volumes", "snapshot"))
	apply(r, 0, r.To(-1).With("watch", "true").With("volumes", "snapshot"))
	apply(r, rig.ExitHalted, r.To(2).With("drainPod", r.PodRunning("false")))
	r.Scale(rig.Kubectl, 3)
	r.Await(core.Aborted, core.ScaledUp)
}
