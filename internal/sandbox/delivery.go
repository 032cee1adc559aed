package sandbox

import "slices"

// Undelivered reports whether the command is still on its way to the instance.
func (cmd Command) Undelivered() bool { return cmd.Status == "Pending" || cmd.Status == "Delayed" }

// WithholdCommands keeps the commands that are sent to an instance from reaching it. They show a status: Pending or Delayed.
func (c *Cloud) WithholdCommands(instanceID, status string) {
	defer c.lock()()
	c.ssm.withheld[instanceID] = status
}

// DeliverCommands ends that, and runs those that were not cancelled.
func (c *Cloud) DeliverCommands(instanceID string) {
	defer c.lock()()
	delete(c.ssm.withheld, instanceID)
	for _, id := range c.ssm.byInstance[instanceID] {
		command, _ := c.ssm.commands.get(c.now, id+instanceID)
		if command.Undelivered() {
			c.deliver(command)
		}
	}
}

// deliver starts a command, unless its instance's are withheld.
func (c *Cloud) deliver(command Command) {
	command.Status = c.ssm.withheld[command.InstanceID]
	if !command.Undelivered() {
		command.Status, command.delivered = "InProgress", c.now
		c.ssm.running.add(c.now, command.key())
	}
	c.putCommand(command)
}

type cancelCommandInput struct {
	CommandID   string   `json:"CommandId"`
	InstanceIDs []string `json:"InstanceIds"`
}

// cancelCommand stops only what is undelivered. AWS does not promise to stop a script that runs.
func (c *Cloud) cancelCommand(_ request, in cancelCommandInput) (any, error) {
	sent, found := c.ssm.dispatches.get(c.now, in.CommandID)
	if !found {
		return nil, refuse("InvalidCommandId", "")
	}
	for _, id := range sent.instanceIDs {
		command, _ := c.ssm.commands.get(c.now, sent.ID+id)
		named := len(in.InstanceIDs) == 0 || slices.Contains(in.InstanceIDs, id)
		if named && command.Undelivered() {
			command.Status = "Cancelled"
			c.putCommand(command)
		}
	}
	return struct{}{}, nil
}
