package release

import (
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// Resources has a row for each operation, approval and bake of a spec, and then for each other operation in progress.
func (r Record) Resources(spec config.Release) (rows []core.Resource) {
	unshown := slices.Concat(r.Active, r.Setbacks)
	for _, step := range spec.Steps {
		if len(step.Apply) == 0 {
			rows = append(rows, r.gateRow(step))
		}
		for _, inner := range step.Apply {
			key := OperationKey(step, inner)
			row := core.Resource{Type: "operation", ID: inner.ID(), Role: step.Name, Detail: r.detailOf(key)}
			if i := slices.IndexFunc(unshown, func(o Operation) bool { return o.Key == key }); i >= 0 {
				row = unshown[i].row()
				unshown = slices.Delete(unshown, i, i+1)
			}
			rows = append(rows, row)
		}
	}
	for _, operation := range unshown {
		rows = append(rows, operation.row())
	}
	return rows
}

func (r Record) gateRow(step config.ReleaseStep) core.Resource {
	row := core.Resource{Type: "approval", ID: "approval", Role: step.Name, Detail: r.detailOf(r.GateKey(step))}
	if step.Approve == nil {
		row.Type, row.ID = "checks", describeBake(step)
	}
	return row
}

func (r Record) detailOf(key string) string {
	done, found := r.Find(key)
	if !found {
		return "not done"
	}
	return done.Detail
}

func (o Operation) row() core.Resource {
	const longest = 200
	detail := fmt.Sprint(o.State, ": ", core.Clip(o.Message, longest))
	return core.Resource{Type: "operation", ID: o.ID, Role: o.Step, Detail: detail}
}

func describeBake(step config.ReleaseStep) string {
	description := core.Count(len(step.Checks), "check")
	if step.For > 0 {
		description += " for " + step.For.String()
	}
	return description
}
