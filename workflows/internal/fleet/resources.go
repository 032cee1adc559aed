package fleet

import (
	"cmp"
	"fmt"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
)

// resources lists the fleets, and what sizes them, for the status.
func (r *runbook) resources(state fleet.Observation) (resources []core.Resource) {
	add := func(seen fleet.Observed, role, advice string) {
		detail := "not listed by EC2"
		if seen.State != "" {
			detail = fmt.Sprintf("%s, target %v, hash %s", seen.State, seen.Target, cmp.Or(seen.Hash, "unknown"))
		}
		if seen.Excluded != nil && len(seen.Excluded.Marks) > 0 {
			detail += "; avoids " + fleet.ExcludedNames(*seen.Excluded)
		}
		resources = append(resources, core.Resource{Type: "fleet", ID: seen.ID, Role: role, Detail: detail + advice})
	}
	for _, m := range r.membersIn(state).all {
		switch {
		case m.seen.ID == "" || m.seen.Condition.Ended():
		case m.IsCancelled():
			add(m.seen, "retiring", "")
		case m.State() == fleet.MemberCandidate:
			add(m.seen, "replacement", "")
		default:
			add(m.seen, "serving", "")
		}
	}
	for _, other := range state.Others {
		if other.Orphaned() {
			add(other, "unrecorded", "")
		} else {
			add(other, "abandoned", "; its instances are left running, and adopting it would drain them")
		}
	}
	if r.spec.Demand != nil {
		resources = append(resources, core.Resource{Type: "demand", ID: r.spec.Name, Role: "demand", Detail: state.Demand.Message})
	}
	if state.Unchecked != "" {
		resources = append(resources, core.Resource{Type: "health", ID: r.spec.Name, Role: "unchecked", Detail: state.Unchecked})
	}
	return resources
}
