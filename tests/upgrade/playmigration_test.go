package upgrade

import (
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

// playMigrations goes through every step, halt and control of the runbook.
func playMigrations(base *rig.Rig) {
	rig.LifeOfAMigration(base)
	r := base.WithDatabase(sandbox.Instance{})
	r.Apply(rig.ExitInvalid, r.Version("42", "true"))
	r.Apply(rig.ExitHalted, r.Document("43", "Missing"))
	r.Apply(rig.ExitHalted, r.Version("43", "false"))
	r.MigrationsEnd(sandbox.Result{EndsAs: "Cancelled", Details: "Cancelled"})
	r.Control(rig.ExitHalted, "retry")
	r.Control(rig.ExitHalted, "override", "--proof", "NotRun", "--reason", "a test")
	r.Control(rig.ExitFailed, "abort")
	r.CloudInit("error", 1)
	r.ID = "ready/" + r.Region + "/database"
	r.Apply(rig.ExitHalted, rig.Spec{"kind": "Ready", "name": "database", "region": r.Region, "instanceId": r.Instance, "ready": "{cloudInit: true}"})
	r.Control(0, "override", "--proof", "CloudInit", "--reason", "a test")
}

// playOvertakenMigration goes through the halt and the override of a version that a later one has passed.
func playOvertakenMigration(base *rig.Rig) {
	r := base.WithDatabase(sandbox.Instance{})
	r.Apply(rig.ExitHalted, r.Version("43", `test -e "$DIR/log"`))
	r.Apply(0, r.Version("44", rig.Logged))
	r.Version("43")
	r.Control(rig.ExitHalted, "retry")
	r.Control(0, "override", "--proof", "InOrder", "--reason", "a test")
}
