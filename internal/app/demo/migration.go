package demo

import (
	"context"
	"fmt"
	"strings"

	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

func schemaMigration(instanceID string) string {
	return fmt.Sprintf(`
kind: Migration
region: %s
scope: prod-db
name: schema
version: "42"
instanceId: %s
commands: [/opt/app/migrate up]
`, sandbox.Region, instanceID)
}

// playMigration is the stack whose instance came up before its NAT gateway, and was migrated half built.
func (s *stage) playMigration(ctx context.Context) {
	const nat = "nat-0a1b"
	s.specFile = "migration.yaml"
	early := s.cloud.AddInstance(sandbox.Instance{SubnetID: sandbox.PrivateSubnet})
	s.cloud.SetGateway(nat, "pending")
	s.cloud.SetRoute(sandbox.PrivateSubnet, nat)
	s.cloud.OnCommand(func(command sandbox.Command) sandbox.Result {
		if command.InstanceID == early {
			return sandbox.Result{ExitCode: ready.ExitCloudInitFailed, Stdout: "status: error; cannot reach the package mirror"}
		}
		return sandbox.Result{}
	})
	migrated := func() (instances []string) {
		for _, command := range s.cloud.Commands() {
			if strings.Contains(command.Script, "migrate up") {
				instances = append(instances, command.InstanceID)
			}
		}
		return instances
	}

	s.say("A stack makes an instance, and only then its NAT gateway. To the API both are created, so the migration is next.")
	s.install(ctx)
	s.run(ctx, exitGoesOn, "apply -f - --timeout 1s", schemaMigration(early))
	s.cloud.SetGateway(nat, "available")
	s.run(ctx, exitHalted, apply, schemaMigration(early))
	s.check("the migration was not sent to the half-built machine", len(migrated()) == 0)

	s.say("The instance is replaced. This time SSM's reply is lost, and then the pipeline runs once more.")
	sound := s.cloud.AddInstance(sandbox.Instance{SubnetID: sandbox.PrivateSubnet})
	s.cloud.Inject(sandbox.Fault{Action: "SendCommand", Mode: sandbox.FailAfter, Skip: 1, Times: 1})
	s.run(ctx, 0, apply, schemaMigration(sound))
	s.run(ctx, 0, apply, schemaMigration(sound))
	s.check("it ran exactly once, on the sound one", len(migrated()) == 1 && migrated()[0] == sound)
}
