package fleet

import (
	"errors"
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

func (r *Runbook) adopt(o *op.Op, fleetID string) error {
	if !config.IsFleetID(fleetID) {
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
