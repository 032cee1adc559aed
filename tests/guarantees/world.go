package guarantees

import (
	"cmp"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// world is the cloud's true state at one point of its record.
type world struct {
	fleets map[string]fleet
	// lineages holds the ids of the fleets of each owner and name, until they have ended.
	lineages  map[lineage][]string
	instances map[string]sandbox.Instance
	unnoticed time.Duration
	// commands holds the latest drain command of each instance.
	commands map[string]sandbox.Command
	// spareWhenDrained marks the instances that were surplus when they were told
	// to stop work. Such a drain is finished even if the fleet has grown since.
	spareWhenDrained map[string]bool
	// undelivered holds when each drain command that is still on its way was sent, and ran the instances that one has reached.
	undelivered table[string, time.Time]
	ran         set
	recovery    recovery

	// clusters, hosted and targets are by instance. Hosted holds ARNs, by which tasks are kept.
	clusters map[string]string
	hosted   table[string, bool]
	targets  table[listener, sandbox.Target]
	tasks    map[string]task
	services map[serviceKey]service

	// owners are by group. Patched has each instance and script that a roll has sent it.
	owners  map[string]owner
	patched set

	// joined holds when each instance became an ECS host, and unseen those whose drains may not know.
	joined map[string]time.Time
	unseen set

	// disruptions holds what calls have done to each instance that is not undone,
	// and disrupted the instances of each pool that have any and are not forced.
	disruptions table[disruption, bool]
	disrupted   table[string, bool]
	forced      set

	// volumes holds the states of each instance's attachments, other than a root that was always attached.
	volumes table[string, string]
	// snapshots are by id. Templates are the launch templates that calls have created.
	snapshots map[string]sandbox.Snapshot
	templates set
	ledger    ledger

	// callers holds the operation that last changed each resource, actions the lifecycle
	// actions by token, and warned the instances whose spot warning has left the queue.
	callers map[string]string
	actions map[string]sandbox.Action
	warned  set
}

// listener tells one target of an instance from another.
type listener struct {
	groupARN, address string
	port              int
}

func listenerOf(target sandbox.Target) listener {
	return listener{target.GroupARN, target.Address, target.Port}
}

// table holds a map for each of some ids.
type table[K comparable, V any] map[string]map[K]V

func (t table[K, V]) put(id string, key K, value V) {
	if t[id] == nil {
		t[id] = map[K]V{}
	}
	t[id][key] = value
}

func newWorld(forced set, unnoticed time.Duration) *world {
	return &world{
		fleets: map[string]fleet{}, lineages: map[lineage][]string{}, instances: map[string]sandbox.Instance{},
		commands: map[string]sandbox.Command{}, spareWhenDrained: map[string]bool{},
		undelivered: table[string, time.Time]{}, ran: set{}, joined: map[string]time.Time{}, unseen: set{}, recovery: newRecovery(),
		clusters: map[string]string{}, hosted: table[string, bool]{}, targets: table[listener, sandbox.Target]{},
		tasks: map[string]task{}, services: map[serviceKey]service{},
		disruptions: table[disruption, bool]{}, disrupted: table[string, bool]{}, forced: forced, unnoticed: unnoticed,
		volumes: table[string, string]{}, snapshots: map[string]sandbox.Snapshot{}, templates: set{}, ledger: newLedger(),
		callers: map[string]string{}, actions: map[string]sandbox.Action{}, warned: set{},
		owners: map[string]owner{}, patched: set{},
	}
}

// Subject is the instance that a change concerns, or "" if there is none.
func Subject(change sandbox.Change) string {
	switch {
	case change.Instance != nil:
		return change.Instance.ID
	case change.Command != nil:
		return change.Command.InstanceID
	case change.Action != nil:
		return change.Action.InstanceID
	case change.Host != nil:
		return change.Host.InstanceID
	case change.Task != nil:
		return change.Task.InstanceID
	case change.Target != nil:
		return change.Target.InstanceID
	case change.Volume != nil:
		return change.Volume.InstanceID
	}
	return ""
}

func (w *world) apply(change sandbox.Change) {
	id := Subject(change)
	// The change may move the instance to another pool.
	for _, pool := range w.pools(id) {
		delete(w.disrupted[pool], id)
	}
	w.noteLoss(change)
	w.trackOwner(change)
	switch {
	case change.Fleet != nil:
		w.applyFleet(change)
	case change.Instance != nil:
		w.applyInstance(change)
	case drains(change.Command):
		w.applyCommand(change)
	case patches(change.Command):
		w.patched[id+change.Command.Script] = true
	case migrates(change.Command):
		w.ledger.applyCommand(*change.Command)
	case inLedger(change.Parameter):
		w.ledger.applyParameter(*change.Parameter)
	case change.Volume != nil:
		w.volumes.put(id, change.Volume.ID, change.Volume.State)
	case change.Snapshot != nil:
		w.snapshots[change.Snapshot.ID] = *change.Snapshot
	case change.Template != nil:
		w.templates[*change.Template] = true
	case change.Host != nil:
		w.clusters[id] = change.Host.Cluster
		w.joined[id] = cmp.Or(w.joined[id], change.At)
	case change.Task != nil:
		w.tasks[change.Task.ARN] = w.tasks[change.Task.ARN].after(change)
		w.hosted.put(id, change.Task.ARN, true)
		if run := migrationIn(change); run != nil {
			w.ledger.applyCommand(*run)
		}
	case change.Service != nil:
		key := keyOf(*change.Service)
		w.services[key] = w.services[key].after(change)
	case change.Target != nil:
		w.targets.put(id, listenerOf(*change.Target), *change.Target)
	}
	w.trackDisruption(id, change)
	w.trackRecovery(change)
	w.trackCaller(change)
	w.trackNotices(change)
}

func (w *world) creates(change sandbox.Change) bool {
	return change.Fleet != nil && w.fleets[change.Fleet.ID].ID == ""
}

func (w *world) launches(change sandbox.Change) bool {
	return change.Instance != nil && change.Instance.FleetID != "" && w.instances[change.Instance.ID].ID == ""
}

func (w *world) ends(change sandbox.Change) bool {
	return change.Instance != nil && change.Instance.Ending != "" && w.instances[change.Instance.ID].Ending == ""
}
