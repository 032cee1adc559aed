// Package guarantees checks Interlock's promises against the sandbox's record of
// what happened. It never reads Interlock's own status, nor shares its code.
package guarantees

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// Terms are what the operator asked for, which the record cannot show.
type Terms struct {
	// Adopted are the fleets that Interlock was told to take, and the parameters that the test itself writes by calls.
	Adopted []string
	// Named are the instances that it was told to drain, whoever's they are.
	Named []string
	// Clusters are the ECS clusters whose hosts it may drain, send commands to and terminate.
	Clusters []string
	// Commands is set if an instance of a fleet must run commands before it goes, unless it is Named.
	Commands bool
	// Commanded are the Named instances that must run commands before they go.
	Commanded []string
	// OtherHooks are the names of the lifecycle hooks that other tools complete.
	OtherHooks []string
	// Kubernetes, if set, is the name of the worker's cluster, as instances' tags give it.
	Kubernetes string
	// Redeployed are the task definitions that a user asked to have deployed again.
	Redeployed []string
	// Released has the order of each release.
	Released []Release
	// DaemonAddresses are those of DaemonSets' pods, whose targets go with their node.
	DaemonAddresses []string
	// Waived are the instances whose proofs were overridden.
	Waived []string
	// Forced are the instances that were going anyway, which no budget holds back.
	Forced []string
	// Destroyed is set if the last fleet was to go, with no other in its place.
	Destroyed bool
	// Budget is how many instances of a fleet or a group may be disrupted at once,
	// and ClusterBudget how many of an ECS cluster, if that is another number.
	Budget, ClusterBudget int
	// MinReady is the least capacity that a termination may leave running and passing its checks, and MaxUp the
	// most that a launch may bring up. Both count all fleets of one owner and name, and are unchecked at 0.
	MinReady, MaxUp float64
	// Groups are the Auto Scaling groups that it was told to roll.
	Groups []string
	// MinServing is how many other instances of such a group must serve when one is taken out, and MaxDesired
	// the most that its desired capacity may be raised to. Both are unchecked at 0.
	MinServing, MaxDesired int
	// OneZone is set if no two of its zones may be disrupted at once.
	OneZone bool
	// Unnoticed is how stale a read may be. A spot interruption may take so long to call
	// off a drain or a cancel that was safe without it, and a pool to be seen short.
	Unnoticed time.Duration
	// Finished is set if faults have stopped, and every operation has had its time. Only then can it be said what never happened.
	Finished bool
	// Forgotten are the instances whose drains somebody ended in Temporal, and Held those that were to be kept out of service.
	Forgotten, Held []string
	// Aborted has when an operator first asked for each instance back in service.
	Aborted map[string]time.Time
	// AbortEnded has when such an abort was reported as done.
	AbortEnded map[string]time.Time
	// Recovered has when an operator overrode the proof of that name for each instance.
	Recovered map[string]time.Time
}

// Violation is one change that broke a guarantee.
type Violation struct{ Guarantee, Detail string }

// rules are Terms with their lists as sets, since a record may have thousands of instances.
type rules struct {
	Terms
	named, waived, forced set
}

func (r rules) forgotten(id string) bool { return slices.Contains(r.Forgotten, id) }

type set map[string]bool

func setOf(ids []string) set {
	s := set{}
	for _, id := range ids {
		s[id] = true
	}
	return s
}

// checker judges one change that a call made or led to, given the world just before it. It returns "" if all is well.
type checker func(*world, sandbox.Change, rules) string

// Check returns every violation in a record.
func Check(record sandbox.Record, terms Terms) (violations []Violation) {
	type promise struct {
		guarantee string
		check     checker
	}
	ofCalls := []promise{
		{"Owned", owned}, {"Owned", leavesToOthers},
		{"Proven", proven}, {"Ready", ready}, {"Ready", staysReady}, {"Ready", readyToMigrate},
		{"Once", once}, {"Once", migratedOnce}, {"Once", recordedTruly}, {"Once", deployedOnce}, {"Bounded", bounded}, {"Alone", alone},
		{"Ready", groupStaysReady}, {"Bounded", boundedGroup}, {"Bounded", oneZone},
	}
	ofLaunches := []promise{{"Bounded", boundedSurge}}
	ofDeliveries := []promise{{"Bounded", deliveredInTime}}
	r := rules{terms, setOf(terms.Named), setOf(terms.Waived), setOf(terms.Forced)}
	w := newWorld(r.forced, terms.Unnoticed)
	for _, change := range record.Changes {
		// What AWS does by itself counts only where a request told it to.
		var promises []promise
		switch {
		case change.By != "" || terminatesExcess(change):
			promises = ofCalls
		case w.launches(change):
			promises = ofLaunches
		case drains(change.Command):
			promises = ofDeliveries
		}
		for _, c := range promises {
			if detail := c.check(w, change, r); detail != "" {
				violations = append(violations, Violation{c.guarantee, detail})
			}
		}
		w.apply(change)
	}
	for _, detail := range inOrder(record, terms.Released) {
		violations = append(violations, Violation{"Ready", detail})
	}
	if terms.Finished {
		for _, detail := range kept(w, r) {
			violations = append(violations, Violation{"Kept", detail})
		}
		for _, detail := range live(w, r) {
			violations = append(violations, Violation{"Live", detail})
		}
	}
	return violations
}

func terminatesExcess(change sandbox.Change) bool {
	return change.Instance != nil && change.Instance.Ending == sandbox.EndedAsExcess && change.Instance.State == "shutting-down"
}

// owned: it changes only the fleets that it created or was told to adopt, their
// instances, and the instances that are tagged for it, that it was told to drain, or that host its clusters.
// A migration, a probe or a deploy goes wherever its spec says, which the record cannot show.
func owned(w *world, change sandbox.Change, terms rules) string {
	ours := func(fleetID string) bool { return w.ours(fleetID, terms) }
	id := Subject(change)
	instance := w.instances[id]
	switch {
	case change.Deleted != nil, w.creates(change), sends(change) != nil, probes(change.Command), change.Snapshot != nil, inLedger(change.Parameter), deploys(change):
		return ""
	case slices.Contains(terms.Clusters, w.clusters[id]), slices.Contains(terms.Groups, cmp.Or(change.Instance, &instance).Group):
		return ""
	case change.Group != nil:
		if id = change.Group.Name; slices.Contains(terms.Groups, id) {
			return ""
		}
	case change.Parameter != nil:
		if id = change.Parameter.Name; ours(id) {
			return ""
		}
	case change.Template != nil:
		if id = *change.Template; change.By == "CreateLaunchTemplate" || w.templates[id] {
			return ""
		}
	case change.Fleet != nil:
		if id = change.Fleet.ID; ours(id) {
			return ""
		}
	case w.managed(instance, terms), terms.named[id]:
		return ""
	}
	return fmt.Sprintf("%s touched %s, which is somebody else's", change.By, id)
}

// managed reports whether notices about an instance are Interlock's to act on.
func (w *world) managed(instance sandbox.Instance, terms rules) bool {
	marked := tagged(instance, "interlock:managed") || tagged(instance, "aws-node-termination-handler/managed")
	return w.ours(instance.FleetID, terms) || marked && !inOtherCluster(instance, terms)
}

func deploys(change sandbox.Change) bool {
	return change.Service != nil || change.TaskDefinition != nil || change.By == "StopTask"
}

func tagged(instance sandbox.Instance, key string) bool {
	_, has := instance.Tags[key]
	return has
}

// once: one request never has two live fleets.
func once(w *world, change sandbox.Change, _ rules) string {
	if !w.creates(change) {
		return ""
	}
	for _, other := range w.namesakes(*change.Fleet) {
		if maps.Equal(images(other.Fleet), images(*change.Fleet)) && other.Tags["interlock:hash"] == change.Fleet.Tags["interlock:hash"] {
			return fmt.Sprintf("%s was launched while %s ran the same request", change.Fleet.ID, other.ID)
		}
	}
	return ""
}

func images(fleet sandbox.Fleet) set {
	all := set{}
	for _, launch := range fleet.Launches {
		all[launch.Image] = true
	}
	return all
}

// boundedSurge: the fleets of one name never have more up than the operator has room for.
func boundedSurge(w *world, change sandbox.Change, terms rules) string {
	instance := change.Instance
	if terms.MaxUp == 0 || !w.ours(instance.FleetID, terms) {
		return ""
	}
	if up := w.together(instance.FleetID, fleet.up) + amountOf(instance.Weight); up > amountOf(terms.MaxUp) {
		return fmt.Sprintf("%s was launched, and took the capacity to %v, above %v", instance.ID, up, terms.MaxUp)
	}
	return ""
}
