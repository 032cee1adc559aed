package fleet

import (
	"cmp"
	"slices"

	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// discardCandidates cancels the replacements that are no longer wanted, in favour
// of the fleet that they were to replace.
func (r reconciler) discardCandidates() error {
	fallback := r.fallback()
	if fallback == nil {
		return nil
	}
	for _, m := range r.all {
		if m.State() != fleet.MemberCandidate || !m.cancellable() {
			continue
		}
		if m != r.wanted || r.rejects(m.Hash) {
			return r.cancel(m, fleet.CancelRequest{Predecessor: fallback.ID})
		}
	}
	return nil
}

// retireOldFleets cancels every member but the wanted one, which the activity proves ready once more.
func (r reconciler) retireOldFleets() error {
	// A replacement at size zero has shown nothing yet, so the old fleet is kept to fall back on.
	if r.wanted.State() == fleet.MemberCandidate {
		return nil
	}
	return r.cancelUnwanted(fleet.CancelRequest{
		Successor: r.wanted.ID,
		Target:    r.wanted.Desired.Needed,
		Roles:     r.Record.Roles,
		AnyRoles:  !r.spec.Ready.ChecksServing(),
	})
}

// cancelAll is for a destroy, in which no member is wanted.
func (r reconciler) cancelAll() error {
	if err := r.cancelUnwanted(fleet.CancelRequest{}); err != nil {
		return err
	}
	return r.expectAllAccounted()
}

// cancelUnwanted returns nil once EC2 shows all the cancels.
func (r reconciler) cancelUnwanted(request fleet.CancelRequest) error {
	for _, m := range r.all {
		if m != r.wanted && m.cancellable() {
			return r.cancel(m, request)
		}
	}
	for _, m := range r.all {
		if err := r.expectListed(m); err != nil {
			return err
		}
	}
	return nil
}

func (r reconciler) cancel(m *member, request fleet.CancelRequest) error {
	request.FleetRef = r.ref(m.ID)
	retire := fleet.RetireFleet
	if !has(r.o, retiresServing) {
		retire = fleet.CancelFleet
	}
	err := op.Destroy(r.o, "cancel "+m.ID, retire, request)
	if op.MayHaveActed(err) {
		m.SendCancel(r.o.Now(), request.Successor != "")
	}
	if err != nil {
		return err
	}
	m.ConfirmCancel()
	return op.ErrAgain
}

// deleteTemplates clears away the launch templates of fleets that have ended.
func (r reconciler) deleteTemplates() error {
	i := slices.IndexFunc(r.Record.Former, func(former fleet.Former) bool { return former.Templates })
	if i < 0 {
		return nil
	}
	former := &r.Record.Former[i]
	request := fleet.DeleteTemplatesRequest{FleetName: nameOf(r.spec), Former: *former}
	if err := op.Destroy(r.o, "delete the launch templates of "+cmp.Or(former.ID, former.Token), fleet.DeleteTemplates, request); err != nil {
		return err
	}
	former.Templates = false
	return op.ErrAgain
}
