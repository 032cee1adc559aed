package migration

import (
	"path"
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// TaskPreview is how a spec's task would be started.
type TaskPreview struct {
	// Definition is the ARN of its task definition, or with Registers of the one that would be copied.
	Definition string `json:"definition"`
	Registers  bool   `json:"registers,omitempty"`
	// Placement says in words on what capacity, and in which subnets, it would run.
	Placement string `json:"placement"`
	// LogGroup is empty if the container does not use the awslogs driver.
	LogGroup string `json:"logGroup,omitempty"`
	// DeniedRoles are those of the task that the worker may not pass, and RolesUnknown why that could not be checked.
	DeniedRoles  []string `json:"deniedRoles,omitempty"`
	RolesUnknown string   `json:"rolesUnknown,omitempty"`
}

// PlanTask adds to the plan of a spec that would run.
func PlanTask(plan *core.Plan, task config.MigrationTask, preview TaskPreview) {
	definition := path.Base(preview.Definition)
	if preview.Registers {
		definition = "a copy of " + definition
		if task.Image != "" {
			definition += " with the image " + task.Image
		}
		plan.Changes = slices.Insert(plan.Changes, 0, core.Change{Action: "register " + definition + ", in which only " + task.Container + " is essential"})
	}
	output := "its output would not be shown, since the container does not use the awslogs driver"
	if preview.LogGroup != "" {
		output = "its output would be read from the log group " + preview.LogGroup
	}
	plan.Sees = append(plan.Sees, "the task would run "+definition+", "+preview.Placement, output)

	if preview.RolesUnknown != "" {
		plan.Sees = append(plan.Sees, "it is not known whether the worker may pass the task's roles: "+preview.RolesUnknown)
	}
	if len(preview.DeniedRoles) > 0 && plan.Halts == nil {
		denied := core.Blockedf(core.AccessDenied, "the worker may not give the task %s", core.Some(preview.DeniedRoles))
		plan.Halts = new(denied.WithRemedy("Grant the worker `iam:PassRole` on each role, with the stack's `TaskRoles`."))
	}
}
