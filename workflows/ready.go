package workflows

import (
	"time"

	"github.com/interlock-ops/interlock/activities"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// These only name their activities.
var (
	drains     *activities.Drains
	gates      *activities.Gates
	fleets     *activities.Fleets
	migrations *activities.Migrations
	operations *activities.Operations
	services   *activities.Services
	sets       *activities.StatefulSets
)

// ready is the runbook of the Ready kind.
type ready struct {
	// ProbeToken marks the probes since the last retry.
	ProbeToken string `json:"probeToken,omitempty"`

	spec *config.Ready
}

func (r *ready) Apply(o *op.Op, spec *config.Ready, _ bool) {
	r.spec = spec
	var awaited []model.Resource
	for _, id := range spec.SubnetIDs {
		awaited = append(awaited, model.Resource{Type: "subnet", ID: id, Role: "awaited", Detail: "egress: " + string(spec.Ready.WithDefaults().Egress)})
	}
	if spec.InstanceID != "" {
		awaited = []model.Resource{{Type: "instance", ID: spec.InstanceID, Role: "awaited"}}
	}
	o.Hold(awaited)
}

func (r *ready) Pass(o *op.Op) error {
	timeout := time.Duration(r.spec.Ready.WithDefaults().Timeout)
	if r.spec.InstanceID != "" {
		return r.awaitInstance(o, timeout)
	}
	egress, err := op.Until(o, "wait for egress", model.ProofEgress, timeout, gates.AwaitEgress, subnetEgress(r.spec))
	if err == nil {
		o.Settle(model.Succeeded, model.EgressReady, egress.Detail, egress)
	}
	return err
}

func (r *ready) awaitInstance(o *op.Op, timeout time.Duration) error {
	if r.ProbeToken == "" {
		r.ProbeToken = op.Token(o.Context())
	}
	readiness, err := op.UntilReady(o, timeout, gates.AwaitInstance, decide.InstanceGates(r.spec.Region, r.spec.InstanceID, r.spec.Ready, r.ProbeToken))
	if err == nil {
		o.Settle(model.Succeeded, model.InstanceReady, readiness.Message, readiness.Evidence...)
	}
	return err
}

func (*ready) Control(*op.Op, string, model.Control) error { return op.ErrUnknownControl }
func (r *ready) Resume(op.Halt, *model.Waiver)             { r.ProbeToken = "" }
func (*ready) OnAbort(*op.Op) (string, error)              { return "it had changed nothing", nil }

func subnetEgress(spec *config.Ready) model.EgressQuestion {
	want := spec.Ready.WithDefaults()
	question := model.EgressQuestion{Region: spec.Region, Egress: want.Egress, Endpoints: want.Endpoints}
	for _, id := range spec.SubnetIDs {
		question.Placements = append(question.Placements, model.Placement{SubnetID: id})
	}
	return question
}
