package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// mostSubmitted bounds one order or report, and with it a history event.
const mostSubmitted = 200

// PlanRemoval works out which instances should leave an operation's fleets, and
// holds that against the drains that the shards have for it.
func PlanRemoval(view View, drains []drain.FleetDrain) Removal {
	r := remover{View: view, open: map[string]drain.FleetDrain{}, gone: map[string]bool{}, leaving: map[string]bool{}}
	r.sort(drains)
	r.View = view.without(func(in observed.Instance) bool { return in.Gone() || r.gone[in.ID] })
	r.spare = r.replaceable()
	for _, member := range r.Members {
		r.submit(member, r.pick(member))
	}
	for _, d := range r.ordered {
		if !d.Begun && d.Outcome == "" && !r.leaving[d.InstanceID] {
			r.removal.Recall = append(r.removal.Recall, d.InstanceID)
		}
	}
	// A recall may come too late, so nothing is ordered in its place until it is known to have worked.
	if len(r.removal.Recall) > 0 {
		r.removal.Submit = nil
	}
	r.removal.Verdict, r.removal.Draining = r.judge(), len(r.ordered)
	return r.removal
}

type remover struct {
	View
	open    map[string]drain.FleetDrain
	ordered []drain.FleetDrain // the open drains, those with something to tell first
	gone    map[string]bool    // known to be gone, whatever a lagging list says
	leaving map[string]bool
	spare   float64 // how much of the replaced fleets may yet be picked
	stalls  []core.Verdict
	removal Removal
}

func (r *remover) sort(drains []drain.FleetDrain) {
	for _, d := range drains {
		r.gone[d.InstanceID] = d.Departed()
		switch {
		case !d.Done:
			r.open[d.InstanceID] = d
			r.ordered = append(r.ordered, d)
		case d.Since.After(r.Input.Drain.Reported[drain.ShardOf(d.InstanceID)]):
			r.removal.Ended = append(r.removal.Ended, d)
		}
	}
	// The rest are reported by the next observation.
	slices.SortFunc(r.removal.Ended, func(a, b drain.FleetDrain) int { return a.Since.Compare(b.Since) })
	r.removal.Ended = r.removal.Ended[:min(len(r.removal.Ended), mostSubmitted)]
	slices.SortFunc(r.ordered, func(a, b drain.FleetDrain) int {
		return cmp.Or(
			core.TrueFirst(a.Verdict.Reason != core.BudgetFull, b.Verdict.Reason != core.BudgetFull),
			core.TrueFirst(a.Begun, b.Begun),
			cmp.Compare(a.InstanceID, b.InstanceID),
		)
	})
}

// submit orders enough drains to keep the budget in use, and no more: what is
// not ordered need not be taken back, and costs no history.
func (r *remover) submit(member *MemberView, leaving []observed.Instance) {
	submission := Submission{FleetID: member.Seen.ID, PoolSize: member.size(), Risks: map[string]observed.Risk{}, Spare: map[string]float64{}}
	room := min(2*r.Input.Drain.Budget.Of(submission.PoolSize), mostSubmitted)
	for _, d := range r.ordered {
		if d.FleetID != member.Seen.ID || d.Outcome != "" {
			continue
		}
		if d.Revision != r.Input.Drain.Revision {
			submission.InstanceIDs = append(submission.InstanceIDs, d.InstanceID)
		}
		// A drain that is refused admission holds no other back.
		if d.Asked || d.Verdict.State != core.Blocked {
			room--
		}
	}
	for _, instance := range leaving {
		r.leaving[instance.ID] = true
		if _, open := r.open[instance.ID]; !open && room > 0 {
			submission.InstanceIDs, room = append(submission.InstanceIDs, instance.ID), room-1
			if instance.Risk != "" {
				submission.Risks[instance.ID] = instance.Risk
			}
		}
		// One that has a risk goes for that, and EC2 may not count it.
		if member.serving() && instance.Risk == "" && slices.Contains(submission.InstanceIDs, instance.ID) {
			submission.Spare[instance.ID] = instance.Units
		}
	}
	if len(submission.InstanceIDs) > 0 {
		r.removal.Submit = append(r.removal.Submit, submission)
	}
}

func (r *remover) judge() core.Verdict {
	if halt, blocked := r.blocked(); blocked {
		return halt
	}
	left := len(r.leaving)
	for _, d := range r.ordered {
		if !r.leaving[d.InstanceID] {
			left++
		}
	}
	if left > 0 {
		verdict := core.Pendingf(core.Draining, "%s left to drain", core.Count(left, "instance"))
		if len(r.ordered) > 0 && r.ordered[0].Verdict.State == core.Pending {
			first := r.ordered[0].Verdict
			verdict.Message += ": " + first.Message
			if first.Reason == core.Paused {
				verdict.Reason, verdict.Awaits = first.Reason, first.Awaits
			}
		}
		return verdict
	}
	return core.MostSevere(append(r.stalls, core.Metf("")))
}

// blocked folds the drains that are blocked alike into one halt. A drain that
// is about to be recalled, or given a newer cause, does not count.
func (r *remover) blocked() (halt core.Verdict, found bool) {
	for _, d := range r.ordered {
		changing := slices.Contains(r.removal.Recall, d.InstanceID) || slices.ContainsFunc(r.removal.Submit, func(s Submission) bool {
			return slices.Contains(s.InstanceIDs, d.InstanceID)
		})
		if d.Verdict.State != core.Blocked || changing {
			continue
		}
		if !found {
			halt, found = d.Verdict, true
			halt.Subjects = nil
		}
		if d.Verdict.Reason == halt.Reason {
			halt.Subjects = append(halt.Subjects, d.InstanceID)
		}
	}
	if len(halt.Subjects) > 1 {
		halt.Message += fmt.Sprintf(" (likewise %s)", core.Some(halt.Subjects[1:]))
	}
	return halt, found
}

// DrainWatch is what an observation needs in order to follow an operation's drains.
type DrainWatch struct {
	// Busy is set while the operation may have drains. Without it the shards are
	// asked only when there is something to remove.
	Busy     bool          `json:"busy,omitempty"`
	Budget   config.Budget `json:"budget,omitempty"`
	Revision string        `json:"revision,omitempty"`
	// Graceful is set if there are commands, by which an instance finishes its work and takes no more.
	Graceful bool `json:"graceful,omitempty"`
	// Reported is, for each shard, when the last drain ended that the operation knows of.
	Reported [drain.Shards]time.Time `json:"reported"`
}

// SkipBefore has the watch pass over the drains that ended before t, which were an earlier workflow's.
func (w *DrainWatch) SkipBefore(t time.Time) {
	for shard := range w.Reported {
		w.Reported[shard] = t
	}
}

// Removal is how the instances that should leave an operation's fleets are getting on.
type Removal struct {
	// Verdict is Met when nothing is left to remove.
	Verdict core.Verdict `json:"verdict"`
	Submit  []Submission `json:"submit,omitempty"`
	Recall  []string     `json:"recall,omitempty"`
	// Ended are the drains that have ended since DrainWatch.Reported.
	Ended []drain.FleetDrain `json:"ended,omitempty"`
	// Draining counts the drains that are open.
	Draining int `json:"-"`
}

// Submission is instances of one fleet whose drains should be ordered now.
type Submission struct {
	FleetID     string   `json:"fleetId"`
	PoolSize    int      `json:"poolSize"`
	InstanceIDs []string `json:"instanceIds"`
	// Risks has those of them that go because of one.
	Risks map[string]observed.Risk `json:"fates,omitempty"`
	// Spare has the units of those that go only because the fleet can do without them.
	Spare map[string]float64 `json:"spare,omitempty"`
}
