// Package gates is how every kind of operation waits for, and plans, the readiness of subnets and instances.
package gates

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// AwaitEgress waits until instances in some subnets would have their egress.
func AwaitEgress(o *op.Op, timeout time.Duration, request ready.EgressRequest) (core.Evidence, error) {
	return op.Until(o, "wait for egress", core.ProofEgress, timeout, ready.AwaitEgress, request)
}

// AwaitInstance waits for an instance's gates, each of which is waived by itself.
func AwaitInstance(o *op.Op, timeout time.Duration, request ready.InstanceRequest) (ready.Readiness, error) {
	const step = "wait for the instance's gates"
	request.Waivers = o.Waivers(step)
	return op.UntilMet(o, step, timeout, ready.AwaitInstance, request)
}

// PlanEgress adds to a plan what AwaitEgress would find now.
func PlanEgress(ctx workflow.Context, plan *core.Plan, request ready.EgressRequest) error {
	verdict, err := op.Try(ctx, "look at the egress", ready.AwaitEgress, core.Wait[ready.EgressRequest]{For: request})
	if err != nil {
		return err
	}
	plan.Expect(verdict)
	return nil
}

// PlanInstance adds to a plan what AwaitInstance would find now, without running anything on the instance.
func PlanInstance(ctx workflow.Context, plan *core.Plan, request ready.InstanceRequest) error {
	if request.Inside.CloudInit != "" || len(request.Inside.Probes) > 0 {
		request.Inside.CloudInit, request.Inside.Probes = "", nil
		plan.Sees = append(plan.Sees, "cloud-init and the probes are not checked, since a plan runs nothing on an instance")
	}
	readiness, err := op.Try(ctx, "look at the instance", ready.AwaitInstance, core.Wait[ready.InstanceRequest]{For: request})
	if err != nil {
		return err
	}
	plan.Expect(readiness.Verdict)
	return nil
}
