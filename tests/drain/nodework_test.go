package drain

import (
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// nodeWorkTests are about what a drain evicts, waits for and leaves.
var nodeWorkTests = map[string]func(rig.NodeRig){
	"an ordinary node drains unattended":    anOrdinaryNodeDrains,
	"pods that cannot move are waited for":  immovablePodsAreWaitedFor,
	"pods that cannot move halt at last":    immovablePodsHalt,
	"drain.evict gives up what it names":    evictGivesUpWhatItNames,
	"a deadline gives up pods":              aDeadlineGivesUpImmovablePods,
	"a hook gives up pods after a timeout":  aHookGivesUpImmovablePods,
	"a local volume halts":                  aLocalVolumeHalts,
	"drain.evict gives up a local volume":   evictGivesUpALocalVolume,
	"a deadline lists a local volume":       aDeadlineListsALocalVolume,
	"a local volume holds a hook":           aLocalVolumeHoldsAHook,
	"an emptyDir is named":                  anEmptyDirIsNamed,
	"the last worker stays":                 theLastWorkerStays,
	"a pod's IP target is only waited for":  aPodsTargetIsOnlyWaitedFor,
	"a pod that tolerates the cordon stays": aToleratingPodGoesWithItsNode,
}

func withEmptyDir(pod *corev1.Pod) {
	pod.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
}

func toleratesAll(pod *corev1.Pod) {
	pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
}

// nodeWithHostName adds a node whose host name is not its name, as on many clusters.
func nodeWithHostName(r rig.NodeRig) (id, host string) {
	id = r.Managed(sandbox.Instance{})
	host = "host-" + id
	r.AddNode(r, id, func(node *corev1.Node) {
		node.Labels[corev1.LabelHostname], node.Labels[corev1.LabelTopologyZone] = host, r.Region+"a"
	})
	return id, host
}

func anOrdinaryNodeDrains(r rig.NodeRig) {
	id, host := nodeWithHostName(r)
	r.NewPod(id, "web", func(pod *corev1.Pod) {
		sidecar := corev1.Container{Name: "proxy", Image: "never-pulled", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}
		pod.Spec.InitContainers = []corev1.Container{sidecar}
	}, withEmptyDir)
	r.NewPod(id, "db", rig.WithController("StatefulSet"))
	r.NewPod(id, "dns", toleratesAll, func(pod *corev1.Pod) { pod.Spec.PriorityClassName = "system-cluster-critical" })
	r.NewPod(id, "shell", rig.WithNoController, rig.SafeToEvict("true"))
	daemon := r.NewPod(id, "agent", rig.WithController("DaemonSet"), toleratesAll, withEmptyDir, rig.SafeToEvict("false"))
	static := r.NewPod(id, "kube-proxy", rig.WithNoController, annotated(corev1.MirrorPodAnnotationKey))
	done := r.NewPod(id, "report", rig.OfAJob)
	r.Complete(done)
	ebs := corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "ebs.csi.aws.com", VolumeHandle: "vol-0a1b"}}
	r.AddVolume(ebs, corev1.LabelTopologyZone, r.Region+"a", corev1.VolumeBound)
	r.AddLocalVolume(host, corev1.VolumeAvailable)
	r.StartWorker()

	assert.Equal(r, core.Drained, r.Apply(0, r.Drain(id, "terminate")).Reason)
	assert.False(r, r.Cloud.Instance(id).Up())
	assert.ElementsMatch(r, []string{daemon, static, done}, r.Staying(id))
	assert.NotContains(r, r.History(), "Halted")
}

// immovablePods adds one pod of each kind that a voluntary drain waits for.
func immovablePods(r rig.NodeRig, id string) (bare, job, unsafe string) {
	return r.NewPod(id, "shell", rig.WithNoController), r.NewPod(id, "report", rig.OfAJob), r.NewPod(id, "cache", rig.SafeToEvict("false"))
}

func immovablePodsAreWaitedFor(r rig.NodeRig) {
	id := r.NewNode(nil)
	bare, job, unsafe := immovablePods(r, id)
	web := r.NewPod(id, "web")
	r.StartWorker()
	drain := r.Drain(id, "terminate")
	assertNames(r, planOf(r, drain), bare, job, unsafe)

	r.Submit(drain)
	reach(r, id, core.Waiting, core.PodsProtected)
	awaitEvicted(r.KubeRig, id, web)
	assert.True(r, r.Cordoned(id))
	for _, pod := range []string{bare, job, unsafe} {
		r.AwaitMessage(pod)
		r.RequireNoneTerminated()
		r.Complete(pod)
	}
	r.Control(0, "wait")
	assert.NotContains(r, r.History(), "Halted")
}

func immovablePodsHalt(r rig.NodeRig) {
	id := r.NewNode(nil)
	bare, job, unsafe := immovablePods(r, id)
	r.HaltSoon()
	r.StartWorker()

	halted := r.Apply(rig.ExitHalted, r.Drain(id, "terminate"))
	assert.Equal(r, core.PodsProtected, halted.Reason)
	assertNames(r, halted.Message, bare, job, unsafe)
	assert.ElementsMatch(r, []string{bare, job, unsafe}, r.Staying(id))
	r.RequireNoneTerminated()
}

func evictGivesUpWhatItNames(r rig.NodeRig) {
	id := r.NewNode(nil)
	bare, job, unsafe := immovablePods(r, id)
	r.StartWorker()

	r.Witness.MayEvict(id, "jobs")
	r.Submit(r.Drain(id, "terminate").With("drain", "{evict: [jobs]}"))
	awaitEvicted(r.KubeRig, id, job)
	reach(r, id, core.Waiting, core.PodsProtected)
	assert.ElementsMatch(r, []string{bare, unsafe}, r.Staying(id))
	r.Control(rig.ExitFailed, "abort")

	r.Witness.MayEvict(id, "barePods")
	r.Submit(r.Drain(id, "terminate").With("drain", "{evict: [barePods, jobs]}"))
	awaitEvicted(r.KubeRig, id, bare)
	reach(r, id, core.Waiting, core.PodsProtected)
	assert.Equal(r, []string{unsafe}, r.Staying(id))
}

func aDeadlineGivesUpImmovablePods(r rig.NodeRig) {
	id := r.NewNode(nil)
	bare, job, unsafe := immovablePods(r, id)
	web := r.NewPod(id, "web")
	r.StartWorker()

	r.Warn(9*time.Minute, id)
	r.Eventually("the node to be empty", func() bool { return len(r.Pods(r, "node-"+id)) == 0 })
	r.Eventually("the drain to see that", func() bool { return r.DrainStatus(id).Phase == core.Steady })
	r.Cloud.Interrupt(id)
	lost := losses(r, id)
	assertNames(r, lost, bare, job, unsafe)
	assert.NotContains(r, lost, web)
}

// A hook's deadline is two days off, so a Job gets drain.timeout to end. Nobody has to answer a halt.
func aHookGivesUpImmovablePods(r rig.NodeRig) {
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "drain"})
	id := r.Managed(sandbox.Instance{Group: rig.Group})
	r.AddNode(r, id)
	job := r.NewPod(id, "report", rig.OfAJob)
	r.HaltSoon()
	r.StartWorker()

	sent := time.Now()
	r.Cloud.Enqueue(r.ScaleIn(id)...)
	awaitEvicted(r.KubeRig, id, job)
	// No machine is so slow that this fails.
	assert.GreaterOrEqual(r, time.Since(sent), rig.ShortDrainTimeout, "the Job was not given its time")
	r.AwaitHook()
	assert.Contains(r, losses(r, id), job)
}

func aLocalVolumeHalts(r rig.NodeRig) {
	id, host := nodeWithHostName(r)
	volume := r.AddLocalVolume(host, corev1.VolumeBound)
	db := r.NewPod(id, "db", rig.WithController("StatefulSet"))
	r.StartWorker()

	halted := r.Apply(rig.ExitHalted, r.Drain(id, "terminate"))
	assert.Equal(r, core.LocalVolumes, halted.Reason)
	assert.Contains(r, halted.Message, volume)
	assert.False(r, r.Cordoned(id))
	assert.Equal(r, []string{db}, r.Staying(id))

	r.Witness.MayEvict(id, "localVolumes")
	r.Interlock(0, "override", r.ID, "--proof", string(core.ProofNoLocalData), "--reason", "it is a replica")
	awaitNodeTerminated(r, id)
}

func evictGivesUpALocalVolume(r rig.NodeRig) {
	id, host := nodeWithHostName(r)
	r.AddLocalVolume(host, corev1.VolumeBound)
	r.Settings.Drain.Evict = []config.Evictable{config.EvictLocalVolumes}
	r.Witness.MayEvict(id, "localVolumes")
	r.StartWorker()

	r.Submit(r.Drain(id, "terminate"))
	awaitNodeTerminated(r, id)
	assert.NotContains(r, r.History(), "Halted")
}

func aDeadlineListsALocalVolume(r rig.NodeRig) {
	id, host := nodeWithHostName(r)
	folder := corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/var/lib/data"}}
	volume := r.AddVolume(folder, corev1.LabelHostname, host, corev1.VolumeBound)
	r.NewPod(id, "db", rig.WithController("StatefulSet"))
	r.StartWorker()

	r.Warn(2*time.Minute, id)
	r.Eventually("the node to be drained", func() bool { return r.DrainStatus(id).Phase == core.Steady })
	r.Cloud.Interrupt(id)
	assert.Contains(r, losses(r, id), volume)
}

func aLocalVolumeHoldsAHook(r rig.NodeRig) {
	r.Cloud.AddGroup(rig.Group, sandbox.Hook{Name: "drain"})
	id := r.Managed(sandbox.Instance{Group: rig.Group})
	r.AddNode(r, id, func(node *corev1.Node) { node.Labels[corev1.LabelHostname] = "host-" + id })
	volume := r.AddLocalVolume("host-"+id, corev1.VolumeBound)
	r.StartWorker()

	r.Cloud.Enqueue(r.ScaleIn(id)...)
	assert.Contains(r, r.AwaitDrain(id, core.Halted, core.LocalVolumes).Message, volume)
	assert.Empty(r, r.Cloud.Actions()[0].Result)

	r.Interlock(0, "override", r.ID, "--proof", string(core.ProofNoLocalData), "--reason", "it has been copied")
	r.AwaitHook()
}

func anEmptyDirIsNamed(r rig.NodeRig) {
	id := r.NewNode(nil)
	pod := r.NewPod(id, "cache", withEmptyDir)
	r.StartWorker()
	drain := r.Drain(id, "terminate")
	assertNames(r, planOf(r, drain), pod, "emptyDir")

	r.Apply(0, drain)
	assert.Empty(r, r.Staying(id))
	assertNames(r, r.History(), pod, "emptyDir")
}

func theLastWorkerStays(r rig.NodeRig) {
	id, spare := r.NewNode(nil), r.NewNode(nil)
	last, web := r.NewPod(id, "worker", rig.WorkerOf(r.Region)), r.NewPod(id, "web")
	r.NewPod(spare, "stranger", rig.WorkerOf(r.Region+"-staging"))
	r.NewPod(spare, "starting", rig.WorkerOf(r.Region), func(pod *corev1.Pod) { pod.Status.Conditions = nil })
	r.StartWorker()

	r.Submit(r.Drain(id, "terminate"))
	assert.Contains(r, reach(r, id, core.Waiting, core.PodsProtected).Message, last)
	awaitEvicted(r.KubeRig, id, web)
	assert.Equal(r, []string{last}, r.Staying(id))

	r.NewPod(spare, "worker", rig.WorkerOf(r.Region))
	r.Control(0, "wait")
	assert.Empty(r, r.Staying(id))
}

func aPodsTargetIsOnlyWaitedFor(r rig.NodeRig) {
	podIP, daemonIP := rig.UnsharedAddress(), rig.UnsharedAddress()
	id := r.Managed(sandbox.Instance{Secondary: []string{podIP, daemonIP}})
	r.AddNode(r, id)
	at := func(ip string) func(*corev1.Pod) {
		return func(pod *corev1.Pod) { pod.Status.PodIP, pod.Status.PodIPs = ip, []corev1.PodIP{{IP: ip}} }
	}
	r.NewPod(id, "web", at(podIP))
	// Nothing evicts this one, so its controller will never deregister it.
	r.NewPod(id, "ingress", at(daemonIP), rig.WithController("DaemonSet"))
	r.Terms.DaemonAddresses = []string{daemonIP}
	targets := r.Cloud.AddIPTargetGroup("web", 0)
	r.Cloud.RegisterAddress(targets, podIP, 80)
	r.Cloud.RegisterAddress(targets, daemonIP, 80)
	r.StartWorker()

	r.Submit(r.Drain(id, "terminate"))
	reach(r, id, core.Waiting, core.TargetsDraining)
	r.AfterMore("DescribeTargetHealth")
	r.RequireNoneTerminated()
	assert.Equal(r, "healthy", r.Cloud.Targets(id)[0].State)

	r.Cloud.SetTargetState(targets, podIP, "draining")
	r.Control(0, "wait")
}

func aToleratingPodGoesWithItsNode(r rig.NodeRig) {
	id := r.NewNode(nil)
	slow := r.NewPod(id, "slow", annotated(testbed.Linger))
	early := r.NewPod(id, "early", toleratesAll)
	r.StartWorker()
	// A pod's time of creation is in whole seconds, so a sweep keeps each of the two apart from the cordon.
	awaitNodeSweeps(r, 1)
	r.Submit(r.Drain(id, "terminate"))
	awaitEvicted(r.KubeRig, id, early)
	awaitNodeSweeps(r, 2)

	late := r.NewPod(id, "late", toleratesAll)
	finish(r.KubeRig, slow)
	reach(r, id, core.Succeeded, core.Drained, func(status core.Status) {
		if status.Phase == core.Waiting {
			require.NotContains(r, status.Message, late, "it waits for a pod that will never go")
		}
	})
	assert.Equal(r, []string{late}, r.Staying(id))
}
