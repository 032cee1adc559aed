package deploy

import (
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

func edit(r rig.ServiceRig, edit func(*sandbox.Service)) {
	r.Cloud.EditService(rig.ServiceCluster, rig.ServiceName, edit)
}

// followAdvice runs the command that a halt suggests for allowing a step, and waits for the deploy to succeed.
func followAdvice(r rig.ServiceRig, status core.Status) {
	r.Helper()
	commands := rig.Captured("`interlock (retry [^`]* --allow [^`]*)`", status.Next)
	require.Len(r, commands, 1, status.Next)
	r.Interlock(0, strings.Fields(commands[0])...)
	r.Control(0, "wait")
}

// steps returns the hosts that were sent each kind of command, such as "kill i-0a1b".
func rungs(r rig.ServiceRig) (sent []string) {
	for _, command := range r.Cloud.Commands() {
		sent = append(sent, strings.Fields(command.Comment)[1]+" "+command.InstanceID)
	}
	return sent
}
