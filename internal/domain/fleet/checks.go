package fleet

import (
	"fmt"

	"github.com/interlock-ops/interlock/internal/core"
)

// ChecksDue reports whether a replacement is due or under way, and names the present part of it.
// A Job runs once before the replacement begins, again for each size at which the new fleet is ready,
// and again whenever an old instance has gone, since its loss may be what causes trouble.
func (v View) ChecksDue(hash string, gate core.Verdict) (occasion string, due bool) {
	if v.Input.Record.Destroying || len(v.Predecessors()) == 0 {
		return "", false
	}
	ready := 0
	if v.hasSuccessor() {
		ready = v.Wanted.Verified.Total()
		if gate.State == core.Met {
			ready = v.Wanted.Seen.Desired.Needed.Total()
		}
	}
	occasion = "before " + hash
	if ready > 0 {
		occasion = fmt.Sprint(v.Wanted.Token, " at ", ready)
	}
	if left := v.leftToRetire(); left > 0 {
		occasion += fmt.Sprint(", with ", left, " left")
	}
	// A result from before a maintenance window says nothing about the time in it.
	if !v.NextWindow.IsZero() {
		occasion += ", outside a window"
	}
	return occasion, true
}

// leftToRetire counts the running instances of the old fleets that have been cancelled.
func (v View) leftToRetire() (left int) {
	for _, member := range v.Members {
		for _, instance := range member.Instances {
			if member.Seen.Condition == Retiring && instance.Up() {
				left++
			}
		}
	}
	return left
}

// heldByChecks reports whether a replacement may take no further instance away.
func (v View) heldByChecks() bool { return v.Checks != nil && v.Checks.State != core.Met }
