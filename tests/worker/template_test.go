package worker

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
	"github.com/interlock-ops/interlock/tests/testbed"
)

// withTemplate gives the worker what a stack of the shipped template allows.
func withTemplate(r *rig.Rig, parameters testbed.Parameters) *rig.Rig {
	statements := testbed.Statements(r, parameters)
	r.Cloud.Tune(func(o *sandbox.Options) { o.Statements = statements })
	return r
}

func TestTheDefaultTemplateLetsAFleetBeReplaced(t *testing.T) {
	r := withTemplate(rig.New(t), nil)
	r.Serving(r.Spot(rig.OldImage, 1))
	r.Apply(0, r.Spot(rig.NewImage, 1))
	r.Only(rig.NewImage, 1)
	assert.Len(t, r.Cloud.Commands(), 1)
	r.Interlock(0, "doctor")
}

func TestADrainThatWouldBeDeniedHaltsBeforeItCordons(t *testing.T) {
	r := withTemplate(rig.NewIdle(t), nil).Listening()
	id := r.Cloud.AddInstance(sandbox.Instance{})
	r.Host(id)
	spec := r.Drain(id, "terminate").With("drain", "{commands: [finish]}")

	assert.Contains(t, r.Try(spec.String(), "plan", "-f", "-").Stdout, "not allowed to terminate "+id)
	status := r.Apply(rig.ExitHalted, spec)
	assert.Equal(t, core.AccessDenied, status.Reason)
	assert.Contains(t, status.Next, "interlock:managed=true")
	assert.Zero(t, r.Writes())

	r.Cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	r.Cloud.EditInstance(id, func(i *sandbox.Instance) { i.Tags["interlock:managed"] = "true" })
	r.Control(0, "retry")
	assert.False(t, r.Cloud.Instance(id).Up())
	assert.Len(t, r.Cloud.Commands(), 1)
}

func TestAPlanNamesAFleetRoleThatCannotBePassed(t *testing.T) {
	r := withTemplate(rig.New(t), nil)
	plan := func() string { return r.Try(r.Spot(rig.OldImage, 1).String(), "plan", "-f", "-").Stdout }
	assert.Contains(t, plan(), "may not pass the role "+rig.Role)

	withTemplate(r, testbed.Parameters{"PassableRoles": rig.Role})
	assert.Contains(t, plan(), "may pass the role "+rig.Role)
	r.ReplayHistories("fleet-plan")
}

// `make install-tests` compares the two in full. This catches a forgotten action at once.
func TestTheTerraformModuleHasTheTemplatesActions(t *testing.T) {
	const action = `"((?:autoscaling|cloudwatch|ec2|ecs|elasticloadbalancing|iam|logs|sqs|ssm):[A-Z]\w+)"`
	inModule := rig.Captured(action, rig.Shipped(t, "deploy/terraform/policies.tf"))
	assert.Subset(t, inModule, testbed.Policy(t))
}
