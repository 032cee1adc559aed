package starter

import (
	"context"
	"slices"

	"github.com/interlock-ops/interlock/internal/core"
)

// examineWorkflows adds the checks that need nothing of a worker, which may be too sick to make them.
func (a *app) examineWorkflows(ctx context.Context, checks []core.Check) []core.Check {
	const name = "Workflows"
	workers, err := a.temporal.Workers(ctx)
	if err != nil {
		return append(checks, core.Check{Name: name, Result: core.CheckFailed, Detail: core.OneLine(err.Error())})
	}
	checks = append(checks, examineKeys(workers))

	open, err := a.temporal.ListOpen(ctx)
	if err != nil {
		return append(checks, core.Check{Name: name, Result: core.CheckFailed, Detail: "they cannot be listed: " + core.OneLine(err.Error())})
	}
	stuck := slices.DeleteFunc(open, func(row core.Summary) bool { return row.Reason != core.WorkflowStuck })
	if len(stuck) == 0 {
		return append(checks, core.Check{Name: name, Result: core.CheckPassed, Detail: "none keeps failing its task"})
	}
	for _, row := range stuck {
		if !slices.ContainsFunc(checks, func(check core.Check) bool { return check.Name == row.ID }) {
			checks = append(checks, core.Check{Name: core.OneLine(row.ID), Result: core.CheckFailed, Detail: core.OneLine(row.Message)})
		}
	}
	return checks
}
