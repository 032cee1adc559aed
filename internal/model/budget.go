package model

import (
	"slices"

	"github.com/interlock-ops/interlock/config"
)

// The signal and the query of a budget workflow.
const (
	SignalBudgetChange = "change"
	QueryBudget        = "budget"
)

// BudgetID is the id of the workflow that grants a pool's drains.
func BudgetID(region, pool string) string { return "budget/" + region + "/" + pool }

// The ids of pools that are not fleets start with these.
const (
	PoolOfGroup = "asg/"
	PoolOfECS   = "ecs/"
	PoolOfNodes = "kubernetes"
)

// Pool is the instances that share a drain policy and a budget.
type Pool struct {
	Policy config.DrainPolicy `json:"policy"`
	// Size is set by a fleet that is shedding instances, so that its budget does not shrink with it.
	Size int `json:"size,omitempty"`
}

// PoolDrains is a shard's part in one pool's budget.
type PoolDrains struct {
	Granted []string `json:"granted,omitempty"`
	// Asked includes the granted.
	Asked []string `json:"asked,omitempty"`
}

// Budget is who may be disrupted in one pool, and who is next.
type Budget struct {
	Region  string   `json:"region"`
	Pool    string   `json:"pool"`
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
	// Force takes places without asking, beyond the limit if need be.
	Force   []string `json:"force,omitempty"`
	Release []string `json:"release,omitempty"`
}
