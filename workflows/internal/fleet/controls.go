package fleet

import (
	"errors"
	"fmt"
	"math"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// Control implements op.Runbook.
func (r *Runbook) Control(o *op.Op, signal string, control model.Control) error {
	switch signal {
	case model.SignalScale:
		return r.scale(o, control.Capacity)
	case model.SignalDestroy:
		return r.destroy(o, control.Name)
	case model.SignalAdopt:
		return r.adopt(o, control.FleetID)
	}
	return op.ErrUnknownControl
}

func (r *Runbook) scale(o *op.Op, capacity *int) error {
	switch {
	case capacity == nil || *capacity < 0 || *capacity > math.MaxInt32:
		return fmt.Errorf("it needs a capacity between 0 and %d", math.MaxInt32)
	case r.spec.Demand != nil:
		return errors.New("the fleet follows its demand; apply a spec with another demand.min or demand.max")
	case r.Record.Destroying:
		return errors.New("the fleet is being destroyed; apply its spec to keep it")
	}
	if r.Record.Capacity != *capacity {
		r.Record.Capacity = *capacity
		o.ResetDeadlines()
	}
	return nil
}

func (r *Runbook) destroy(o *op.Op, name string) error {
	if name != r.spec.Name {
		return fmt.Errorf("it must confirm the fleet's name, as {\"name\": %q}", r.spec.Name)
	}
	if !r.Record.Destroying {
		r.Record.Destroying, r.Rejected = true, nil
		o.NewGeneration()
	}
	return nil
}

// Resume implements op.Runbook.
func (r *Runbook) Resume(halt op.Halt, waiver *model.Waiver) {
	if halt.Step != drainStep {
		r.Losses, r.Rejected = nil, nil
	} else if len(halt.Verdict.Subjects) > 0 {
		r.order(model.DrainOrder{Action: model.DrainResume, InstanceIDs: halt.Verdict.Subjects, Waiver: waiver})
	}
}

// OnAbort implements op.Runbook. Neither a launch nor a cancel can be undone
// without destroying something, so only the drains are taken back.
func (r *Runbook) OnAbort(o *op.Op) (left string, err error) {
	if r.Drain.Busy {
		if _, err := op.Do(o, "take back the drains", drains.OrderDrains, model.DrainOrder{Action: model.DrainAbort, Region: r.spec.Region, Fleet: r.spec.Name}); err != nil {
			return "", err
		}
	}
	var ids []string
	for _, member := range r.Record.Members {
		if member.ID != "" {
			ids = append(ids, member.ID)
		} else if member.Tried {
			ids = append(ids, "any fleet tagged "+model.TagLaunch+"="+member.Token)
		}
	}
	if len(ids) == 0 {
		return "it had no fleet", nil
	}
	left = "left running, and no longer managed: " + model.Some(ids)
	if r.Drain.Busy {
		left += "; only an instance whose termination may already have been sent still goes"
	}
	return left, nil
}
