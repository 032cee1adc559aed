package fleet

import (
	"fmt"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// keptFormer bounds the memory of fleets that have ended.
const keptFormer = 20

// account brings the record up to date with a survey, and reports whether that
// changed it. If so, the survey answered a question that is no longer ours.
func (r *Runbook) account(o *op.Op, survey model.FleetSurvey) (changed bool) {
	before, wanted := slices.Clone(r.Record.Members), decide.Wanted(r.Record, r.Pins)
	alone := r.incumbent(survey) < 0
	r.Record.Members = nil
	for i, member := range before {
		seen := survey.Members[i]
		member = update(o, member, seen, i == wanted)
		// With nothing to fall back on, a replacement is simply the fleet.
		member.Trial = member.Trial && !alone
		if ended(seen.Standing) && (i != wanted || seen.Standing != model.Unlaunched) {
			r.dismiss(o, member, seen)
		} else {
			r.Record.Members = append(r.Record.Members, member)
		}
	}
	for _, other := range survey.Others {
		switch {
		case other.Returned:
			r.enrol(o, other)
			o.Note(model.EventNoticed, other.ID+", which EC2 had stopped listing, is back")
		case r.Record.Destroying && r.Record.Knows(model.Fleet{ID: other.ID}):
			r.enrol(o, other)
			o.Note(model.EventNoticed, other.ID+", which somebody else cancelled, still has instances to drain")
		}
	}
	if alone || r.Pins != nil && !r.rejects(r.Pins.Hash()) {
		r.Rejected = nil
	}
	return !slices.Equal(before, r.Record.Members)
}

func update(o *op.Op, member model.Member, seen model.Sighting, wanted bool) model.Member {
	listed := seen.State != ""
	if listed && member.ID == "" {
		member.ID = seen.ID
		o.Note(model.EventNoticed, "found "+seen.ID+", whose launch went unanswered")
	}
	switch {
	case listed:
		member.Missed = time.Time{}
	case member.Missed.IsZero() && (member.ID != "" || member.Tried && !wanted):
		// A launch that is still wanted is repeated, and not waited for.
		member.Missed = o.Now()
	}
	switch seen.Standing {
	case model.Retiring:
		member.Cancelled = true
	case model.Serving:
		member.CancelTried, member.Replaced = time.Time{}, false
	default:
	}
	return member
}

func ended(standing model.Standing) bool {
	return slices.Contains([]model.Standing{model.Retired, model.Lost, model.Vanished, model.Unlaunched}, standing)
}

// incumbent returns the index of a member that is worth falling back on, or -1.
func (r *Runbook) incumbent(survey model.FleetSurvey) int {
	for i, seen := range survey.Members {
		member := r.Record.Members[i]
		live := !member.Cancelled && member.ID != "" && !ended(seen.Standing) && seen.Standing != model.Retiring
		if live && !member.Trial && (member.Proven || !seen.Bare) {
			return i
		}
	}
	return -1
}

// dismiss moves a member that has ended to the record's former fleets.
func (r *Runbook) dismiss(o *op.Op, member model.Member, seen model.Sighting) {
	r.Record.Former = model.LastOf(append(r.Record.Former, model.Former{Member: member, Ended: seen.Standing}), keptFormer)

	how := fmt.Sprintf("%s is %s", member.ID, seen.State)
	switch {
	case member.ID == "":
		return
	case seen.Standing == model.Retired, member.Cancelled:
		o.Note(model.EventNoticed, member.ID+" is retired")
		return
	case seen.Standing == model.Vanished:
		how = "EC2 no longer lists " + member.ID
	case seen.Cause != "":
		how += "; " + seen.Cause
	case seen.State != "failed":
		how += ", and not by this operation"
	}
	if member.Trial && seen.State == "failed" {
		r.reject(o, member, how)
		return
	}
	r.Losses = append(r.Losses, Loss{Hash: member.Hash, At: o.Now(), How: how})
	o.Note(model.EventNoticed, how)
}

// enrol makes a member of a fleet that exists. One that is dead is there to be drained.
func (r *Runbook) enrol(o *op.Op, seen model.Sighting) {
	if slices.ContainsFunc(r.Record.Members, func(member model.Member) bool { return member.ID == seen.ID }) {
		return
	}
	member := model.Member{ID: seen.ID, Token: seen.Token, Hash: seen.Hash, Launched: seen.Target, Tried: true, Templates: seen.Templates, Aim: model.AimAt(seen.Target)}
	if seen.Detoured {
		member.Detour = &model.Detour{}
	}
	if r.spec.Demand != nil && seen.State.Live() {
		// Its instances are kept until they have been seen to be unwanted.
		r.Record.Capacity, r.Trend = max(r.Record.Capacity, seen.Target.Total()), model.Trend{}
	}
	if seen.State.Dead() {
		member.Cancelled, member.CancelTried, member.Replaced = true, o.Now(), true
	}
	same := func(other model.Member) bool { return other.ID == seen.ID || other.Token == seen.Token }
	r.Record.Former = slices.DeleteFunc(r.Record.Former, func(former model.Former) bool { return same(former.Member) })
	r.Record.Members = append(slices.DeleteFunc(r.Record.Members, same), member)
	// Drains that an earlier workflow ordered may still be going on.
	r.Drain.Busy = true
}
