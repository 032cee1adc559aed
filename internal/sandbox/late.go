package sandbox

import (
	"slices"
	"time"
)

// straggler is a write whose caller has given up on it, and that is still on its way.
type straggler struct {
	call      request
	sent, due time.Time
}

// land lets the stragglers that are picked take effect. Nobody hears how they fare.
func (c *Cloud) land(picked func(straggler) bool) {
	c.stragglers = slices.DeleteFunc(c.stragglers, func(s straggler) bool {
		if !picked(s) {
			return false
		}
		c.actor, c.caller, c.sent = s.call.action, s.call.caller, s.sent
		_, _ = handlers[s.call.action](c, s.call)
		return true
	})
	c.actor, c.caller, c.sent = "", "", time.Time{}
}

// Stragglers is how many late writes have yet to take effect.
func (c *Cloud) Stragglers() int {
	defer c.lock()()
	return len(c.stragglers)
}
