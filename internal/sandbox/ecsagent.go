package sandbox

import "strings"

// Agent is the condition of a host's ECS agent. A restart cures any but AgentDead.
type Agent string

const (
	// AgentWell starts and stops tasks as it is told to.
	AgentWell Agent = ""
	// AgentHung is connected and starts tasks, but stops none, and reports nothing of killed containers.
	AgentHung Agent = "hung"
	// AgentMissesSignals is connected and sends no stop signal, but reports a task stopped once its containers are killed.
	AgentMissesSignals Agent = "misses signals"
	// AgentDisconnected starts and stops nothing.
	AgentDisconnected Agent = "disconnected"
	// AgentDead is disconnected for good.
	AgentDead Agent = "dead"
)

func (a Agent) connected() bool { return a != AgentDisconnected && a != AgentDead }

func (a Agent) reportsKills() bool { return a == AgentWell || a == AgentMissesSignals }

// SetECSAgent sets the condition of a host's agent.
func (c *Cloud) SetECSAgent(instanceID string, agent Agent) {
	defer c.lock()()
	c.setECSAgent(must(c.ecs.hosts.get(c.now, instanceID)), agent)
}

func (c *Cloud) setECSAgent(host Host, agent Agent) {
	host.Agent = agent
	c.putHost(host)
	// What the agent held back may now go on.
	for _, task := range c.tasksOf(c.now, host.InstanceID, Task.alive) {
		c.scheduleTask(task)
	}
}

// agentOf is AgentWell for a task with no host.
func (c *Cloud) agentOf(task Task) Agent {
	host, _ := c.ecs.hosts.get(c.now, task.InstanceID)
	return host.Agent
}

// actOnHost gives a successful command the effect on ECS that its comment claims, since no Docker is there to run it.
func (c *Cloud) actOnHost(command Command) {
	switch host, isHost := c.ecs.hosts.get(c.now, command.InstanceID); {
	case !isHost:
	case strings.HasPrefix(command.Comment, "interlock kill "):
		for _, task := range c.tasksOf(c.now, host.InstanceID, Task.alive) {
			if strings.Contains(command.Script, task.ARN) {
				task.Killed = true
				c.putTask(task)
			}
		}
	case strings.HasPrefix(command.Comment, "interlock restart ") && host.Agent != AgentDead:
		c.setECSAgent(host, AgentWell)
	}
}
