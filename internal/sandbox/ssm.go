package sandbox

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Command is an SSM command's run on one instance.
type Command struct {
	ID, InstanceID, Document, Comment, Script string
	// Status is InProgress, Success, Failed or TimedOut.
	Status string
	Result

	sent    time.Time
	timeout time.Duration
}

// Result is how a script ends.
type Result struct {
	ExitCode       int
	Stdout, Stderr string
	// Hold keeps it running for now.
	Hold bool
}

// OnCommand decides how scripts end; without it they succeed. It is asked again
// for as long as it holds one, and must not call the cloud.
func (c *Cloud) OnCommand(run func(Command) Result) {
	defer c.lock()()
	c.onCommand = run
}

func (c *Cloud) advanceCommands() {
	// The agent reads this exit code as a success.
	const exitWithSuccess = 168
	for _, command := range c.commands.list(c.now, func(cmd Command) bool {
		return cmd.Status == "InProgress" && c.now.Sub(cmd.sent) >= c.options.CommandTime
	}) {
		var result Result
		if c.onCommand != nil {
			result = c.onCommand(command)
		}
		switch command.Result = result; {
		case result.Hold && c.now.Sub(command.sent) < command.timeout:
			continue
		case result.Hold:
			command.Status, command.ExitCode = "TimedOut", 137
		case result.ExitCode == 0 || result.ExitCode == exitWithSuccess:
			command.Status = "Success"
		default:
			command.Status = "Failed"
		}
		c.putCommand(command)
	}
}

type commandJSON struct {
	ID       string `json:"CommandId"`
	Document string `json:"DocumentName"`
	Comment  string
	Status   string
}

func (cmd Command) json() commandJSON {
	return commandJSON{cmd.ID, cmd.Document, cmd.Comment, cmd.Status}
}

func (c *Cloud) sendCommand(call request) (any, error) {
	const maxComment = 100
	var in struct {
		InstanceIDs           []string `json:"InstanceIds"`
		DocumentName, Comment string
		Parameters            struct{ Commands, ExecutionTimeout []string }
	}
	if err := json.Unmarshal(call.json, &in); err != nil {
		return nil, err
	}
	if len(in.Comment) > maxComment || len(in.InstanceIDs) == 0 {
		return nil, refuse("ValidationException", "The comment is too long, or there is no instance.")
	}
	for _, id := range in.InstanceIDs {
		instance, _ := c.instances.get(c.now, id)
		image := c.images[instance.Image]
		if instance.State != "running" || image.NoAgent {
			return nil, refuse("InvalidInstanceId", "Instances [[%s]] not in a valid state", id)
		}
		if image.Windows != strings.Contains(in.DocumentName, "PowerShell") {
			return nil, refuse("UnsupportedPlatformType", "%s cannot run on %s", in.DocumentName, id)
		}
	}
	seconds, _ := strconv.Atoi(strings.Join(in.Parameters.ExecutionTimeout, "")) // None is the default.
	command := Command{
		ID: c.uuid(), Document: in.DocumentName, Comment: in.Comment, Script: strings.Join(in.Parameters.Commands, "\n"),
		Status: "InProgress", Result: Result{ExitCode: -1}, sent: c.now, timeout: cmp.Or(time.Duration(seconds)*time.Second, time.Hour),
	}
	for _, command.InstanceID = range in.InstanceIDs {
		c.putCommand(command)
	}
	return struct{ Command commandJSON }{command.json()}, nil
}

func (c *Cloud) listCommands(call request) (any, error) {
	var in struct {
		InstanceID string `json:"InstanceId"`
		NextToken  string
		MaxResults int
	}
	if err := json.Unmarshal(call.json, &in); err != nil {
		return nil, err
	}
	commands := c.commands.list(c.readTime(), func(cmd Command) bool { return in.InstanceID == "" || cmd.InstanceID == in.InstanceID })
	slices.Reverse(commands)
	items, more := pageFrom(c, in.NextToken, cmp.Or(in.MaxResults, 50), commands, Command.json)
	return struct {
		Commands []commandJSON
		paging
	}{items, more}, nil
}

func (c *Cloud) getInvocation(call request) (any, error) {
	var in struct {
		CommandID  string `json:"CommandId"`
		InstanceID string `json:"InstanceId"`
	}
	if err := json.Unmarshal(call.json, &in); err != nil {
		return nil, err
	}
	command, found := c.commands.get(c.readTime(), in.CommandID+in.InstanceID)
	if !found {
		return nil, refuse("InvocationDoesNotExist", "")
	}
	return struct {
		commandJSON
		ResponseCode                                               int
		StatusDetails, StandardOutputContent, StandardErrorContent string
	}{command.json(), command.ExitCode, strings.Replace(command.Status, "TimedOut", "ExecutionTimedOut", 1), command.Stdout, command.Stderr}, nil
}

type parameterJSON struct{ Name, Value string }

func (c *Cloud) getParameter(call request) (any, error) {
	var in parameterJSON
	if err := json.Unmarshal(call.json, &in); err != nil {
		return nil, err
	}
	value, found := c.parameters[in.Name]
	if !found {
		return nil, refuse("ParameterNotFound", "")
	}
	return struct{ Parameter parameterJSON }{parameterJSON{in.Name, value}}, nil
}

func (c *Cloud) putParameter(call request) (any, error) {
	var in struct {
		parameterJSON
		Overwrite bool
	}
	if err := json.Unmarshal(call.json, &in); err != nil {
		return nil, err
	}
	if _, taken := c.parameters[in.Name]; taken && !in.Overwrite {
		return nil, refuse("ParameterAlreadyExists", "The parameter already exists.")
	}
	c.parameters[in.Name] = in.Value
	return struct{}{}, nil
}
