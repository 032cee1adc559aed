package model

// The signal and the query of a budget workflow.
const (
	SignalBudgetChange = "change"
	QueryBudget        = "budget"
)

// BudgetID is the id of the workflow that grants a pool's drains.
func BudgetID(region, pool string) string { return "budget/" + region + "/" + pool }

// Budget is who may be disrupted in one pool, and who is next.
type Budget struct {
	Region  string   `json:"region"`
	Limit   int      `json:"limit"`
	Holders []string `json:"holders"`
	Queue   []string `json:"queue"`
}

// BudgetChange asks for places in a budget, or gives them up.
type BudgetChange struct {
	// Limit, if not 0, replaces the pool's.
	Limit   int      `json:"limit,omitempty"`
	Request []string `json:"request,omitempty"`
	Release []string `json:"release,omitempty"`
}

// InstanceSet names some instances of a region.
type InstanceSet struct {
	Region string   `json:"region"`
	IDs    []string `json:"ids"`
}
