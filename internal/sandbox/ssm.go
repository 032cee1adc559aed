package sandbox

import (
	"cmp"
	"encoding/json"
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

func (cmd Command) key() string { return cmd.ID + cmd.InstanceID }

// runCommand is the state of SSM Run Command.
type runCommand struct {
	commands store[Command]
	// dispatches holds each SendCommand, and byInstance those that named each instance.
	dispatches store[dispatch]
	byInstance index
	running    schedule
	onCommand  func(Command) Result
	// held are the scripts that onCommand is asked about again, at askAgain.
	held     []string
	askAgain time.Time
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
	c.ssm.onCommand, c.ssm.askAgain = run, c.now
}

// dueCommands returns those that have run their time. The more are held, the
// less often they are among them, so that holding thousands costs little.
func (c *Cloud) dueCommands() (keys []string) {
	const pausePerHeld = 50 * time.Microsecond
	if !c.now.Before(c.ssm.askAgain) {
		keys, c.ssm.held = c.ssm.held, nil
		c.ssm.askAgain = c.now.Add(time.Duration(len(keys)) * pausePerHeld)
	}
	return append(keys, c.ssm.running.due(c.now.Add(-c.options.CommandTime))...)
}

func (c *Cloud) advanceCommands() {
	// The agent reads this exit code as a success.
	const exitWithSuccess = 168
	for _, command := range c.ssm.commands.among(c.now, c.dueCommands(), every) {
		var result Result
		if c.ssm.onCommand != nil {
			result = c.ssm.onCommand(command)
		}
		switch command.Result = result; {
		case result.Hold && c.now.Sub(command.sent) < command.timeout:
			c.ssm.held = append(c.ssm.held, command.key())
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
	const maxComment, maxInstances = 100, 50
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
	if len(in.InstanceIDs) > maxInstances {
		return nil, tooLong("ValidationException", "instanceIds", maxInstances)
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
		c.ssm.byInstance.add(command.InstanceID, command.ID)
	}
	sent := dispatch{command, in.InstanceIDs}
	c.ssm.dispatches.put(c.now, command.ID, sent)
	return struct{ Command dispatchJSON }{c.dispatchJSON(c.now, sent)}, nil
}

func (c *Cloud) getInvocation(call request) (any, error) {
	var in struct {
		CommandID  string `json:"CommandId"`
		InstanceID string `json:"InstanceId"`
	}
	if err := json.Unmarshal(call.json, &in); err != nil {
		return nil, err
	}
	command, found := c.ssm.commands.get(c.readTime(), in.CommandID+in.InstanceID)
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
