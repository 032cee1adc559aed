package drain

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/workflows/internal/drainclient"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

const drainStep = "drain the instance"

// runbook is a Drain operation's memory. The instance's shard does the work, and owns the state.
type runbook struct {
	// Request is the cause that the spec gives. One that only follows has none.
	Request *drain.Cause       `json:"request,omitempty"`
	Shards  drainclient.Client `json:"orders"`
	// Reported is the time of the drain's last event that the audit trail has.
	Reported time.Time `json:"told,omitzero"`
	// Touched is the shard's last word on whether anything was done to the instance.
	Touched bool `json:"touched,omitempty"`
	// Aborted is set once the abort is among the orders.
	Aborted bool `json:"aborted,omitempty"`
	firstRelease

	spec *config.Drain
}

var (
	_ op.HaltWatcher = (*runbook)(nil)
	_ op.Delegator   = (*runbook)(nil)
)

// Apply implements op.Runbook.
func (r *runbook) Apply(o *op.Op, spec *config.Drain, changed bool) {
	o.Follows, o.IdlesAfter = spec.Follow, brisk
	if r.spec == nil {
		r.isFirstRelease = workflow.GetVersion(o.Context(), "shard-owns-state", workflow.DefaultVersion, 1) == workflow.DefaultVersion
	}
	r.spec, o.AbortDoes = spec, "put the instance back in service if AWS is not taking it"
	r.Shards.Bind(spec.Region, "")
	if !changed {
		return
	}
	r.Request = nil
	if !spec.Follow {
		r.Request, r.Proofs = new(drain.Request(*spec, op.Token(o.Context()), o.Now())), nil
	}
}

// wayBack says how a kept instance is put back in service, although its operation has ended.
func wayBack(instanceID string) string {
	const layout = "To put the instance back in service, start a workflow of the type `Drain` with this id and the input " +
		"`{\"instanceId\": %q, \"follow\": true}`, and send it `abort`."
	return fmt.Sprintf(layout, instanceID)
}

// Reconcile implements op.Runbook.
func (r *runbook) Reconcile(o *op.Op) error {
	report, err := r.observe(o)
	if err != nil {
		return err
	}
	if r.Request != nil && r.Shards.Ensure(r.spec.InstanceID, *r.Request, report) {
		return op.ErrAgain
	}
	phase, verdict := r.outcome(report)
	if phase == core.Waiting || phase == core.Halted {
		// The drain's steps have their own deadlines.
		return o.Expect(drainStep, verdict, 0)
	}
	if r.Request != nil && report.Phase == core.Steady {
		o.Afterwards = wayBack(r.spec.InstanceID)
	}
	o.Settle(phase, verdict.Reason, verdict.Message, report.Evidence...)
	return nil
}

func (r *runbook) outcome(report drain.Report) (core.Phase, core.Verdict) {
	if r.Request != nil && !r.isFirstRelease {
		report = report.ForRequest(*r.Request)
	}
	return report.Outcome(*r.spec, r.Request)
}

// observe sends any order that is due, or else reads how the drain stands.
func (r *runbook) observe(o *op.Op) (drain.Report, error) {
	if err := r.Shards.Flush(o, drainStep); err != nil {
		return drain.Report{}, err
	}
	if r.isFirstRelease {
		return r.observeAsFirstRelease(o)
	}
	report, err := op.Watch(o, "follow the drain", drain.WatchDrain, r.instance())
	if err != nil {
		return report, err
	}
	o.ShowResources(report.Resources)
	r.Touched = report.Begun || report.Committed
	// Until the shard has the request, its report may be of an earlier drain.
	if r.Request == nil || report.Causes.Any(r.Request.Same) {
		for _, event := range report.EventsAfter(r.Reported) {
			o.Relay(event)
			r.Reported = event.At
		}
	}
	return report, nil
}

func (r *runbook) instance() config.Drain {
	return config.Drain{Region: r.spec.Region, InstanceID: r.spec.InstanceID}
}

// Begun implements op.Delegator. To submit a request changes nothing yet.
func (r *runbook) Begun(o *op.Op) bool {
	if r.isFirstRelease {
		return o.Begun()
	}
	return r.Touched
}

// WatchesWhileHalted implements op.HaltWatcher.
func (r *runbook) WatchesWhileHalted() bool { return !r.isFirstRelease && r.Request != nil }

// WhileHalted implements op.HaltWatcher. The request stands still, but its instance may go by another hand.
func (r *runbook) WhileHalted(o *op.Op) error {
	report, err := r.observe(o)
	if err != nil || !report.Causes.Any(r.Request.Same) {
		return err
	}
	if phase, verdict := r.outcome(report); phase.Closed() {
		o.Settle(phase, verdict.Reason, verdict.Message, report.Evidence...)
	}
	return nil
}

// Control implements op.Runbook.
func (*runbook) Control(*op.Op, string, core.Control) error { return op.ErrUnknownControl }

// Resume implements op.Runbook.
func (r *runbook) Resume(halt op.Halt, waiver *core.Waiver) {
	if halt.Step == drainStep {
		r.Shards.Resume([]string{r.spec.InstanceID}, waiver)
	}
}

// OnAbort implements op.Runbook. It ends only once the instance has been put back, or is known not to be coming.
func (r *runbook) OnAbort(o *op.Op) (left string, err error) {
	if !r.Aborted {
		r.Aborted = true
		r.Shards.Abort(r.spec.InstanceID)
	}
	report, err := r.observe(o)
	if err != nil {
		return "", err
	}
	verdict := report.TakenBack(r.spec.InstanceID, o.Now())
	return verdict.Message, o.Expect(drainStep, verdict, 0)
}
