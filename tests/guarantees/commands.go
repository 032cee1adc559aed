package guarantees

import (
	"fmt"
	"strings"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// isFor reads what a command is for from its comment.
func isFor(command *sandbox.Command, purpose string) bool {
	return command != nil && strings.HasPrefix(command.Comment, "interlock "+purpose+" ")
}

func migrates(command *sandbox.Command) bool { return isFor(command, "migration") }
func probes(command *sandbox.Command) bool   { return isFor(command, "probe") }
func kills(command *sandbox.Command) bool    { return isFor(command, "kill") }
func restarts(command *sandbox.Command) bool { return isFor(command, "restart") }
func reads(command *sandbox.Command) bool    { return isFor(command, "read") }

func patches(command *sandbox.Command) bool {
	return isFor(command, "patch") || isFor(command, "reboot")
}

func drains(command *sandbox.Command) bool {
	return command != nil && !patches(command) && !migrates(command) && !probes(command) && !kills(command) && !restarts(command) && !reads(command)
}

// succeeded asks for the instance's own word, since a command can be a Success that never reached it.
func succeeded(command sandbox.Command) bool {
	return command.Status == "Success" && !command.NoInvocation
}

func (w *world) applyCommand(change sandbox.Change) {
	command := *change.Command
	id := command.InstanceID
	w.commands[id] = command
	switch {
	case command.Undelivered():
		w.undelivered.put(id, command.ID, change.At)
	case change.By == "CancelCommand":
		delete(w.undelivered[id], command.ID)
	default:
		delete(w.undelivered[id], command.ID)
		w.ran[id] = true
	}
}

// deliveredInTime: no command that was sent before an abort ended starts after it, when its instance holds no place in a budget.
func deliveredInTime(w *world, change sandbox.Change, terms rules) string {
	id := change.Command.InstanceID
	sent, waited := w.undelivered[id][change.Command.ID]
	ended := terms.AbortEnded[id]
	if !waited || terms.forced[id] || terms.forgotten(id) || sent.After(ended) || change.At.Before(ended) {
		return ""
	}
	return fmt.Sprintf("the command %s reached %s after its drain had been aborted", change.Command.ID, id)
}
