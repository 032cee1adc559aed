package fleet

import (
	"errors"
	"fmt"
	"math"
	"slices"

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

func (r *Runbook) adopt(o *op.Op, fleetID string) error {
	if !model.IsFleetID(fleetID) {
		return errors.New("it needs a fleetId that starts with sfr- or fleet-")
	}
	seen, err := op.Try(o.Context(), "adopt "+fleetID, fleets.AdoptFleet, r.adoption(o, fleetID))
	if err == nil {
		r.enrol(o, seen)
	}
	return err
}

func (r *Runbook) adoption(o *op.Op, fleetID string) model.AdoptFleet {
	return model.AdoptFleet{FleetRef: r.ref(fleetID), Token: op.Token(o.Context())}
}

// adoptIfAllowed takes an unrecorded fleet of this owner and name, if the spec says to.
func (p pass) adoptIfAllowed() error {
	i := slices.IndexFunc(p.survey.Others, model.Sighting.Orphaned)
	if i < 0 || !p.MayAdopt {
		return nil
	}
	id := p.survey.Others[i].ID
	seen, err := op.Do(p.o, "adopt "+id, fleets.AdoptFleet, p.adoption(p.o, id))
	if err != nil {
		return err
	}
	p.enrol(p.o, seen)
	p.o.Note(model.EventDone, "adopted "+id+", as the spec allows")
	return op.ErrAgain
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
