package sandbox

import (
	"slices"
	"time"
)

// Record is all that has happened in a cloud.
type Record struct {
	Calls   []Call
	Changes []Change
}

// Call is one request that the cloud received.
type Call struct {
	At     time.Time
	Action string
	// Error is the code that it was answered with, and Fault what was done to it.
	Error string
	Fault Mode
}

// Change is a resource's new state. Exactly one of the three is set.
type Change struct {
	At time.Time
	// By is the action of the call that made it, or empty if the world did.
	By       string
	Fleet    *Fleet
	Instance *Instance
	Command  *Command
}

// Record returns what has happened so far.
func (c *Cloud) Record() Record {
	defer c.lock()()
	return Record{Calls: slices.Clone(c.record.Calls), Changes: slices.Clone(c.record.Changes)}
}

// Count returns how many calls had one of these actions.
func (r Record) Count(actions ...string) (n int) {
	for _, call := range r.Calls {
		if slices.Contains(actions, call.Action) {
			n++
		}
	}
	return n
}

func (c *Cloud) putFleet(fleet Fleet) {
	c.fleets.put(c.now, fleet.ID, fleet)
	c.record.Changes = append(c.record.Changes, Change{At: c.now, By: c.actor, Fleet: &fleet})
}

func (c *Cloud) putInstance(instance Instance) {
	c.instances.put(c.now, instance.ID, instance)
	c.record.Changes = append(c.record.Changes, Change{At: c.now, By: c.actor, Instance: &instance})
}

func (c *Cloud) putCommand(command Command) {
	c.commands.put(c.now, command.ID+command.InstanceID, command)
	c.record.Changes = append(c.record.Changes, Change{At: c.now, By: c.actor, Command: &command})
}
