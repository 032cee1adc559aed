package drain

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

const grace = 30 * time.Second

var replicaSet = observed.Workload{Kind: "ReplicaSet", Name: "web"}

// risk says what an evacuation does about a node's only pod.
func risk(evacuation Evacuation) string {
	what := "wait"
	switch {
	case len(evacuation.Evict) > 0 && len(evacuation.Delete) > 0:
		what = "evict and delete"
	case len(evacuation.Evict) > 0:
		what = "evict"
	case len(evacuation.Delete) > 0:
		what = "delete"
	case evacuation.Passed():
		what = "leave"
	}
	if len(evacuation.Lost) > 0 {
		what += ", lost"
	}
	return what
}

func TestAPodIsDeletedOnlyWhenItsDeadlineLeavesNoChoice(t *testing.T) {
	late := warning(grace + deletionMargin)
	unadmitted, maintenance := late, late
	unadmitted.Admitted, maintenance.Kind = false, CauseMaintenance
	refused := observed.Pod{Refusal: "a budget"}
	for name, test := range map[string]struct {
		cause Cause
		pod   observed.Pod
		open  bool
		want  string
	}{
		"refused, and late":       {cause: late, pod: refused, want: "delete, lost"},
		"annotated, and late":     {cause: late, pod: observed.Pod{DoNotDisrupt: "true"}, want: "delete, lost"},
		"late, but never refused": {cause: late, want: "evict"},
		"a second to spare":       {cause: warning(grace + deletionMargin + time.Second), pod: refused, want: "evict"},
		"voluntary":               {cause: scaleIn, pod: refused, want: "evict"},
		"not known to be ours":    {cause: unadmitted, pod: refused, want: "evict"},
		"a window yet to open":    {cause: maintenance, pod: refused, want: "evict"},
		"a node that is open":     {cause: late, pod: refused, open: true, want: "wait"},
		"a DaemonSet's":           {cause: late, pod: observed.Pod{Stays: true, DoNotDisrupt: "true"}, want: "leave"},
		"annotated":               {cause: scaleIn, pod: observed.Pod{DoNotDisrupt: "true"}, want: "wait"},
		"annotated, and warned":   {cause: warning(2 * time.Minute), pod: observed.Pod{DoNotDisrupt: "true"}, want: "wait"},
		"annotated for a while":   {cause: scaleIn, pod: observed.Pod{DoNotDisrupt: "1h", Started: now.Add(-time.Minute)}, want: "wait"},
		"past that while":         {cause: scaleIn, pod: observed.Pod{DoNotDisrupt: "1h", Started: now.Add(-time.Hour)}, want: "evict"},
		"tolerant":                {cause: scaleIn, pod: observed.Pod{Tolerant: true, Created: now.Add(-time.Hour)}, want: "evict"},
		"tolerant, and come back": {cause: scaleIn, pod: observed.Pod{Tolerant: true, Created: now}, want: "leave"},
	} {
		test.pod.Controller, test.pod.Grace = replicaSet, grace
		check := onNode(test.cause, test.pod)
		check.Cluster.Node.Closed = !test.open
		assert.Equal(t, test.want, risk(check.Evacuate()), name)
	}
}

func TestWorkThatCannotMoveIsEvictedOnlyWithConsentOrForADeadline(t *testing.T) {
	job, bare := observed.Pod{Controller: observed.Workload{Kind: "Job"}}, observed.Pod{}
	unsafe := observed.Pod{Controller: replicaSet, SafeToEvict: "false"}
	for name, test := range map[string]struct {
		cause  Cause
		pod    observed.Pod
		evict  config.Evictable
		waited time.Duration
		want   string
	}{
		"a bare pod":                {cause: terminate, pod: bare, evict: config.EvictJobs, want: "wait"},
		"a Job's":                   {cause: terminate, pod: job, evict: config.EvictBarePods, want: "wait"},
		"not safe to evict":         {cause: terminate, pod: unsafe, evict: config.EvictBarePods, want: "wait"},
		"bare, and come back":       {cause: terminate, pod: observed.Pod{Tolerant: true, Created: now}, want: "wait"},
		"bare pods are given up":    {cause: terminate, pod: bare, evict: config.EvictBarePods, want: "evict"},
		"Jobs are given up":         {cause: terminate, pod: job, evict: config.EvictJobs, want: "evict"},
		"safe to evict":             {cause: terminate, pod: observed.Pod{SafeToEvict: "true"}, want: "evict"},
		"voluntary, and timed out":  {cause: terminate, pod: job, waited: time.Hour, want: "wait"},
		"a far deadline":            {cause: hook(Haste + time.Second), pod: job, want: "wait"},
		"a far deadline, timed out": {cause: hook(LongestHook), pod: job, waited: time.Hour, want: "evict, lost"},
		"a near deadline":           {cause: hook(Haste), pod: bare, want: "evict, lost"},
		"a warning":                 {cause: warning(2 * time.Minute), pod: unsafe, want: "evict, lost"},
	} {
		check := onNode(test.cause, test.pod)
		check.Policy.Evict, check.Since = []config.Evictable{test.evict}, now.Add(-test.waited)
		evacuation := check.Evacuate()
		assert.Equal(t, test.want, risk(evacuation), name)
		assert.Equal(t, test.want == "wait", evacuation.Verdict.Reason == core.PodsProtected, name)
	}
}

func TestTheLastWorkerIsNotEvicted(t *testing.T) {
	self := observed.Worker{UID: "b", Name: "b", Ready: true, Cordoned: true}
	for name, test := range map[string]struct {
		peers []observed.Worker
		want  string
	}{
		"alone":                  {nil, "wait"},
		"a peer stays":           {[]observed.Worker{{Name: "a", Ready: true}}, "evict"},
		"the peer is not Ready":  {[]observed.Worker{{Name: "a"}}, "wait"},
		"another installation's": {[]observed.Worker{{Name: "a", Ready: true, Installation: "staging"}}, "wait"},
		"the peer leaves first":  {[]observed.Worker{{Name: "a", Ready: true, Cordoned: true}}, "wait"},
		"the peer leaves last":   {[]observed.Worker{{Name: "c", Ready: true, Cordoned: true}}, "evict"},
	} {
		check := onNode(terminate, observed.Pod{UID: self.UID, Name: self.Name, Controller: replicaSet})
		check.Cluster.Node.Workers = slices.Concat(test.peers, []observed.Worker{self})
		assert.Equal(t, test.want, risk(check.Evacuate()), name)
	}
}

func TestATerminatingPodIsGivenUpOnlyIfItCanNeverFinish(t *testing.T) {
	for name, test := range map[string]struct {
		cause   Cause
		node    observed.Node
		overdue time.Duration
		want    string
	}{
		"a dead kubelet":              {terminate, observed.Node{}, deletionMargin, "leave, lost"},
		"a dead kubelet, in time":     {terminate, observed.Node{}, -time.Second, "wait"},
		"a live kubelet":              {terminate, observed.Node{Ready: true}, time.Hour, "wait"},
		"a deleted node":              {terminate, observed.Node{Deleted: true}, time.Hour, "wait"},
		"a deadline":                  {hook(time.Hour), observed.Node{Ready: true}, stuckTerminating, "leave, lost"},
		"a deadline, and hardly late": {hook(time.Hour), observed.Node{Ready: true}, stuckTerminating - time.Second, "wait"},
	} {
		check := onNode(test.cause, observed.Pod{Controller: replicaSet, DeleteBy: now.Add(-test.overdue)})
		check.Cluster.Node.Ready, check.Cluster.Node.Deleted = test.node.Ready, test.node.Deleted
		assert.Equal(t, test.want, risk(check.Evacuate()), name)
	}
}
