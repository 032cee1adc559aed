package drain

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// The signal and the query of a budget workflow.
const (
	SignalBudgetChange = "change"
	QueryBudget        = "budget"
)

// Pool is the instances that share a drain policy and a budget.
type Pool struct {
	Policy config.DrainPolicy `json:"policy"`
	// Size is set by a fleet that is shedding instances, so that its budget does not shrink with it.
	Size int `json:"size,omitempty"`
}

// Budget is who may be disrupted in one pool or cluster, and who is next.
type Budget struct {
	Region  string   `json:"region"`
	Pool    string   `json:"pool"`
	Limit   int      `json:"limit"`
	Holders []string `json:"holders"`
	Queue   []string `json:"queue"`
}

// BudgetChange asks for slots in a budget, or gives them up.
type BudgetChange struct {
	// Limit, if not 0, replaces the budget's.
	Limit   int      `json:"limit,omitempty"`
	Request []string `json:"request,omitempty"`
	// Force takes slots without asking, beyond the limit if need be.
	Force   []string `json:"force,omitempty"`
	Release []string `json:"release,omitempty"`
}

// Lacks reports whether an instance has neither a slot nor a turn.
func (b Budget) Lacks(instanceID string) bool {
	return !slices.Contains(b.Holders, instanceID) && !slices.Contains(b.Queue, instanceID)
}

// Apply makes a change, and then grants what it can in the order asked.
func (b *Budget) Apply(change BudgetChange) {
	b.Limit = cmp.Or(change.Limit, b.Limit)

	released := func(id string) bool { return slices.Contains(change.Release, id) }
	b.Holders = slices.DeleteFunc(b.Holders, released)
	b.Queue = slices.DeleteFunc(b.Queue, released)
	for _, id := range change.Request {
		if b.Lacks(id) {
			b.Queue = append(b.Queue, id)
		}
	}
	for _, id := range change.Force {
		if !slices.Contains(b.Holders, id) {
			b.Holders = append(b.Holders, id)
		}
	}
	b.Queue = slices.DeleteFunc(b.Queue, func(id string) bool { return slices.Contains(change.Force, id) })

	granted := min(max(b.Limit-len(b.Holders), 0), len(b.Queue))
	b.Holders = append(b.Holders, b.Queue[:granted]...)
	b.Queue = b.Queue[granted:]
}

// Slot is an instance's state with one budget.
type Slot struct {
	Budget string    `json:"budget"`
	State  SlotState `json:"state"`
}

// SlotState says whether an instance holds a slot.
type SlotState string

const (
	// SlotAsked is one that the budget may know of, and that is not held.
	SlotAsked SlotState = "Asked"
	// SlotTaken is one that a forced drain holds, and that the budget has yet to hear of.
	SlotTaken SlotState = "Taken"
	// SlotHeld is one that the budget counts.
	SlotHeld SlotState = "Held"
)

// Recovery decides whether a drain keeps its slots once its causes have ended.
type Recovery struct {
	// Owed is set from when a drain is granted a slot by choice, until it has recovered.
	Owed bool `json:"owed,omitempty"`
	// Restored is set once something that it had done has been undone.
	Restored bool `json:"restored,omitempty"`
}

// Budgets returns those that the instance counts against. Every drain takes
// its slots in this order, so that no two can wait for each other.
func (in Instance) Budgets() (budgets []string) {
	if in.Placement.Pool != "" {
		budgets = append(budgets, in.Placement.Pool)
	}
	if in.Served.Node {
		budgets = append(budgets, PoolOfNodes)
	}
	if in.Served.ECSCluster != "" {
		budgets = append(budgets, PoolOfECS+in.Served.ECSCluster)
	}
	return budgets
}

func (in Instance) slotState(budget string) SlotState {
	for _, slot := range in.Slots {
		if slot.Budget == budget {
			return slot.State
		}
	}
	return ""
}

func (in Instance) holds(budget string) bool {
	state := in.slotState(budget)
	return state == SlotTaken || state == SlotHeld
}

// NextBudget returns the first budget in which the instance holds no slot, or "".
func (in Instance) NextBudget() string {
	for _, budget := range in.Budgets() {
		if !in.holds(budget) {
			return budget
		}
	}
	return ""
}

func (d *Drain) setSlot(budget string, state SlotState) {
	d.Slots = slices.DeleteFunc(slices.Clone(d.Slots), func(slot Slot) bool { return slot.Budget == budget })
	d.Slots = append(d.Slots, Slot{budget, state})
}

// needsSlot is false of an instance that is down and stays, since that takes nothing from its pool.
func (d *Drain) needsSlot(due Causes) bool {
	return d.NextBudget() != "" && (!d.State.Down() || due.Terminate())
}

// mustCount reports whether a budget has yet to hear of a slot that was taken without asking.
func (d *Drain) mustCount(phase Phase, due Causes, now time.Time) bool {
	if len(due) == 0 || d.State.Down() || phase == PhaseDone {
		return false
	}
	taken := slices.ContainsFunc(d.Slots, func(slot Slot) bool { return slot.State == SlotTaken })
	return taken || due.Forced(now) && d.NextBudget() != ""
}

func (d *Drain) takeSlots() {
	for _, budget := range d.Budgets() {
		if !d.holds(budget) {
			d.setSlot(budget, SlotTaken)
		}
	}
}

// moveSlots gives a new state to the slots that are in one of some others.
func (d *Drain) moveSlots(to SlotState, from ...SlotState) {
	for _, slot := range d.Slots {
		if slices.Contains(from, slot.State) {
			d.setSlot(slot.Budget, to)
		}
	}
}

func (d *Drain) dropSlots() { d.moveSlots(SlotAsked, SlotTaken, SlotHeld) }

// owesRecovery reports whether the drain disrupted its instance by choice, and has yet to see that made good.
func (d *Drain) owesRecovery() bool {
	return d.Recovery.Owed && (d.Touched() || d.Recovery.Restored)
}

// WithinBudget proves that a budget has granted an instance a slot. Holders
// are the reports of the first few that hold one, and only explain a wait.
func WithinBudget(in Instance, budget Budget, holders []Report) Result {
	if waiver, waived := in.Waiver(core.ProofWithinBudget); waived {
		return Passed(waiver.Evidence())
	}
	if slices.Contains(budget.Holders, in.ID) {
		return proven(core.ProofWithinBudget, "it holds a slot in %s, which may lose %d at a time", budget.Pool, budget.Limit)
	}

	if len(budget.Holders) == 0 {
		verdict := core.Pendingf(core.Confirming, "%s has asked for a slot in %s, and has no answer yet", in.ID, budget.Pool)
		return Result{Verdict: verdict.WithRemedy("Look at the workflow "+BudgetID(budget.Region, budget.Pool)+".", core.ProofWithinBudget)}
	}

	const waits = "%s waits its turn in %s, which may lose %d at a time, and %s went first"
	verdict := core.Pendingf(core.BudgetFull, waits, in.ID, budget.Pool, budget.Limit, core.Some(budget.Holders))
	verdict = verdict.WithRemedy("See what holds those up, or set a greater `drain.budget`.", core.ProofWithinBudget)
	result := Result{Verdict: explainWait(verdict, budget, holders)}

	// A queue that moves is no reason to halt, however long it is.
	for _, holder := range holders {
		result.Milestone += holder.InstanceID + string(holder.DrainPhase)
	}
	return result
}

// explainWait adds what the holders of a budget are waiting for, if that may need a person.
func explainWait(verdict core.Verdict, budget Budget, holders []Report) core.Verdict {
	all := func(test func(Report) bool) bool {
		return len(holders) > 0 && !slices.ContainsFunc(holders, func(holder Report) bool { return !test(holder) })
	}
	unrecovered := func(holder Report) bool { return holder.Recovering && holder.Phase == core.Halted }
	stands := func(holder Report) bool { return holder.Phase == core.Halted || holder.Kept }

	i := slices.IndexFunc(holders, func(holder Report) bool { return holder.Recovering || stands(holder) })
	if i < 0 {
		return verdict
	}
	holder := holders[i]
	id := OperationID(budget.Region, holder.InstanceID)
	verdict.Message += ": " + holder.Verdict.Message

	switch {
	case all(unrecovered) && len(holders) == len(budget.Holders):
		verdict.State = core.Blocked
		verdict.Remedy = "Fix what keeps that drain from recovering. See `interlock status " + id + "`."
	case all(stands) && holder.Kept:
		verdict.Awaits = "Waits until " + holder.InstanceID + " has gone or is back in service. To put it back: `interlock abort " + id + "`."
	case all(stands):
		verdict.Awaits = "Waits for a drain that is halted. See `interlock status " + id + "`."
	}
	return verdict
}

// StillWithinBudget is WithinBudget for a drain that was granted its slot earlier.
func StillWithinBudget(in Instance, budget Budget) Result {
	if result := WithinBudget(in, budget, nil); result.Passed() {
		return result
	}
	return restart(core.Stalef("%s has lost its slot in the budget", in.ID), Restart{Budget: budget.Pool})
}
