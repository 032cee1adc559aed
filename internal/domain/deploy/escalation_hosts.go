package deploy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// DesiredDrain is a host that should be drained. With tasks to strand, it should be replaced as well.
type DesiredDrain struct {
	HostRef
	Tasks []string
}

// withHost adds a host to the wishes unless it is there, and these tasks to it.
func withHost(wanted []DesiredDrain, host HostRef, tasks ...string) []DesiredDrain {
	i := slices.IndexFunc(wanted, func(w DesiredDrain) bool { return w.HostRef == host })
	if i < 0 {
		return append(wanted, DesiredDrain{HostRef: host, Tasks: tasks})
	}
	wanted[i].Tasks = append(wanted[i].Tasks, tasks...)
	return wanted
}

// LostHosts returns the hosts whose agents have been disconnected for too long, if the fault may be their own.
// Those that AWS manages are left to AWS.
func LostHosts(state ServiceState) (lost []HostRef) {
	for _, host := range state.Silent {
		if host.Lost && !host.Managed && !state.Blind {
			lost = append(lost, host.HostRef)
		}
	}
	return lost
}

// Drain adds hosts to those that should be drained, so that ECS replaces their tasks.
func (e *Escalation) Drain(hosts []HostRef) {
	for _, host := range hosts {
		e.Hosts = withHost(e.Hosts, host)
	}
}

// Spare is for lost hosts that may not be drained. It asks for that once ECS and the steps have nothing left to do.
func (e *Escalation) Spare(operationID string, state ServiceState, hosts []HostRef) {
	busy := state.Primary().State == "IN_PROGRESS" || len(state.Stuck) > 0
	if len(hosts) == 0 || busy || state.Progress.Reason != core.AgentDisconnected {
		return
	}
	var ids []string
	for _, host := range hosts {
		ids = append(ids, host.InstanceID)
	}
	remedy := fmt.Sprintf("Restart the ECS agent there. Or, to drain the hosts of every service's tasks and then replace them: `%s`.",
		allowCommand(operationID, config.StepReplaceInstance))
	e.Verdict = core.Blockedf(core.AgentDisconnected, "the ECS agent of %s stays disconnected; %s", core.Some(ids), state.Progress.Message).
		WithRemedy(remedy)
}

// ScriptResultOf judges the run of a step's script, which is nil if SSM does not show it yet.
func ScriptResultOf(invocation *observed.Invocation) ScriptResult {
	switch {
	case invocation == nil, invocation.Undelivered():
		return ScriptResult{State: ScriptUndelivered}
	// A reply with no status counts too, since the script may be running.
	case !invocation.Ended():
		return ScriptResult{State: ScriptRunning}
	case invocation.Succeeded():
		return ScriptResult{State: ScriptSucceeded}
	}
	failure := fmt.Sprintf("SSM command %s ended as %s, with exit code %d", invocation.CommandID, invocation.Status, invocation.ExitCode)
	said := strings.TrimSpace(invocation.Stderr)
	if said != "" {
		failure += ": " + core.Clip(core.OneLine(said), 200)
	}
	return ScriptResult{State: ScriptFailed, Failure: failure}
}
