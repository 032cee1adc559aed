package fleet

import (
	"errors"
	"fmt"
	"math"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// Control implements op.Runbook.
func (r *runbook) Control(o *op.Op, signal string, control core.Control) error {
	switch signal {
	case core.SignalScale:
		return r.scale(o, control.Capacity)
	case core.SignalDestroy:
		return r.destroy(o, control.Name)
	case core.SignalAdopt:
		return r.adopt(o, control.FleetID)
	}
	return op.ErrUnknownControl
}

// Ways implements op.Asking.
func (r *runbook) Ways(status core.Status) (ways []core.Way) {
	if r.Record.Destroying {
		return nil
	}
	if r.spec.Demand == nil {
		ways = append(ways, core.Way{Purpose: "change its capacity", Signal: core.SignalScale, Payload: core.Control{Capacity: new(r.Record.Capacity)}})
	}
	if status.Reason == core.AdoptionRequired {
		ways = append(ways, core.Way{Purpose: "take a fleet over", Signal: core.SignalAdopt, Payload: core.Control{FleetID: "FLEET-ID"}})
	}
	return append(ways, core.Way{Purpose: "drain and terminate all its instances", Signal: core.SignalDestroy, Payload: core.Control{Name: r.spec.Name}})
}

func (r *runbook) scale(o *op.Op, capacity *int) error {
	switch {
	case capacity == nil || *capacity < 0 || *capacity > math.MaxInt32:
		return fmt.Errorf("it needs a capacity between 0 and %d", r.spec.MaxCapacity())
	case *capacity > r.spec.MaxCapacity() && has(o, limitsCapacity):
		return fmt.Errorf("%d is above the limit of %d", *capacity, r.spec.MaxCapacity())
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

func (r *runbook) destroy(o *op.Op, name string) error {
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
func (r *runbook) Resume(halt op.Halt, waiver *core.Waiver) {
	r.Halted = false
	r.Checks.Reset()
	if waiver != nil && waiver.Proof == checks.Proof {
		r.ChecksWaiver = waiver
	}
	if halt.Step != drainStep {
		r.Losses, r.Rejected, r.OutsideResizes = nil, nil, nil
	} else if len(halt.Verdict.Subjects) > 0 {
		r.Shards.Resume(halt.Verdict.Subjects, waiver)
		r.Drain.Busy = true
	}
}

// OnAbort implements op.Runbook. Neither a launch nor a cancel can be undone
// without destroying something, so only the drains are taken back.
func (r *runbook) OnAbort(o *op.Op) (left string, err error) {
	if r.Drain.Busy {
		if err := r.Shards.AbortFleet(o, "take back the drains"); err != nil {
			return "", err
		}
	}
	if r.Tainted {
		if err := r.setTaint(o, false); err != nil {
			return "", err
		}
	}
	var ids []string
	for _, member := range r.Record.Members {
		if member.ID != "" {
			ids = append(ids, member.ID)
		} else if member.LaunchSent {
			ids = append(ids, "any fleet tagged "+observed.TagLaunch+"="+member.Token)
		}
	}
	if len(ids) == 0 {
		return "it had no fleet", nil
	}
	left = "left running, and no longer managed: " + core.Some(ids)
	if r.Drain.Busy {
		left += "; only an instance whose termination may already have been sent still goes"
	}
	return left, nil
}
