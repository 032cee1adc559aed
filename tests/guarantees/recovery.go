package guarantees

import (
	"maps"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// recovery follows the pools and services that a voluntary termination has left short.
type recovery struct {
	// losses are by instance, until they are made up for.
	losses map[string]loss
	// evicted holds the services that each instance had tasks of when its drain began, and how many tasks each had running.
	evicted table[serviceKey, int]
	// groups holds those that keep a size. Any other wants whatever it has.
	groups map[string]sandbox.Group
	// members and sizes are by pool. Sizes has each desired size, oldest first.
	members table[string, bool]
	sizes   map[string][]size
	// roles holds what each instance does or once did.
	roles table[role, tenure]
}

func newRecovery() recovery {
	return recovery{
		losses: map[string]loss{}, evicted: table[serviceKey, int]{}, groups: map[string]sandbox.Group{},
		members: table[string, bool]{}, sizes: map[string][]size{}, roles: table[role, tenure]{},
	}
}

// role is one way to serve: to pass the status checks, to be a connected ECS host, or to be a healthy target of a load balancer.
type role struct {
	checked, host bool
	balancer      string
}

// tenure says whether an instance has a role, or else when it lost it.
type tenure struct {
	holds bool
	lost  time.Time
}

type size struct {
	since   time.Time
	desired amount
}

// loss is a terminated instance, and what it takes to make up for it.
type loss struct {
	id, pool string
	budgets  []string
	roles    []role
	services map[serviceKey]int
}

// takesAway reports whether a call terminates an instance that was of some use.
func (w *world) takesAway(change sandbox.Change) bool {
	return w.ends(change) && change.Instance.Ending == sandbox.EndedByCall && w.instances[change.Instance.ID].Passing()
}

// noteLoss needs the world as it was just before the change.
func (w *world) noteLoss(change sandbox.Change) {
	id := Subject(change)
	if !w.takesAway(change) || w.forced[id] {
		return
	}
	instance := w.instances[id]
	roles := w.rolesToFill(instance, !w.hostUnseen(change))
	delete(w.recovery.members[poolOf(instance)], id)
	// If it never served, and its group now wants one fewer, there is nothing to make up for.
	if change.Instance.Shed && !w.recovery.filled(id, roles, time.Time{}) && len(w.recovery.evicted[id]) == 0 {
		return
	}
	w.recovery.losses[id] = loss{id, poolOf(instance), w.budgetsFor(change), roles, w.recovery.evicted[id]}
}

// rolesToFill are those that a replacement must have. A node's or a host's targets count only where its group registers them.
func (w *world) rolesToFill(instance sandbox.Instance, isHost bool) []role {
	roles := []role{{checked: true}}
	isNode := len(clusterNames(instance)) > 0
	if isHost {
		roles = append(roles, role{host: true})
	}
	group := w.recovery.groups[instance.Group]
	attached := slices.Concat(group.TargetGroups, group.Classics)
	for how := range w.disruptions[instance.ID] {
		balancer := how.target.groupARN
		if balancer != "" && (!isHost && !isNode || slices.Contains(attached, balancer)) {
			roles = append(roles, role{balancer: balancer})
		}
	}
	return roles
}

// servicesOn counts the running tasks of each service that has one on an instance. It leaves out those too new for every read to show.
func (w *world) servicesOn(id string, at time.Time) map[serviceKey]int {
	running := map[serviceKey]int{}
	for arn := range w.hosted[id] {
		if t := w.tasks[arn]; w.serves(t) {
			running[t.service()] = w.countTasks(t.service(), func(t task) bool {
				return w.serves(t) && !t.started.After(at.Add(-w.unnoticed))
			})
		}
	}
	return running
}

func (t task) service() serviceKey { return serviceKey{t.Cluster, t.Service} }

func (w *world) countTasks(key serviceKey, counts func(task) bool) (n int) {
	for _, t := range w.tasks {
		if t.service() == key && counts(t) {
			n++
		}
	}
	return n
}

// trackRecovery forgets a loss at the first moment when reads could have shown it made up for.
func (w *world) trackRecovery(change sandbox.Change) {
	r, id := &w.recovery, Subject(change)
	switch {
	case change.Fleet != nil && change.Fleet.Live():
		r.resize(change.Fleet.ID, change.At, change.Fleet.Target.Total())
	case change.Fleet != nil:
		r.resize(change.Fleet.ID, change.At, 0)
	case change.Group != nil:
		r.groups[change.Group.Name] = *change.Group
		r.resize(groupPool+change.Group.Name, change.At, float64(change.Group.Desired))
	case change.Instance != nil:
		r.cast(id, role{checked: true}, change.At, change.Instance.Passing())
		if change.Instance.Up() {
			r.members.put(poolOf(*change.Instance), id, true)
		}
	case change.Host != nil:
		connected := change.Host.Agent != sandbox.AgentDisconnected && change.Host.Agent != sandbox.AgentDead
		r.cast(id, role{host: true}, change.At, connected && change.Host.Status != "INACTIVE")
	case change.Target != nil && !change.Target.Secondary:
		r.cast(id, role{balancer: change.Target.GroupARN}, change.At, change.Target.State == "healthy")
	}
	stale := change.At.Add(-w.unnoticed)
	maps.DeleteFunc(r.losses, func(_ string, l loss) bool { return w.poolServes(l, stale) && w.servicesServe(l, stale) })
}

func (r *recovery) resize(pool string, at time.Time, desired float64) {
	r.sizes[pool] = append(r.sizes[pool], size{at, amountOf(desired)})
}

func (r *recovery) cast(id string, as role, at time.Time, holds bool) {
	if r.roles[id][as].holds != holds {
		r.roles.put(id, as, tenure{holds, at})
	}
}

// filled reports whether an instance has had each of some roles since a time.
func (r *recovery) filled(id string, roles []role, since time.Time) bool {
	return !slices.ContainsFunc(roles, func(as role) bool {
		t := r.roles[id][as]
		return !t.holds && !t.lost.After(since)
	})
}

// desired is the least that a pool has wanted since a time.
func (w *world) desired(pool string, since time.Time) (least amount) {
	sizes := w.recovery.sizes[pool]
	if len(sizes) == 0 {
		return w.staying(pool)
	}
	least = sizes[len(sizes)-1].desired
	for _, s := range slices.Backward(sizes) {
		least = min(least, s.desired)
		if !s.since.After(since) {
			break
		}
	}
	return least
}

// staying is how much of a pool is up, and not on its way out.
func (w *world) staying(pool string) (total amount) {
	for id := range w.recovery.members[pool] {
		instance := w.instances[id]
		if instance.Up() && instance.Lifecycle != "Terminating:Wait" {
			total += amountOf(instance.Weight)
		}
	}
	return total
}

// poolServes counts the members that are taken to serve, as well as those that do.
func (w *world) poolServes(l loss, since time.Time, takenToServe ...string) bool {
	if l.pool == "" {
		return true
	}
	short := w.desired(l.pool, since)
	for id := range w.recovery.members[l.pool] {
		if short <= 0 {
			break
		}
		if w.recovery.filled(id, l.roles, since) || slices.Contains(takenToServe, id) {
			short -= amountOf(w.instances[id].Weight)
		}
	}
	return short <= 0
}

func (w *world) servicesServe(l loss, since time.Time) bool {
	for key, earlier := range l.services {
		running := w.countTasks(key, func(t task) bool {
			return t.InstanceID != l.id && !t.started.IsZero() && (t.told.IsZero() || t.told.After(since))
		})
		if running < min(earlier, w.services[key].Desired) {
			return false
		}
	}
	return true
}
