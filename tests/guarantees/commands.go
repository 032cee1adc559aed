package guarantees

import (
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

func drains(command *sandbox.Command) bool {
	return command != nil && !migrates(command) && !probes(command) && !kills(command) && !restarts(command)
}

// succeeded asks for the instance's own word, since a command can be a Success that never reached it.
func succeeded(command sandbox.Command) bool {
	return command.Status == "Success" && !command.NoInvocation
}
