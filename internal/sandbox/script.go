package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// script is a command's text, and all that it takes to run it on this machine.
type script struct {
	text       string
	powerShell bool
	dir        string
	env        []string
	timeout    time.Duration
}

// run reports how the script ends. It returns once what the script left in the
// background has ended too. The end of ctx kills them all.
func (s script) run(ctx context.Context, report func(Result)) {
	limited, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	process, result, err := s.wait(limited)
	switch {
	case errors.Is(limited.Err(), context.DeadlineExceeded):
		result = result.timedOut()
		if process != nil {
			_ = killGroup(process) // It fails only if they have all ended.
		}
	case err != nil:
		result = Result{ExitCode: -1, Stderr: "sandbox: " + err.Error()}
	}
	report(result)
	if process != nil && !awaitGroup(ctx, process) {
		_ = killGroup(process) // It fails only if they have just ended.
		// The killed take a moment to let go of their locks, and orphans may never be reaped.
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 250*time.Millisecond)
		defer cancel()
		awaitGroup(grace, process)
	}
}

// wait runs the script until it has ended and its output is closed. The process is nil if it never started.
func (s script) wait(ctx context.Context) (*os.Process, Result, error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, Result{}, err
	}
	scratch, err := os.MkdirTemp(s.dir, ".agent-")
	if err != nil {
		return nil, Result{}, err
	}
	cmd, err := s.command(ctx, scratch)
	if err != nil {
		return nil, Result{}, err
	}
	stdout, err := newOutput()
	if err != nil {
		return nil, Result{}, err
	}
	defer stdout.close()
	stderr, err := newOutput()
	if err != nil {
		return nil, Result{}, err
	}
	defer stderr.close()
	cmd.Stdout, cmd.Stderr = stdout.writer, stderr.writer

	if err := cmd.Run(); cmd.ProcessState == nil {
		return cmd.Process, Result{}, err
	}
	return cmd.Process, Result{ExitCode: exitCode(cmd.ProcessState), Stdout: stdout.text(ctx), Stderr: stderr.text(ctx)}, nil
}

// output is a pipe, as the agent uses for each stream of a script.
type output struct {
	reader, writer *os.File
	read           chan string
}

func newOutput() (output, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return output{}, err
	}
	o := output{reader, writer, make(chan string, 1)}
	go func() {
		text, _ := io.ReadAll(reader) // An error only cuts it short.
		o.read <- string(text)
	}()
	return o, nil
}

// text waits until every process has closed the pipe, those in the background too, or until ctx ends.
func (o output) text(ctx context.Context) string {
	_ = o.writer.Close()
	stop := context.AfterFunc(ctx, func() { _ = o.reader.Close() })
	defer stop()
	return <-o.read
}

func (o output) close() { _, _ = o.reader.Close(), o.writer.Close() }

// command writes the script to a folder, and returns what runs it in a process group of its own.
func (s script) command(ctx context.Context, scratch string) (*exec.Cmd, error) {
	file := filepath.Join(scratch, "_script.sh")
	cmd := exec.CommandContext(ctx, "/bin/sh", file)
	if s.powerShell {
		file = filepath.Join(scratch, "_script.ps1")
		// env looks on the script's PATH, where exec would look on ours.
		cmd = exec.CommandContext(ctx, "env", "pwsh", "-NoProfile", "-NonInteractive", "-File", file)
	}
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.dir, s.env, ownGroup()
	cmd.Cancel = func() error { return killGroup(cmd.Process) }
	return cmd, os.WriteFile(file, []byte(s.text+"\n"), 0o600)
}

// exitCode counts a death by signal as a shell does.
func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// awaitGroup reports whether the group that a process led ended before ctx did.
func awaitGroup(ctx context.Context, leader *os.Process) bool {
	for groupLives(leader) {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(tick):
		}
	}
	return true
}
