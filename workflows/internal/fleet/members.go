package fleet

import (
	"fmt"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// keptFormer bounds the memory of fleets that have ended.
const keptFormer = 20

// member is a fleet on the record, with what the latest observation saw of it. A change to it changes the record.
type member struct {
	*fleet.Member
	seen fleet.Observed
}

// members are all the fleets on the record.
type members struct {
	all []*member
	// wanted runs the resolved request, or will. It is nil if there is none.
	wanted *member
}

// membersIn joins the record to an observation, which answers for each member in turn.
func (r *runbook) membersIn(state fleet.Observation) members {
	var joined members
	wanted := r.Record.Wanted(r.Resolved)
	for i, seen := range state.Members {
		m := &member{Member: &r.Record.Members[i], seen: seen}
		joined.all = append(joined.all, m)
		if m.Member == wanted {
			joined.wanted = m
		}
	}
	return joined
}

// fallback returns the fleet that does the work if a candidate fails, or nil.
func (ms members) fallback() *member {
	for _, m := range ms.all {
		if m.ID == "" || m.seen.Condition.Ended() || m.seen.Condition == fleet.Retiring {
			continue
		}
		state := m.State()
		if state == fleet.MemberActive || state == fleet.MemberUnproven && !m.seen.Bare {
			return m
		}
	}
	return nil
}

func (m *member) cancellable() bool { return !m.IsCancelled() && m.seen.State.Live() }

// updateMembers brings the record up to date with an observation, and reports
// whether that changed it. If so, the observation is of a record that is no longer ours.
func (r *runbook) updateMembers(o *op.Op, state fleet.Observation) (changed bool) {
	before := slices.Clone(r.Record.Members)
	current := r.membersIn(state)
	alone := current.fallback() == nil

	var kept []fleet.Member
	for _, m := range current.all {
		isWanted := m == current.wanted
		m.update(o, isWanted)
		if alone {
			m.StandAlone()
		}
		// A launch that EC2 has refused is sent again for as long as it is wanted.
		launchesAgain := isWanted && m.seen.Condition == fleet.Unlaunched
		if m.seen.Condition.Ended() && !launchesAgain {
			r.recordEnd(o, m)
		} else {
			kept = append(kept, *m.Member)
		}
	}
	// The next replacement runs its own Jobs, and needs its own waiver.
	if len(kept) == 1 && len(before) > 1 {
		r.resetChecks()
	}
	r.Record.Members = kept
	r.takeBackFormer(o, state.Others)

	if alone || r.Resolved != nil && !r.rejects(r.Resolved.Hash()) {
		r.Rejected = nil
	}
	return !slices.Equal(before, r.Record.Members)
}

// update takes in what EC2 shows of a member's launch and of its cancel.
func (m *member) update(o *op.Op, isWanted bool) {
	listed := m.seen.State != ""
	if listed && m.ID == "" {
		m.ID = m.seen.ID
		o.Note(core.EventNoticed, "found "+m.ID+", whose launch went unanswered")
	}
	// A launch that is still wanted is repeated, and not waited for.
	expected := m.ID != "" || m.LaunchSent && !isWanted
	switch {
	case listed:
		m.Missed = time.Time{}
	case expected && m.Missed.IsZero():
		m.Missed = o.Now()
	}
	switch m.seen.Condition {
	case fleet.Retiring:
		m.ConfirmCancel()
	case fleet.Serving:
		m.ForgetCancel()
	default:
	}
}

// recordEnd adds a member that has ended to the record's former fleets.
func (r *runbook) recordEnd(o *op.Op, m *member) {
	former := fleet.Former{Member: *m.Member, Ended: m.seen.Condition}
	r.Record.Former = core.LastOf(append(r.Record.Former, former), keptFormer)

	switch {
	case m.ID == "":
	case m.seen.Condition == fleet.Retired, m.IsCancelled():
		o.Note(core.EventNoticed, m.ID+" is retired")
	case m.State() == fleet.MemberCandidate && m.seen.State == "failed":
		r.reject(o, m, m.howLost())
	default:
		r.Losses = append(r.Losses, Loss{Hash: m.Hash, At: o.Now(), How: m.howLost()})
		o.Note(core.EventNoticed, m.howLost())
	}
}

func (m *member) howLost() string {
	how := fmt.Sprintf("%s is %s", m.ID, m.seen.State)
	switch {
	case m.seen.Condition == fleet.Vanished:
		return "EC2 no longer lists " + m.ID
	case m.seen.Cause != "":
		return how + "; " + m.seen.Cause
	case m.seen.State != "failed":
		return how + ", and not by this operation"
	}
	return how
}

// takeBackFormer makes members again of the former fleets that still need an operation.
func (r *runbook) takeBackFormer(o *op.Op, others []fleet.Observed) {
	for _, other := range others {
		switch {
		case other.Returned:
			r.addMember(o, other)
			o.Note(core.EventNoticed, other.ID+", which EC2 had stopped listing, is back")
		case r.Record.Destroying && r.Record.Knows(observed.Fleet{ID: other.ID}):
			r.addMember(o, other)
			o.Note(core.EventNoticed, other.ID+", which somebody else cancelled, still has instances to drain")
		}
	}
}

// addMember makes a member of a fleet that exists. One that is dead is there to be drained.
func (r *runbook) addMember(o *op.Op, seen fleet.Observed) {
	if r.Record.Member(seen.ID) != nil {
		return
	}
	added := fleet.Member{
		ID:         seen.ID,
		Token:      seen.Token,
		Hash:       seen.Hash,
		Launched:   seen.Target,
		LaunchSent: true,
		Templates:  seen.Templates,
		Desired:    fleet.DesiredAt(seen.Target),
	}
	if seen.HasExclusions {
		added.Excluded = &fleet.ExcludedPools{}
	}
	if seen.State.Dead() {
		added.SendCancel(o.Now(), true)
		added.ConfirmCancel()
	}
	if r.spec.Demand != nil && seen.State.Live() {
		// Its instances are kept until they have been seen to be unwanted.
		r.Record.Capacity = max(r.Record.Capacity, seen.Target.Total())
		r.Trend = fleet.Trend{}
	}
	same := func(other fleet.Member) bool { return other.ID == seen.ID || other.Token == seen.Token }
	r.Record.Former = slices.DeleteFunc(r.Record.Former, func(former fleet.Former) bool { return same(former.Member) })
	r.Record.Members = append(slices.DeleteFunc(r.Record.Members, same), added)
	// Drains that an earlier workflow ordered may still be going on.
	r.Drain.Busy = true
}
