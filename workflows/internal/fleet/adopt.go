package fleet

import (
	"errors"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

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
		r.take(o, seen)
	}
	return err
}

func (r *Runbook) adoption(o *op.Op, fleetID string) model.AdoptFleet {
	adopt := model.AdoptFleet{FleetRef: r.ref(fleetID), Token: op.Token(o.Context())}
	if !r.Record.Destroying {
		adopt.Request = Request(r.spec)
	}
	return adopt
}

func (r *Runbook) take(o *op.Op, seen model.Sighting) {
	r.enrol(o, seen)
	// The fleet's hash is of what $Latest means now, which older pins might not match.
	if r.Pins != nil {
		r.Pins.At = time.Time{}
	}
}

// adoptIfAllowed takes the fleet that the spec names, and with its leave any unrecorded one of this owner and name.
func (p pass) adoptIfAllowed() error {
	if err := p.adoptNamed(); err != nil {
		return err
	}
	if i := slices.IndexFunc(p.survey.Others, model.Sighting.Orphaned); i >= 0 && p.MayAdopt {
		return p.adoptFor(p.survey.Others[i].ID, "as the spec allows")
	}
	return nil
}

func (p pass) adoptFor(id, why string) error {
	seen, err := op.Do(p.o, "adopt "+id, fleets.AdoptFleet, p.adoption(p.o, id))
	if err != nil {
		return err
	}
	p.take(p.o, seen)
	p.o.Note(model.EventDone, "adopted "+id+", "+why)
	return op.ErrAgain
}

// adoptNamed puts the spec's adoptFleet on record: as a member if it is live, and otherwise as a former one.
func (p pass) adoptNamed() error {
	named, due := unsettled(p.spec, p.Record, p.Pins)
	// A destroy may overtake the first apply, and is then meant for this fleet.
	if p.Record.Destroying {
		due = due && len(p.Record.Members) == 0
	} else {
		due = due && p.Pins != nil
	}
	if !due {
		return nil
	}
	seen, err := op.Do(p.o, "look for "+named.ID, fleets.FindNamedFleet, named)
	switch verdict, halts := op.Halts(err); {
	case halts && p.Record.Destroying && verdict.Reason != model.AccessDenied:
		return nil // What cannot be adopted is not ours to end.
	case err != nil:
		return err
	case seen.Standing == model.Serving:
		return p.adoptFor(named.ID, "which the spec names")
	}
	p.Record.Former = append(p.Record.Former, model.Former{Member: model.Member{ID: named.ID, Token: seen.Token}, Ended: seen.Standing})
	p.o.Note(model.EventNoticed, named.ID+", which the spec names in adoptFleet, is not live, and is passed over")
	return op.ErrAgain
}

// unsettled returns the question about a spec's adoptFleet, unless the record answers it.
func unsettled(spec *config.Fleet, record model.FleetRecord, pins *model.Pins) (model.NamedFleet, bool) {
	named := model.NamedFleet{FleetRef: model.FleetRef{FleetName: Name(spec), ID: spec.AdoptFleet}, Record: record, Pins: pins}
	return named, named.ID != "" && !record.Knows(model.Fleet{ID: named.ID})
}

// Adoptions returns the fleets that applying a spec would adopt, each as it would be then. What would
// halt the operation is returned as a *model.Problem.
func Adoptions(ctx workflow.Context, spec *config.Fleet, record model.FleetRecord, survey model.FleetSurvey) (adopted []model.Sighting, err error) {
	var ids []string
	if named, due := unsettled(spec, record, survey.Pins); due && survey.Pins != nil {
		seen, err := op.Try(ctx, "look for "+named.ID, fleets.FindNamedFleet, named)
		if err != nil {
			return nil, err
		}
		if seen.Standing == model.Serving {
			ids = append(ids, named.ID)
		}
	}
	for _, other := range survey.Others {
		if spec.Adopt && other.Orphaned() && !slices.Contains(ids, other.ID) {
			ids = append(ids, other.ID)
		}
	}
	for _, id := range ids {
		adopt := model.AdoptFleet{FleetRef: model.FleetRef{FleetName: Name(spec), ID: id}, Request: Request(spec)}
		seen, err := op.Try(ctx, "look at "+id, fleets.PreviewAdoption, adopt)
		if err != nil {
			return nil, err
		}
		if seen.State.Dead() {
			seen.Standing = model.Retiring
		}
		adopted = append(adopted, seen)
	}
	return adopted, nil
}
