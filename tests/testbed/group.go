package testbed

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// killedBy plus a signal's number is the exit code of a process that the signal ended.
const killedBy = 128

// program is a command line, with all that it needs to run. With no arguments, it idles.
type program struct {
	args, env []string
	dir       string
	output    *os.File
}

// run runs the program in a process group of its own, and returns its exit code. The end
// of term sends it SIGTERM, and that of kill ends the whole group, as its own exit does.
func (p program) run(term, kill context.Context) (exitCode int, err error) {
	if len(p.args) == 0 {
		select {
		case <-term.Done():
			return killedBy + int(syscall.SIGTERM), nil
		case <-kill.Done():
			return killedBy + int(syscall.SIGKILL), nil
		}
	}

	// The leader kills its group when its input closes, which it does even if the test binary dies.
	leader := exec.CommandContext(context.WithoutCancel(kill), "sh", "-c", `trap "" HUP INT TERM; read _; kill -KILL 0`)
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := leader.StdinPipe()
	if err != nil {
		return 0, err
	}
	if err := leader.Start(); err != nil {
		return 0, err
	}
	defer func() {
		_ = lifeline.Close()
		_ = leader.Wait() // Being killed is how it ends.
	}()

	command := exec.CommandContext(kill, p.args[0], p.args[1:]...)
	command.Env, command.Dir = p.env, p.dir
	if p.output != nil {
		command.Stdout, command.Stderr = p.output, p.output
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Process.Pid}
	// All at once, or a script could act on the death of its child.
	command.Cancel = func() error { return syscall.Kill(-leader.Process.Pid, syscall.SIGKILL) }
	if err := command.Start(); errors.Is(err, context.Canceled) {
		return killedBy + int(syscall.SIGKILL), nil
	} else if err != nil {
		return 0, err
	}
	defer context.AfterFunc(term, func() { _ = command.Process.Signal(syscall.SIGTERM) })()

	if err := command.Wait(); command.ProcessState == nil {
		return 0, err
	}
	if status := command.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return killedBy + int(status.Signal()), nil
	}
	return command.ProcessState.ExitCode(), nil
}
