package fleet

import (
	"cmp"
	"fmt"

	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// resources lists the fleets, and what sizes them, for the status.
func (r *Runbook) resources(survey model.FleetSurvey) (resources []model.Resource) {
	add := func(seen model.Sighting, role, advice string) {
		detail := "not listed by EC2"
		if seen.State != "" {
			detail = fmt.Sprintf("%s, target %v, hash %s", seen.State, seen.Target, cmp.Or(seen.Hash, "unknown"))
		}
		if seen.Detour != nil && len(seen.Detour.Marks) > 0 {
			detail += "; avoids " + decide.Avoided(*seen.Detour)
		}
		resources = append(resources, model.Resource{Type: "fleet", ID: seen.ID, Role: role, Detail: detail + advice})
	}
	for i, seen := range survey.Members {
		switch member := r.Record.Members[i]; {
		case seen.ID == "" || ended(seen.Standing):
		case member.Cancelled:
			add(seen, "retiring", "")
		case member.Trial:
			add(seen, "replacement", "")
		default:
			add(seen, "serving", "")
		}
	}
	for _, other := range survey.Others {
		if other.Orphaned() {
			add(other, "unrecorded", "")
		} else {
			add(other, "abandoned", "; its instances are left running, and adopting it would drain them")
		}
	}
	if r.spec.Demand != nil {
		resources = append(resources, model.Resource{Type: "demand", ID: r.spec.Name, Role: "demand", Detail: survey.Demand.Message})
	}
	if survey.Unchecked != "" {
		resources = append(resources, model.Resource{Type: "health", ID: r.spec.Name, Role: "unchecked", Detail: survey.Unchecked})
	}
	return resources
}
