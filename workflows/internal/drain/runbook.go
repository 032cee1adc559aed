package drain

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

const drainStep = "drain the instance"

// Runbook is a Drain operation's memory. The instance's shard does the work.
type Runbook struct {
	// Request is the cause that the spec gives. One that only follows has none.
	Request *model.Cause `json:"request,omitempty"`
	Orders  Outbox       `json:"orders,omitempty"`
	// Causes and Proofs are those that the audit trail has told of.
	Causes []string      `json:"causes,omitempty"`
	Proofs []model.Proof `json:"proofs,omitempty"`
	// Aborted is set once the abort is among the orders.
	Aborted bool `json:"aborted,omitempty"`

	spec *config.Drain
}

// Apply implements op.Runbook.
func (r *Runbook) Apply(o *op.Op, spec *config.Drain, changed bool) {
	r.spec, o.AbortDoes = spec, "put the instance back in service if AWS is not taking it"
	if changed && !spec.Follow {
		r.Request, r.Proofs = new(decide.Request(*spec, op.Token(o.Context()), o.Now())), nil
	} else if changed {
		r.Request = nil
	}
}

// Pass implements op.Runbook.
func (r *Runbook) Pass(o *op.Op) error {
	report, err := r.look(o)
	if err != nil {
		return err
	}
	// A shard that was terminated has forgotten the request, and is told again.
	if r.Request != nil && !report.Causes.Any(r.Request.Same) {
		r.order(model.DrainOrder{Action: model.DrainSubmit, Notices: []model.Notice{{InstanceID: r.spec.InstanceID, Cause: *r.Request}}})
		return op.ErrAgain
	}
	phase, verdict := decide.Outcome(*r.spec, r.Request, report)
	if phase == model.Waiting || phase == model.Halted {
		// The drain's stages have their own deadlines.
		return o.Expect(drainStep, verdict, 0)
	}
	o.Settle(phase, verdict.Reason, verdict.Message, report.Evidence...)
	return nil
}

// look sends any order that is due, or else reads how the drain stands.
func (r *Runbook) look(o *op.Op) (report model.DrainReport, err error) {
	if err := r.Orders.Send(o, drainStep); err != nil {
		return report, err
	}
	if report, err = op.Watch(o, "follow the drain", drains.FollowDrain, config.Drain{Region: r.spec.Region, InstanceID: r.spec.InstanceID}); err != nil {
		return report, err
	}
	o.Hold(report.Resources)
	for _, c := range report.Causes {
		if c.Admitted && c.Kind != model.CauseRequest && !slices.Contains(r.Causes, c.ID()) {
			r.Causes = append(r.Causes, c.ID())
			o.Note(model.EventNoticed, c.String()+", from "+c.At.Format(time.RFC3339))
		}
	}
	for _, evidence := range report.Evidence {
		if !slices.Contains(r.Proofs, evidence.Proof) && report.Phase == model.Waiting {
			r.Proofs = append(r.Proofs, evidence.Proof)
			o.Note(model.EventDone, string(evidence.Proof)+": "+evidence.Detail)
		}
	}
	return report, nil
}

func (r *Runbook) order(order model.DrainOrder) {
	order.Region = r.spec.Region
	r.Orders = append(r.Orders, order)
}

// Control implements op.Runbook.
func (*Runbook) Control(*op.Op, string, model.Control) error { return op.ErrUnknownControl }

// Resume implements op.Runbook.
func (r *Runbook) Resume(halt op.Halt, waiver *model.Waiver) {
	if halt.Step == drainStep {
		r.order(model.DrainOrder{Action: model.DrainResume, InstanceIDs: []string{r.spec.InstanceID}, Waiver: waiver})
	}
}

// OnAbort implements op.Runbook. It ends only once the instance is seen to be back, or known not to be coming.
func (r *Runbook) OnAbort(o *op.Op) (left string, err error) {
	if !r.Aborted {
		r.Aborted, r.Orders = true, nil
		r.order(model.DrainOrder{Action: model.DrainAbort, InstanceIDs: []string{r.spec.InstanceID}})
	}
	report, err := r.look(o)
	if err != nil {
		return "", err
	}
	verdict := decide.TakenBack(r.spec.InstanceID, report, o.Now())
	return verdict.Message, o.Expect(drainStep, verdict, 0)
}
