package sandbox

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Command is an SSM command's run on one instance.
type Command struct {
	ID, InstanceID, Document, DocumentVersion, Comment, Script string
	Parameters                                                 map[string][]string
	// Status is Pending or Delayed until it is delivered, and Cancelled if it never is.
	// Then it is InProgress, Success, Failed, TimedOut, or what EndsAs says.
	Status string
	Result

	steps []string
	// delivered is zero until the agent has it.
	sent, delivered time.Time
	// timeout is 0 if there is none.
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
	// withheld holds the status in which the commands for each instance wait, if they do.
	withheld map[string]string
	// forgotten holds the ids of the commands that SSM no longer shows.
	forgotten map[string]bool
	// rebooted holds each instance and script that has had its reboot.
	rebooted map[string]bool
	// documents holds the versions of each, and pings what SetAgent has said of each instance.
	documents map[string][]documentVersion
	pings     store[string]
}

// Result is how a script ends.
type Result struct {
	ExitCode       int
	Stdout, Stderr string
	// Hold keeps it running for now.
	Hold bool
	// Overruns has a hold outlast the command's timeout, as under an agent that has hung.
	Overruns bool
	// Step is the one that ends so, by default the document's last. The others succeed.
	Step string
	// EndsAs and Details replace the status and its details, which otherwise follow from the exit code.
	EndsAs, Details string
	// NoInvocation makes the command a Success, of which the instance shows no trace.
	NoInvocation bool
}

func (r Result) timedOut() Result {
	r.EndsAs, r.ExitCode = "TimedOut", 137
	return r
}

// OnCommand decides how scripts end; without it they succeed. It is asked again
// for as long as it holds one, and must not call the cloud.
func (c *Cloud) OnCommand(run func(Command) Result) {
	defer c.lock()()
	c.ssm.onCommand, c.ssm.askAgain = run, c.now
}

// ForgetCommands drops the commands sent so far from SSM's history, as AWS does
// after 30 days. Commands and the Record still have them.
func (c *Cloud) ForgetCommands() {
	defer c.lock()()
	for _, id := range c.ssm.dispatches.ids {
		c.ssm.forgotten[id] = true
	}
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
	for _, command := range c.ssm.commands.among(c.now, c.dueCommands(), every) {
		var result Result
		if c.ssm.onCommand != nil {
			result = c.ssm.onCommand(command)
		}
		switch {
		case result == Result{} && strings.HasPrefix(command.Comment, "interlock reboot "):
			c.finish(command, c.reboot(command))
		case result == Result{} && c.executes(command):
			c.execute(command, nil)
		case !result.Hold:
			c.finish(command, result)
		case result.Overruns || command.timeout == 0 || c.now.Sub(command.delivered) < command.timeout:
			c.ssm.held = append(c.ssm.held, command.key())
		default:
			c.finish(command, result.timedOut())
		}
	}
}

// reboot gives a command the effect that its comment claims, since no script can reboot a simulated instance.
func (c *Cloud) reboot(command Command) Result {
	instance := must(c.instances.get(c.now, command.InstanceID))
	if key := instance.ID + command.Script; !c.ssm.rebooted[key] && instance.State == "running" {
		c.ssm.rebooted[key] = true
		instance.Reboots, instance.Checked, instance.since = instance.Reboots+1, false, c.now
		c.putInstance(instance)
		c.failHealthCheck(instance)
	}
	return Result{Stdout: fmt.Sprintf("rebooted from boot-%d to boot-%d\n", instance.Reboots-1, instance.Reboots)}
}

func (c *Cloud) finish(command Command, result Result) {
	// The agent reads this exit code as a success.
	const exitWithSuccess = 168
	switch command.Result = result; {
	case result.NoInvocation:
		command.Status, command.ExitCode = "Success", -1
	case result.EndsAs != "" && result.EndsAs != "Success":
		// SSM gives -1 where it has heard of no exit code.
		command.Status, command.ExitCode = result.EndsAs, cmp.Or(result.ExitCode, -1)
	case result.EndsAs == "Success", result.ExitCode == 0, result.ExitCode == exitWithSuccess:
		command.Status = "Success"
	default:
		command.Status = "Failed"
	}
	c.putCommand(command)
	if command.Status == "Success" && !result.NoInvocation {
		c.actOnHost(command)
	}
}

type commandJSON struct {
	ID                               string `json:"CommandId"`
	Document                         string `json:"DocumentName"`
	DocumentVersion, Comment, Status string
}

func (cmd Command) json() commandJSON {
	return commandJSON{cmd.ID, cmd.Document, cmp.Or(cmd.DocumentVersion, "$DEFAULT"), cmd.Comment, cmd.Status}
}

type sendCommandInput struct {
	InstanceIDs                            []string `json:"InstanceIds"`
	DocumentName, DocumentVersion, Comment string
	Parameters                             map[string][]string
}

func (c *Cloud) sendCommand(_ request, in sendCommandInput) (any, error) {
	const maxComment, maxInstances = 100, 50
	document, _, err := c.document(in.DocumentName, in.DocumentVersion)
	switch {
	case len(in.Comment) > maxComment || len(in.InstanceIDs) == 0:
		return nil, refuse("ValidationException", "The comment is too long, or there is no instance.")
	case len(in.InstanceIDs) > maxInstances:
		return nil, tooLong("ValidationException", "instanceIds", maxInstances)
	case err != nil:
		return nil, err
	}
	for _, id := range in.InstanceIDs {
		instance, _ := c.instances.get(c.now, id)
		if c.ping(c.now, instance) == "" {
			return nil, refuse("InvalidInstanceId", "Instances [[%s]] not in a valid state", id)
		}
		if runsScript(in.DocumentName) && c.images[instance.Image].Windows != (in.DocumentName == powerShellDocument) {
			return nil, refuse("UnsupportedPlatformType", "%s cannot run on %s", in.DocumentName, id)
		}
	}
	command := Command{
		ID: c.uuid(), Document: in.DocumentName, DocumentVersion: in.DocumentVersion, Comment: in.Comment,
		Script: strings.Join(in.Parameters["commands"], "\n"), Parameters: in.Parameters, Status: "InProgress", Result: Result{ExitCode: -1},
		steps: document.steps, sent: c.now, timeout: executionTimeout(in.DocumentName, in.Parameters),
	}
	for _, command.InstanceID = range in.InstanceIDs {
		c.deliver(command)
		c.ssm.byInstance.add(command.InstanceID, command.ID)
	}
	sent := dispatch{command, in.InstanceIDs}
	c.ssm.dispatches.put(c.now, command.ID, sent)
	return struct{ Command dispatchJSON }{c.dispatchJSON(c.now, sent)}, nil
}
