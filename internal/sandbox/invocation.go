package sandbox

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// invocation returns a command's run on an instance, if SSM shows one.
func (c *Cloud) invocation(at time.Time, commandID, instanceID string) (Command, bool) {
	command, found := c.ssm.commands.get(at, commandID+instanceID)
	return command, found && !command.NoInvocation && !c.ssm.forgotten[commandID]
}

// step returns a command as one of its steps shows it.
func (cmd Command) step(name string) Command {
	decisive := cmd.Step
	if !slices.Contains(cmd.steps, decisive) {
		decisive = cmd.steps[len(cmd.steps)-1]
	}
	if name != decisive && cmd.Status != "InProgress" && !cmd.delivered.IsZero() {
		cmd.Status, cmd.Result = "Success", Result{}
	}
	return cmd
}

func (cmd Command) statusDetails() string {
	return cmp.Or(cmd.Details, strings.Replace(cmd.Status, "TimedOut", "ExecutionTimedOut", 1))
}

// head returns at most the first n characters of a text.
func head(text string, n int) string {
	for i := range text {
		if n--; n < 0 {
			return text[:i]
		}
	}
	return text
}

type invocationJSON struct {
	commandJSON
	InstanceID    string `json:"InstanceId"`
	StatusDetails string
}

func (cmd Command) invocationJSON() invocationJSON {
	return invocationJSON{cmd.json(), cmd.InstanceID, cmd.statusDetails()}
}

type getInvocationInput struct {
	CommandID  string `json:"CommandId"`
	InstanceID string `json:"InstanceId"`
	PluginName string
}

func (c *Cloud) getInvocation(_ request, in getInvocationInput) (any, error) {
	const maxStdout, maxStderr = 24_000, 8_000
	command, found := c.invocation(c.readTime(), in.CommandID, in.InstanceID)
	if !found {
		return nil, refuse("InvocationDoesNotExist", "")
	}
	if in.PluginName == "" && len(command.steps) == 1 {
		in.PluginName = command.steps[0]
	}
	if !slices.Contains(command.steps, in.PluginName) {
		return nil, refuse("InvalidPluginName", "")
	}
	step := command.step(in.PluginName)
	return struct {
		invocationJSON
		ResponseCode                                            int
		PluginName, StandardOutputContent, StandardErrorContent string
	}{step.invocationJSON(), step.ExitCode, in.PluginName, head(step.Stdout, maxStdout), head(step.Stderr, maxStderr)}, nil
}

type pluginJSON struct {
	Name, Status, StatusDetails, Output string
	ResponseCode                        int
}

func (cmd Command) pluginsJSON() (plugins []pluginJSON) {
	const maxOutput = 2_500
	for _, name := range cmd.steps {
		step := cmd.step(name)
		output := step.Stdout
		if step.Stderr != "" {
			output += "\n----------ERROR-------\n" + step.Stderr
		}
		plugins = append(plugins, pluginJSON{name, step.Status, step.statusDetails(), head(output, maxOutput), step.ExitCode})
	}
	return plugins
}

type listInvocationsInput struct {
	listCommandsInput
	Details bool
}

func (c *Cloud) listInvocations(_ request, in listInvocationsInput) (any, error) {
	if len(in.Filters) > 0 {
		return nil, refuse("InvalidFilterKey", "The sandbox does not simulate filters on invocations")
	}
	at := c.readTime()
	var commands []Command
	for _, d := range c.listed(at, in.listCommandsInput) {
		for _, id := range d.instanceIDs {
			if command, found := c.invocation(at, d.ID, id); found && cmp.Or(in.InstanceID, id) == id {
				commands = append(commands, command)
			}
		}
	}
	type item struct {
		invocationJSON
		CommandPlugins []pluginJSON
	}
	items, more := pageFrom(c, in.NextToken, in.pageSize(), commands, func(command Command) item {
		if !in.Details {
			return item{command.invocationJSON(), nil}
		}
		return item{command.invocationJSON(), command.pluginsJSON()}
	})
	return struct {
		CommandInvocations []item
		paging
	}{items, more}, nil
}
