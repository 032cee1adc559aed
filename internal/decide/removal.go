package decide

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/internal/model"
)

// mostSubmitted bounds one order or report, and with it a history event.
const mostSubmitted = 200

// Pool is a member with what was read of it. Instances are read only where
// some may have to go.
type Pool struct {
	Member    model.Member
	Seen      model.Sighting
	Fleet     model.Fleet
	Instances []model.Instance
	// Whole is set if the fleet has, at present, the capacity that is asked of it.
	Whole bool
}

// MayShed reports whether some of the pool's instances may have to go.
func (p Pool) MayShed() bool {
	return p.Seen.Standing == model.Retiring || p.Seen.Standing == model.Serving && HasExcess(p.Fleet)
}

// Removal works out which instances should leave an operation's fleets, and
// holds that against the drains that the shards have for it.
func Removal(question model.FleetQuestion, wanted int, pools []Pool, drains []model.FleetDrain) model.Removal {
	r := remover{question: question, open: map[string]model.FleetDrain{}, gone: map[string]bool{}, leaving: map[string]bool{}}
	r.sort(drains)
	covered := question.Record.Destroying || slices.ContainsFunc(pools, func(pool Pool) bool {
		return pool.Member.Proven && pool.Seen.Standing == model.Serving && pool.Whole
	})
	for i, pool := range pools {
		pool.Instances = slices.DeleteFunc(slices.Clone(pool.Instances), func(in model.Instance) bool { return in.Gone() || r.gone[in.ID] })
		r.submit(pool, r.pick(pool, i == wanted, covered))
	}
	for _, drain := range r.ordered {
		if !drain.Begun && drain.Outcome == "" && !r.leaving[drain.InstanceID] {
			r.removal.Recall = append(r.removal.Recall, drain.InstanceID)
		}
	}
	r.removal.Verdict = r.judge()
	return r.removal
}

type remover struct {
	question model.FleetQuestion
	open     map[string]model.FleetDrain
	ordered  []model.FleetDrain // the open drains, those with something to tell first
	gone     map[string]bool    // known to be gone, whatever a lagging list says
	leaving  map[string]bool
	stalls   []model.Verdict
	removal  model.Removal
}

func (r *remover) sort(drains []model.FleetDrain) {
	for _, drain := range drains {
		r.gone[drain.InstanceID] = drain.Departed()
		switch {
		case !drain.Done:
			r.open[drain.InstanceID] = drain
			r.ordered = append(r.ordered, drain)
		case drain.Since.After(r.question.Drain.Reported[model.ShardOf(drain.InstanceID)]):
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

// pick returns the instances that should leave a pool. Covered says whether a
// proven fleet is whole, without which a replaced one is capacity that is needed.
func (r *remover) pick(pool Pool, wanted, covered bool) []model.Instance {
	seen := pool.Seen
	switch {
	case seen.Standing == model.Retiring && pool.Member.Replaced && !covered:
		r.stalls = append(r.stalls, model.Pendingf(model.FleetRetiring, "%s keeps its instances until another fleet is ready", seen.ID))
	case seen.Standing == model.Retiring:
		r.stalls = append(r.stalls, model.Pendingf(model.FleetRetiring, "EC2 still shows %s as %s", seen.ID, seen.State))
		return pool.Instances
	case wanted && seen.Standing == model.Serving && !seen.Resizing && !pool.Member.Grown && seen.Target == r.question.Target && HasExcess(pool.Fleet):
		surplus, verdict := Surplus(pool.Fleet, pool.Instances, r.open)
		if verdict.State != model.Met {
			r.stalls = append(r.stalls, verdict)
		}
		return surplus
	}
	return nil
}

// submit orders enough drains to keep the budget in use, and no more: what is
// not ordered need not be taken back, and costs no history.
func (r *remover) submit(pool Pool, leaving []model.Instance) {
	submission := model.Submission{FleetID: pool.Seen.ID, PoolSize: max(pool.Member.PoolSize, len(pool.Instances))}
	room := min(2*r.question.Drain.Budget.Of(submission.PoolSize), mostSubmitted)
	for _, drain := range r.ordered {
		if drain.FleetID != pool.Seen.ID || drain.Outcome != "" {
			continue
		}
		if drain.Revision != r.question.Drain.Revision {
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
			submission.InstanceIDs = append(submission.InstanceIDs, instance.ID)
			room--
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
