package fleet

import (
	"errors"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

func (r *runbook) adopt(o *op.Op, fleetID string) error {
	if !config.IsFleetID(fleetID) {
		return errors.New("it needs a fleetId that starts with sfr- or fleet-")
	}
	seen, err := op.Try(o.Context(), "adopt "+fleetID, fleet.AdoptFleet, r.adoption(o, fleetID))
	if err == nil {
		r.take(o, seen)
	}
	return err
}

func (r *runbook) adoption(o *op.Op, fleetID string) fleet.AdoptRequest {
	adopt := fleet.AdoptRequest{FleetRef: r.ref(fleetID), Token: op.Token(o.Context())}
	if !r.Record.Destroying {
		adopt.Request = requestOf(r.spec)
	}
	return adopt
}

func (r *runbook) take(o *op.Op, seen fleet.Observed) {
	r.addMember(o, seen)
	r.Record.Member(seen.ID).Claimed = o.Now()
	// The fleet's hash is of what $Latest means now, which older resolved versions might not match.
	if r.Resolved != nil {
		r.Resolved.At = time.Time{}
	}
}

// claim tags a fleet that an earlier release launched, so that another installation leaves it alone.
func (r reconciler) claim() error {
	for _, m := range r.all {
		due := m.seen.Unclaimed && m.seen.Condition == fleet.Serving && m.Claimed.IsZero()
		if !due || !has(r.o, claimsFleets) {
			continue
		}
		if _, err := op.Change(r.o, "tag "+m.ID, fleet.ClaimFleet, r.ref(m.ID)); err != nil {
			return err
		}
		m.Claimed = r.o.Now()
		return op.ErrAgain
	}
	return nil
}

// adoptIfAllowed takes the fleet that the spec names, and with its leave any unrecorded one of this owner and name.
func (r reconciler) adoptIfAllowed() error {
	if err := r.adoptNamed(); err != nil {
		return err
	}
	if i := slices.IndexFunc(r.state.Others, fleet.Observed.Orphaned); i >= 0 && r.MayAdopt {
		return r.adoptFor(r.state.Others[i].ID, "as the spec allows")
	}
	return nil
}

func (r reconciler) adoptFor(id, why string) error {
	seen, err := op.Do(r.o, "adopt "+id, fleet.AdoptFleet, r.adoption(r.o, id))
	if err != nil {
		return err
	}
	r.take(r.o, seen)
	r.o.Note(core.EventDone, "adopted "+id+", "+why)
	return op.ErrAgain
}

// adoptNamed puts the spec's adoptFleet on record: as a member if it is live, and otherwise as a former one.
func (r reconciler) adoptNamed() error {
	named, due := unsettled(r.spec, r.Record, r.Resolved)
	// A destroy may overtake the first apply, and is then meant for this fleet.
	if r.Record.Destroying {
		due = due && len(r.Record.Members) == 0
	} else {
		due = due && r.Resolved != nil
	}
	if !due {
		return nil
	}
	seen, err := op.Do(r.o, "look for "+named.ID, fleet.FindNamedFleet, named)
	switch verdict, halts := op.Halts(err); {
	case halts && r.Record.Destroying && verdict.Reason != core.AccessDenied:
		return nil // What cannot be adopted is not ours to end.
	case err != nil:
		return err
	case seen.Condition == fleet.Serving:
		return r.adoptFor(named.ID, "which the spec names")
	}
	r.Record.Former = append(r.Record.Former, fleet.Former{Member: fleet.Member{ID: named.ID, Token: seen.Token}, Ended: seen.Condition})
	r.o.Note(core.EventNoticed, named.ID+", which the spec names in adoptFleet, is not live, and is passed over")
	return op.ErrAgain
}

// unsettled returns the request about a spec's adoptFleet, unless the record answers it.
func unsettled(spec *config.Fleet, record fleet.Record, resolved *fleet.ResolvedVersions) (fleet.NamedFleetRequest, bool) {
	named := fleet.NamedFleetRequest{FleetRef: observed.FleetRef{FleetName: nameOf(spec), ID: spec.AdoptFleet}, Record: record, Resolved: resolved}
	return named, named.ID != "" && !record.Knows(observed.Fleet{ID: named.ID})
}

// adoptions returns the fleets that applying a spec would adopt, each as it would be then. What would
// halt the operation is returned as a *core.Problem.
func adoptions(ctx workflow.Context, spec *config.Fleet, record fleet.Record, state fleet.Observation) (adopted []fleet.Observed, err error) {
	var ids []string
	if named, due := unsettled(spec, record, state.Resolved); due && state.Resolved != nil {
		seen, err := op.Try(ctx, "look for "+named.ID, fleet.FindNamedFleet, named)
		if err != nil {
			return nil, err
		}
		if seen.Condition == fleet.Serving {
			ids = append(ids, named.ID)
		}
	}
	for _, other := range state.Others {
		if spec.Adopt && other.Orphaned() && !slices.Contains(ids, other.ID) {
			ids = append(ids, other.ID)
		}
	}
	for _, id := range ids {
		adopt := fleet.AdoptRequest{FleetRef: observed.FleetRef{FleetName: nameOf(spec), ID: id}, Request: requestOf(spec)}
		seen, err := op.Try(ctx, "look at "+id, fleet.PreviewAdoption, adopt)
		if err != nil {
			return nil, err
		}
		if seen.State.Dead() {
			seen.Condition = fleet.Retiring
		}
		adopted = append(adopted, seen)
	}
	return adopted, nil
}
