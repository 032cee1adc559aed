package decide

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/internal/model"
)

// mostSubmitted bounds one order or report, and with it a history event.
const mostSubmitted = 200

// Removal works out which instances should leave an operation's fleets, and
// holds that against the drains that the shards have for it.
func Removal(outlook Outlook, drains []model.FleetDrain) model.Removal {
	r := remover{Outlook: outlook, open: map[string]model.FleetDrain{}, gone: map[string]bool{}, leaving: map[string]bool{}}
	r.sort(drains)
	r.Pools = slices.Clone(r.Pools)
	for i, pool := range r.Pools {
		r.Pools[i].Instances = slices.DeleteFunc(slices.Clone(pool.Instances), func(in model.Instance) bool { return in.Gone() || r.gone[in.ID] })
	}
	r.spare = r.replaceable()
	for i, pool := range r.Pools {
		r.submit(pool, r.pick(i))
	}
	for _, drain := range r.ordered {
		if !drain.Begun && drain.Outcome == "" && !r.leaving[drain.InstanceID] {
			r.removal.Recall = append(r.removal.Recall, drain.InstanceID)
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
	Outlook
	open    map[string]model.FleetDrain
	ordered []model.FleetDrain // the open drains, those with something to tell first
	gone    map[string]bool    // known to be gone, whatever a lagging list says
	leaving map[string]bool
	spare   float64 // how much of the replaced fleets may yet be picked
	stalls  []model.Verdict
	removal model.Removal
}

func (r *remover) sort(drains []model.FleetDrain) {
	for _, drain := range drains {
		r.gone[drain.InstanceID] = drain.Departed()
		switch {
		case !drain.Done:
			r.open[drain.InstanceID] = drain
			r.ordered = append(r.ordered, drain)
		case drain.Since.After(r.Question.Drain.Reported[model.ShardOf(drain.InstanceID)]):
			r.removal.Ended = append(r.removal.Ended, drain)
		}
	}
	// The rest are reported by the next survey.
	slices.SortFunc(r.removal.Ended, func(a, b model.FleetDrain) int { return a.Since.Compare(b.Since) })
	r.removal.Ended = r.removal.Ended[:min(len(r.removal.Ended), mostSubmitted)]
	slices.SortFunc(r.ordered, func(a, b model.FleetDrain) int {
		return cmp.Or(
			trueFirst(a.Verdict.Reason != model.BudgetFull, b.Verdict.Reason != model.BudgetFull),
			trueFirst(a.Begun, b.Begun),
			cmp.Compare(a.InstanceID, b.InstanceID),
		)
	})
}

// submit orders enough drains to keep the budget in use, and no more: what is
// not ordered need not be taken back, and costs no history.
func (r *remover) submit(pool Pool, leaving []model.Instance) {
	submission := model.Submission{FleetID: pool.Seen.ID, PoolSize: pool.size(), Fates: map[string]model.Fate{}, Spare: map[string]float64{}}
	room := min(2*r.Question.Drain.Budget.Of(submission.PoolSize), mostSubmitted)
	for _, drain := range r.ordered {
		if drain.FleetID != pool.Seen.ID || drain.Outcome != "" {
			continue
		}
		if drain.Revision != r.Question.Drain.Revision {
			submission.InstanceIDs = append(submission.InstanceIDs, drain.InstanceID)
		}
		// A drain that is refused admission holds no other back.
		if drain.Asked || drain.Verdict.State != model.Blocked {
			room--
		}
	}
	for _, instance := range leaving {
		r.leaving[instance.ID] = true
		if _, open := r.open[instance.ID]; !open && room > 0 {
			submission.InstanceIDs, room = append(submission.InstanceIDs, instance.ID), room-1
			if instance.Fate != "" {
				submission.Fates[instance.ID] = instance.Fate
			}
		}
		// One that has a fate goes for that, and EC2 may not count it.
		if pool.serving() && instance.Fate == "" && slices.Contains(submission.InstanceIDs, instance.ID) {
			submission.Spare[instance.ID] = instance.Units
		}
	}
	if len(submission.InstanceIDs) > 0 {
		r.removal.Submit = append(r.removal.Submit, submission)
	}
}

func (r *remover) judge() model.Verdict {
	if halt, blocked := r.blocked(); blocked {
		return halt
	}
	left := len(r.leaving)
	for _, drain := range r.ordered {
		if !r.leaving[drain.InstanceID] {
			left++
		}
	}
	if left > 0 {
		verdict := model.Pendingf(model.Draining, "%s left to drain", model.Count(left, "instance"))
		if len(r.ordered) > 0 && r.ordered[0].Verdict.State == model.Pending {
			verdict.Message += ": " + r.ordered[0].Verdict.Message
		}
		return verdict
	}
	return Gravest(append(r.stalls, model.Metf("")))
}

// blocked folds the drains that are blocked alike into one halt. A drain that
// is about to be recalled, or given a newer cause, does not count.
func (r *remover) blocked() (halt model.Verdict, found bool) {
	for _, drain := range r.ordered {
		changing := slices.Contains(r.removal.Recall, drain.InstanceID) || slices.ContainsFunc(r.removal.Submit, func(s model.Submission) bool {
			return slices.Contains(s.InstanceIDs, drain.InstanceID)
		})
		if drain.Verdict.State != model.Blocked || changing {
			continue
		}
		if !found {
			halt, found = drain.Verdict, true
			halt.Subjects = nil
		}
		if drain.Verdict.Reason == halt.Reason {
			halt.Subjects = append(halt.Subjects, drain.InstanceID)
		}
	}
	if len(halt.Subjects) > 1 {
		halt.Message += fmt.Sprintf(" (likewise %s)", model.Some(halt.Subjects[1:]))
	}
	return halt, found
}
