package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

// executor really runs the scripts that are sent.
type executor struct {
	dir string
	env []string
	// runs holds all that were ever started, and current the one whose result counts for each unfinished command.
	runs    []*run
	current map[string]*run
}

// run is one attempt at a command's script.
type run struct {
	command Command
	kill    context.CancelFunc
	// gone is closed when its processes have ended.
	gone chan struct{}
}

// ExecuteIn makes the scripts of AWS-RunShellScript and AWS-RunPowerShellScript really
// run on this machine, once they have had their CommandTime, unless OnCommand gives a
// Result other than the zero one. An instance's run in dir/INSTANCE-ID, which is also
// their HOME. Their environment is that, PATH, INTERLOCK_STATE_DIR=dir/INSTANCE-ID/state,
// the agent's AWS_SSM_INSTANCE_ID, and env, in which later entries win.
//
// It panics outside a test, so that no demonstration can run a user's commands.
func (c *Cloud) ExecuteIn(dir string, env ...string) {
	if !testing.Testing() {
		panic("sandbox: only a test may execute commands")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		panic(err)
	}
	defer c.lock()()
	c.executor.dir, c.executor.env = dir, slices.Clone(env)
}

// RestartAgent runs each script that is running on an instance again from the top, as the
// agent does after a restart. The earlier run is killed first, or else goes on unheeded.
func (c *Cloud) RestartAgent(instanceID string, kill bool) {
	defer c.lock()()
	for _, commandID := range c.ssm.byInstance[instanceID] {
		switch earlier := c.executor.current[commandID+instanceID]; {
		case earlier == nil:
		case kill:
			earlier.kill()
			c.execute(earlier.command, earlier)
		default:
			c.execute(earlier.command, nil)
		}
	}
}

func (c *Cloud) executes(command Command) bool {
	return c.executor.dir != "" && runsScript(command.Document)
}

// execute starts a command's script in the background, once the run to follow, if any, is gone.
func (c *Cloud) execute(command Command, follows *run) {
	select {
	case <-c.closed:
		return
	default:
	}
	text, missing := c.expand(command.Script)
	if missing != "" {
		delete(c.executor.current, command.key())
		c.finish(command, Result{ExitCode: -1, Stderr: "There is no parameter " + missing})
		return
	}
	home := filepath.Join(c.executor.dir, command.InstanceID)
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "INTERLOCK_STATE_DIR=" + filepath.Join(home, "state")}
	env = append(env, "AWS_SSM_INSTANCE_ID="+command.InstanceID)
	powerShell := command.Document == powerShellDocument
	if powerShell {
		// Or else pwsh would call Microsoft as it starts.
		env = append(env, "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off")
	}
	s := script{text: text, powerShell: powerShell, dir: home, env: append(env, c.executor.env...), timeout: command.timeout}

	ctx, kill := context.WithCancel(context.Background())
	r := &run{command, kill, make(chan struct{})}
	c.executor.runs, c.executor.current[command.key()] = append(c.executor.runs, r), r
	go func() {
		defer close(r.gone)
		if follows != nil {
			<-follows.gone
		}
		s.run(ctx, func(result Result) { c.report(r, result) })
	}()
}

func (c *Cloud) report(r *run, result Result) {
	defer c.lock()()
	if key := r.command.key(); c.executor.current[key] == r {
		delete(c.executor.current, key)
		c.finish(r.command, result)
	}
}

var parameterReference = regexp.MustCompile(`\{\{\s*ssm:([\w./-]+)\s*\}\}`)

// expand replaces each {{ssm:NAME}} by its value, and names a parameter that is missing, if any is.
func (c *Cloud) expand(text string) (expanded, missing string) {
	expanded = parameterReference.ReplaceAllStringFunc(text, func(reference string) string {
		name := parameterReference.FindStringSubmatch(reference)[1]
		parameter, found := c.parameter(name)
		if !found {
			missing = name
		}
		return parameter.Value
	})
	return expanded, missing
}

// killScripts returns when none is left. Their commands stay in progress.
func (c *Cloud) killScripts() {
	c.mu.Lock()
	runs := c.executor.runs
	clear(c.executor.current)
	c.mu.Unlock()
	for _, r := range runs {
		r.kill()
	}
	for _, r := range runs {
		<-r.gone
	}
}
