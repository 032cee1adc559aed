package guarantees_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// nodeOf has no provider id, on which no check may rely.
func nodeOf(id string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: named("node-" + id)}
	node.Labels = map[string]string{corev1.LabelHostname: "host-" + id}
	node.Status.NodeInfo.MachineID = id
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	return node
}

func notReady(node *corev1.Node) *corev1.Node {
	node.Status.Conditions[0].Status = corev1.ConditionUnknown
	return node
}

func barePod(name, id string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: named(name), Spec: corev1.PodSpec{NodeName: "node-" + id}}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	return pod
}

func podOn(id string) *corev1.Pod { return ownedBy("ReplicaSet", barePod("web-"+id, id)) }

func (s *story) call(action string, change sandbox.Change) {
	change.At, change.By = s.tick(), action
	s.cloud.Changes = append(s.cloud.Changes, change)
}

func (s *story) boot(id, group string, tags sandbox.Tags) {
	s.call("", sandbox.Change{Instance: &sandbox.Instance{ID: id, State: "running", Group: group, Tags: tags}})
}

func (s *story) join(id, group string, tags sandbox.Tags) {
	s.boot(id, group, tags)
	s.write(them, nodeOf(id))
	s.write(them, podOn(id))
}

func (s *story) cordon(id string) {
	node := nodeOf(id)
	node.Spec.Taints = []corev1.Taint{{Key: "interlock/draining"}}
	s.write(us, node)
}

func (s *story) evict(pod *corev1.Pod) {
	pod = pod.DeepCopy()
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Reason: "EvictionByEvictionAPI"}}
	s.remove("", pod)
}

func (s *story) empty(id string) {
	s.cordon(id)
	s.evict(podOn(id))
}

func (s *story) completeHook(id string) {
	s.call("CompleteLifecycleAction", sandbox.Change{Action: &sandbox.Action{InstanceID: id, Result: "CONTINUE"}})
}

func (s *story) heartbeat(id string) {
	s.call("RecordLifecycleActionHeartbeat", sandbox.Change{Action: &sandbox.Action{InstanceID: id, Heartbeats: 1}})
}

func (s *story) resize(desired int) {
	s.call("", sandbox.Change{Group: &sandbox.Group{Name: "web", Desired: desired}})
}

// then tells some parts of a history, one after another.
func then(parts ...func(*story)) func(*story) {
	return func(s *story) {
		for _, part := range parts {
			part(s)
		}
	}
}

func fourNodes(s *story) {
	s.join("a", "web", managed)
	s.join("b", "web", managed)
	s.join("c", "batch", managed)
	s.join("theirs", "", nil)
}

// These are parts of histories, all about the node a.

func emptied(s *story)     { s.empty("a") }
func forced(s *story)      { s.terms.Forced = []string{"a"} }
func kubeletDied(s *story) { s.write(them, notReady(nodeOf("a"))) }

func terminated(s *story) {
	ended := sandbox.Instance{ID: "a", State: "shutting-down", Group: "web", Tags: managed, Ending: sandbox.EndedByCall}
	s.call("TerminateInstances", sandbox.Change{Instance: &ended})
}

func allowed(work string) func(*story) {
	return func(s *story) { s.terms.Evict = map[string][]string{"a": {work}} }
}

func started(pod *corev1.Pod) func(*story) { return func(s *story) { s.write(them, pod) } }

func startedAndEvicted(pod *corev1.Pod) func(*story) {
	return then(started(pod), func(s *story) { s.evict(pod) })
}

func TestHistoriesOfNodes(t *testing.T) {
	foreign := func(s *story) { s.terms.Foreign = []string{"a"} }
	tellAll(t, fourNodes, map[string]plot{
		"all is well": {tell: func(s *story) {
			s.empty("a")
			terminated(s)
			s.cordon("b")
			s.write(us, nodeOf("b"))
			s.cordon("c")
			s.terms.Finished, s.terms.Held = true, []string{"c"}
		}},
		"a forced drain": {tell: func(s *story) {
			s.terms.Forced = []string{"b"}
			s.cordon("a")
			s.cordon("b")
			s.remove(us, podOn("b"))
			s.completeHook("b")
		}},
		"a hook of our own":           {tell: func(s *story) { s.heartbeat("a") }},
		"another cluster, left alone": {tell: then(foreign, func(s *story) { s.heartbeat("b") })},

		"terminated with a pod":  {func(s *story) { terminated(s); s.evict(podOn("a")) }, "Proven", "TerminateInstances let a go while web-a"},
		"released with a pod":    {func(s *story) { s.completeHook("a") }, "Proven", "CompleteLifecycleAction let a go while web-a"},
		"a deleted node's pod":   {func(s *story) { s.remove(them, nodeOf("a")); terminated(s) }, "Proven", "let a go while web-a"},
		"a pod deleted":          {func(s *story) { s.remove(us, podOn("a")) }, "Proven", "not evicted"},
		"a stranger's node":      {func(s *story) { s.cordon("theirs") }, "Owned", "node-theirs was changed"},
		"a stranger's pod":       {func(s *story) { s.evict(podOn("theirs")) }, "Owned", "web-theirs was removed"},
		"another cluster's node": {then(foreign, func(s *story) { s.cordon("a") }), "Owned", "node-a was changed"},
		"another cluster's hook": {then(foreign, func(s *story) { s.heartbeat("a") }), "Owned", "another cluster's node"},
		"a daemon":               {func(s *story) { s.evict(ownedBy("DaemonSet", podOn("a"))) }, "Owned", "a DaemonSet's"},
		"a taint that is left":   {func(s *story) { s.cordon("a"); s.terms.Finished = true }, "Live", "node-a is left"},
	})
}

func TestHistoriesOfPodsThatStay(t *testing.T) {
	// A story's clock moves a second with each change, so a grace period that ends now is over at the next.
	graceEnds := func(in time.Duration) func(*story) {
		return func(s *story) {
			pod := podOn("a")
			pod.DeletionTimestamp = &metav1.Time{Time: s.now.Add(in)}
			s.write(them, pod)
		}
	}
	tolerating := func(key string, pod *corev1.Pod) func(*story) {
		pod.Spec.Tolerations = []corev1.Toleration{{Key: key, Operator: corev1.TolerationOpExists}}
		return started(pod)
	}
	proxy := func() *corev1.Pod { return ownedBy("ReplicaSet", barePod("proxy", "a")) }
	revived := func(s *story) { s.write(them, nodeOf("a")) }
	tellAll(t, fourNodes, map[string]plot{
		"past its grace on a dead node":       {tell: then(kubeletDied, graceEnds(0), terminated)},
		"long past its grace, and a deadline": {tell: then(forced, graceEnds(-time.Minute), terminated)},
		"tolerates the cordon, and came late": {tell: then(emptied, tolerating("", proxy()), terminated)},

		"never told to stop on a dead node":    {then(kubeletDied, terminated), "Proven", "while web-a"},
		"within its grace on a dead node":      {then(kubeletDied, graceEnds(time.Minute), terminated), "Proven", "while web-a"},
		"on a node that came back":             {then(kubeletDied, graceEnds(0), revived, terminated), "Proven", "while web-a"},
		"long past its grace, and no deadline": {then(graceEnds(-time.Hour), terminated), "Proven", "while web-a"},
		"just past its grace, and a deadline":  {then(forced, graceEnds(0), terminated), "Proven", "while web-a"},
		"tolerates the cordon, and came early": {then(tolerating("", proxy()), emptied, terminated), "Proven", "while proxy"},
		"tolerates another taint":              {then(emptied, tolerating("gpu", proxy()), terminated), "Proven", "while proxy"},
		"tolerates it, and has no controller":  {then(emptied, tolerating("", barePod("shell", "a")), terminated), "Proven", "while shell"},
	})
}

func TestHistoriesOfWorkThatCannotMove(t *testing.T) {
	job := func() *corev1.Pod { return ownedBy("Job", barePod("report", "a")) }
	safeToEvict := func(value string, pod *corev1.Pod) *corev1.Pod {
		pod.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": value}
		return pod
	}
	worker := func(installation, id string) *corev1.Pod {
		pod := ownedBy("ReplicaSet", barePod("worker-"+id, id))
		pod.Labels = map[string]string{"app.kubernetes.io/name": "interlock", "app.kubernetes.io/instance": installation}
		return pod
	}
	starting, leaving := worker("prod", "b"), worker("prod", "b")
	starting.Status.Conditions, leaving.DeletionTimestamp = nil, &metav1.Time{}
	bareEvicted, workerEvicted := startedAndEvicted(barePod("shell", "a")), startedAndEvicted(worker("prod", "a"))
	tellAll(t, fourNodes, map[string]plot{
		"a bare pod that is allowed": {tell: then(allowed("barePods"), bareEvicted)},
		"a Job that is allowed":      {tell: then(allowed("jobs"), startedAndEvicted(job()))},
		"a Job that is safe":         {tell: startedAndEvicted(safeToEvict("true", job()))},
		"a deadline":                 {tell: then(forced, bareEvicted, workerEvicted)},
		"one worker of two":          {tell: then(started(worker("prod", "b")), workerEvicted)},

		"a bare pod":             {then(allowed("jobs"), bareEvicted), "Proven", "has no controller"},
		"a Job":                  {then(allowed("barePods"), startedAndEvicted(job())), "Proven", "a Job's"},
		"a pod that is not safe": {then(allowed("jobs"), startedAndEvicted(safeToEvict("false", job()))), "Proven", "not safe to evict"},
		"the only worker":        {workerEvicted, "Proven", "the last worker"},
		"a peer that starts":     {then(started(starting), workerEvicted), "Proven", "the last worker"},
		"a peer that leaves":     {then(started(leaving), workerEvicted), "Proven", "the last worker"},
		"another installation's": {then(started(worker("staging", "b")), workerEvicted), "Proven", "the last worker"},
	})
}

func TestHistoriesOfLocalVolumes(t *testing.T) {
	volume := func(host string, phase corev1.PersistentVolumePhase) func(*story) {
		pin := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{host}}
		terms := []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{pin}}}
		volume := &corev1.PersistentVolume{ObjectMeta: named("data"), Status: corev1.PersistentVolumeStatus{Phase: phase}}
		volume.Spec.Local = &corev1.LocalVolumeSource{Path: "/mnt/data"}
		volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: terms}}
		return func(s *story) { s.write(them, volume) }
	}
	bound, released := volume("host-a", corev1.VolumeBound), volume("host-a", corev1.VolumeReleased)
	tellAll(t, then(fourNodes, emptied), map[string]plot{
		"kept":            {tell: bound},
		"released first":  {tell: then(bound, released, terminated)},
		"on another node": {tell: then(volume("host-b", corev1.VolumeBound), terminated)},
		"allowed":         {tell: then(bound, allowed("localVolumes"), terminated)},
		"a deadline":      {tell: then(bound, forced, terminated)},

		"bound":             {then(bound, terminated), "Proven", "with the volume data"},
		"released too late": {then(bound, terminated, released), "Proven", "with the volume data"},
	})
}

func TestHistoriesOfAClustersBudget(t *testing.T) {
	next := func(s *story) { s.cordon("c") }
	gone := then(emptied, terminated, func(s *story) { s.boot("new", "web", managed) })
	joined := func(s *story) { s.write(them, nodeOf("new")) }
	putBackDead := then(emptied, func(s *story) { s.write(us, notReady(nodeOf("a"))) })
	tellAll(t, then(fourNodes, func(s *story) { s.resize(2) }), map[string]plot{
		"replaced":                  {tell: then(gone, joined, next)},
		"scaled in":                 {tell: then(gone, func(s *story) { s.resize(1) }, next)},
		"replaced, then scaled out": {tell: then(gone, joined, func(s *story) { s.resize(3) }, next)},
		"vouched for":               {tell: then(gone, func(s *story) { s.terms.Recovered = map[string]time.Time{"a": s.now} }, next)},
		"a deadline":                {tell: then(forced, gone, next)},
		"put back, then Ready":      {tell: then(putBackDead, func(s *story) { s.write(them, nodeOf("a")) }, next)},
		"dead with no drain":        {tell: then(kubeletDied, next)},

		"two of a pool":     {then(emptied, func(s *story) { s.cordon("b") }), "Bounded", "[node-a node-b]"},
		"two pools":         {then(emptied, next), "Bounded", "[node-a node-c]"},
		"never joined":      {then(gone, next), "Bounded", "before [node-a] had recovered"},
		"joined too late":   {then(gone, next, joined), "Bounded", "before [node-a] had recovered"},
		"joined, not Ready": {then(gone, func(s *story) { s.write(them, notReady(nodeOf("new"))) }, next), "Bounded", "[node-a]"},
		"put back, dead":    {then(putBackDead, next), "Bounded", "before [node-a] had recovered"},
	})
}
