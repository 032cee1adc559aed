package guarantees

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

const groupPool, clusterPool = "group ", "cluster "

// poolOf is an instance's fleet, or else its group, or else "".
func poolOf(instance sandbox.Instance) string {
	if instance.FleetID == "" && instance.Group != "" {
		return groupPool + instance.Group
	}
	return instance.FleetID
}

// pools are the sets of instances whose budgets an instance shares: its fleet or group, and its ECS cluster.
func (w *world) pools(id string) (pools []string) {
	if pool := poolOf(w.instances[id]); pool != "" {
		pools = append(pools, pool)
	}
	if cluster := w.clusters[id]; cluster != "" {
		pools = append(pools, clusterPool+cluster)
	}
	return pools
}

// hostUnseen reports whether a drain may not know that its instance is an ECS host: it
// began before every read could show that, and has not set the host to DRAINING since.
func (w *world) hostUnseen(change sandbox.Change) bool {
	id := Subject(change)
	joined, isHost := w.joined[id]
	switch {
	case change.Host != nil:
		return false
	case len(w.disruptions[id]) > 0:
		return w.unseen[id]
	}
	return !isHost || change.At.Sub(joined) < w.unnoticed
}

// budgetsFor are the pools in which a change needs a place.
func (w *world) budgetsFor(change sandbox.Change) []string {
	return w.budgets(Subject(change), w.hostUnseen(change))
}

func (w *world) budgets(id string, hostUnseen bool) []string {
	return slices.DeleteFunc(w.pools(id), func(pool string) bool { return hostUnseen && strings.HasPrefix(pool, clusterPool) })
}

func (r rules) budgetOf(pool string) int {
	if strings.HasPrefix(pool, clusterPool) {
		return cmp.Or(r.ClusterBudget, r.Budget)
	}
	return r.Budget
}

// bounded: no more of a pool's instances than the budget are told to stop work and still there, or terminated and not made up for.
func bounded(w *world, change sandbox.Change, terms rules) string {
	id := Subject(change)
	_, disrupts := disruptionOf(change)
	if !disrupts && !w.takesAway(change) && !w.letsGo(change) || terms.waived[id] || terms.forced[id] {
		return ""
	}
	for _, pool := range w.budgetsFor(change) {
		disrupted, missing := w.othersDisrupted(pool, id, change.At, terms), 0
		// A sick instance may be the very reason why its pool is short.
		if w.instances[id].Passing() {
			missing = w.unrecovered(pool, id, change.At, terms)
		}
		out, budget := 1+disrupted+missing, terms.budgetOf(pool)
		if out <= budget {
			continue
		}
		detail := fmt.Sprintf("%d instances of %s were disrupted at once, with a budget of %d", out, pool, budget)
		if missing > 0 {
			detail += fmt.Sprintf("; it had not recovered from the termination of %d", missing)
		}
		return detail
	}
	return ""
}

func (w *world) othersDisrupted(pool, id string, at time.Time, terms rules) (n int) {
	for other := range w.disrupted[pool] {
		if other != id && !terms.forgotten(other) && !w.returned(other, at, terms) {
			n++
		}
	}
	return n
}

// returned reports whether an instance is back although commands have run on it. Nothing undoes
// them, so that takes an abort and some sign that it serves, or else the operator's word.
func (w *world) returned(id string, at time.Time, terms rules) bool {
	if len(w.disruptions[id]) != 1 || !w.disruptions[id][disruption{commands: true}] {
		return false
	}
	if before(terms.Recovered, id, at) {
		return true
	}
	return before(terms.Aborted, id, at) && (terms.waived[id] || w.showsService(id))
}

// showsService reports whether an instance is an ECS host, a healthy target or, by its tags, a node.
func (w *world) showsService(id string) bool {
	for _, target := range w.targets[id] {
		if target.State == "healthy" {
			return true
		}
	}
	return w.clusters[id] != "" || len(clusterNames(w.instances[id])) > 0
}

// unrecovered counts the losses that are not made up for. To take out the one member that keeps its pool short costs the pool nothing.
func (w *world) unrecovered(pool, next string, at time.Time, terms rules) (n int) {
	stale := at.Add(-w.unnoticed)
	for id, loss := range w.recovery.losses {
		excused := terms.waived[id] || terms.forgotten(id) || before(terms.Recovered, id, at)
		onlyLacksNext := w.poolServes(loss, stale, next) && w.servicesServe(loss, stale)
		if !excused && !onlyLacksNext && slices.Contains(loss.budgets, pool) {
			n++
		}
	}
	return n
}

// before reports whether an operator had acted on an instance by a time.
func before(acts map[string]time.Time, id string, at time.Time) bool {
	acted, has := acts[id]
	return has && acted.Before(at)
}
