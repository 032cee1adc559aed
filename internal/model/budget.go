package model

import "slices"

// The signal and the query of a budget workflow.
const (
	SignalBudgetChange = "change"
	QueryBudget        = "budget"
)

// BudgetID is the id of the workflow that grants a pool's drains.
func BudgetID(pool FleetRef) string { return "budget/" + pool.Region + "/" + pool.ID }

// Budget is who may be disrupted in one pool, and who is next.
type Budget struct {
	Pool    FleetRef `json:"pool"`
	Limit   int      `json:"limit"`
	Holders []string `json:"holders"`
	Queue   []string `json:"queue"`
}

// Lacks reports whether an instance has neither a place nor a turn.
func (b Budget) Lacks(instanceID string) bool {
	return !slices.Contains(b.Holders, instanceID) && !slices.Contains(b.Queue, instanceID)
}

// BudgetChange asks for places in a budget, or gives them up.
type BudgetChange struct {
	// Limit, if not 0, replaces the pool's.
	Limit   int      `json:"limit,omitempty"`
	Request []string `json:"request,omitempty"`
	Release []string `json:"release,omitempty"`
}
