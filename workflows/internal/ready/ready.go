// Package ready is the runbook of the Ready kind: wait until subnets, or one instance, pass their gates.
package ready

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/workflows/internal/gates"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// runbook is a Ready operation's memory.
type runbook struct {
	// ProbeToken marks the probes since the last retry.
	ProbeToken string `json:"probeToken,omitempty"`

	spec *config.Ready
}

func (r *runbook) Apply(o *op.Op, spec *config.Ready, _ bool) {
	r.spec = spec
	var awaited []core.Resource
	for _, id := range spec.SubnetIDs {
		awaited = append(awaited, core.Resource{Type: "subnet", ID: id, Role: "awaited", Detail: "egress: " + string(spec.Ready.WithDefaults().Egress)})
	}
	if spec.InstanceID != "" {
		awaited = []core.Resource{{Type: "instance", ID: spec.InstanceID, Role: "awaited"}}
	}
	o.ShowResources(awaited)
}

func (r *runbook) Reconcile(o *op.Op) error {
	timeout := time.Duration(r.spec.Ready.WithDefaults().Timeout)
	if r.spec.InstanceID != "" {
		return r.awaitInstance(o, timeout)
	}
	egress, err := gates.AwaitEgress(o, timeout, subnetEgress(r.spec))
	if err == nil {
		o.Settle(core.Succeeded, core.EgressReady, egress.Detail, egress)
	}
	return err
}

func (r *runbook) awaitInstance(o *op.Op, timeout time.Duration) error {
	if r.ProbeToken == "" {
		r.ProbeToken = op.Token(o.Context())
	}
	readiness, err := gates.AwaitInstance(o, timeout, ready.InstanceGates(r.spec.Region, r.spec.InstanceID, r.spec.Ready, r.ProbeToken))
	if err == nil {
		o.Settle(core.Succeeded, core.InstanceReady, readiness.Message, readiness.Evidence...)
	}
	return err
}

func (*runbook) Control(*op.Op, string, core.Control) error { return op.ErrUnknownControl }
func (r *runbook) Resume(op.Halt, *core.Waiver)             { r.ProbeToken = "" }
func (*runbook) OnAbort(*op.Op) (string, error)             { return "it had changed nothing", nil }

func subnetEgress(spec *config.Ready) ready.EgressRequest {
	want := spec.Ready.WithDefaults()
	request := ready.EgressRequest{Region: spec.Region, Egress: want.Egress, Endpoints: want.Endpoints}
	for _, id := range spec.SubnetIDs {
		request.Placements = append(request.Placements, observed.Placement{SubnetID: id})
	}
	return request
}

func plan(ctx workflow.Context, spec *config.Ready) (plan core.Plan, err error) {
	plan = core.NewPlan(spec.ID())
	if spec.InstanceID != "" {
		err = gates.PlanInstance(ctx, &plan, ready.InstanceGates(spec.Region, spec.InstanceID, spec.Ready, ""))
	} else {
		err = gates.PlanEgress(ctx, &plan, subnetEgress(spec))
	}
	return plan, err
}
