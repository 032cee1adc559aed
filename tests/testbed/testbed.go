// Package testbed finds and runs the outside programs that some tests need.
package testbed

import (
	"context"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Skipped is set once a test has been skipped for want of something.
var Skipped atomic.Bool

// Program returns a program's path. If it is missing the test is skipped, which in CI is a failure.
// With -short, as in `make quick`, no test runs another program.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	if testing.Short() {
		tb.Skipf("it needs %s", name)
	}
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") != "" {
		tb.Fatalf("%s is not installed, and CI skips nothing", name)
	}
	if err != nil {
		Skipped.Store(true)
		tb.Skipf("%s is not installed; `make test` installs it, or says how", name)
	}
	return path
}

// Env is an environment with none of the user's AWS, Temporal or Interlock
// settings, dummy keys, and a dead end for an endpoint. Later entries win.
func Env(tb testing.TB, more ...string) []string {
	tb.Helper()
	return append([]string{
		"PATH=" + os.Getenv("PATH"), "GOGC=" + os.Getenv("GOGC"), "HOME=" + tb.TempDir(), "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_ENDPOINT_URL=http://127.0.0.1:1",
		// The SDK's credential providers ignore that endpoint. Go sends no loopback request to a proxy.
		"HTTPS_PROXY=http://127.0.0.1:1",
	}, more...)
}

// QuietPowerShell is the environment in which pwsh calls nobody.
var QuietPowerShell = []string{"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off", "DOTNET_CLI_TELEMETRY_OPTOUT=1"}

// Each process takes its ports from a block of its own, since several suites run at once.
const lowestPort, portsPerBlock, portBlocks = 12_000, 1000, 20

// portBlock holds a block's first port open for as long as the process lives, which keeps others out of that block.
var portBlock = sync.OnceValues(func() (listener net.Listener, err error) {
	for i := range portBlocks {
		first := lowestPort + (os.Getpid()+i)%portBlocks*portsPerBlock
		listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:"+strconv.Itoa(first))
		if err == nil {
			break
		}
	}
	return listener, err
})

// portsTried keeps a process from giving one port twice.
var portsTried atomic.Int64

// FreePort returns a loopback port that nothing listens on. It is below those that the
// kernel hands out, so that no connection takes it while its server is being restarted.
func FreePort(tb testing.TB) string {
	tb.Helper()
	block, err := portBlock()
	require.NoError(tb, err)
	first := block.Addr().(*net.TCPAddr).Port
	for range portsPerBlock {
		port := strconv.Itoa(first + int(portsTried.Add(1))%portsPerBlock)
		var listener net.Listener
		if listener, err = new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:"+port); err == nil {
			require.NoError(tb, listener.Close())
			return port
		}
	}
	require.NoError(tb, err)
	return ""
}

// Process is a server that ends with the test.
type Process struct {
	command *exec.Cmd
	done    chan struct{}
	output  output
}

// output can be read while a process writes it.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

// Output returns what the process has written so far, to either stream.
func (p *Process) Output() string {
	p.output.mu.Lock()
	defer p.output.mu.Unlock()
	return p.output.text.String()
}

// Start runs a server, and waits until it listens on a loopback port, if one is given.
func Start(tb testing.TB, env []string, port, program string, args ...string) *Process {
	tb.Helper()
	command := exec.CommandContext(tb.Context(), program, args...)
	command.Env, command.Dir = env, tb.TempDir()
	return start(tb, command, port)
}

func start(tb testing.TB, command *exec.Cmd, port string) *Process {
	tb.Helper()
	p, program := &Process{command: command, done: make(chan struct{})}, command.Args[0]
	p.command.Stdout, p.command.Stderr = &p.output, &p.output
	require.NoError(tb, p.command.Start())
	go func() {
		defer close(p.done)
		_ = p.command.Wait() // Being killed is how it ends.
	}()
	tb.Cleanup(func() {
		p.Kill()
		output := p.Output()
		AssertNoRace(tb, output)
		if tb.Failed() {
			tb.Logf("%s wrote, in the end:\n%s", program, output[max(len(output)-2000, 0):])
		}
	})
	require.Eventually(tb, func() bool {
		if port == "" {
			return true
		}
		connection, err := new(net.Dialer).DialContext(tb.Context(), "tcp", "127.0.0.1:"+port)
		return err == nil && connection.Close() == nil
	}, 2*time.Minute, 50*time.Millisecond, "%s does not listen", program)
	return p
}

// AssertNoRace looks for the race detector's report, which the exit code of a process that failed or was killed does not show.
func AssertNoRace(tb testing.TB, output string) {
	tb.Helper()
	if _, report, found := strings.Cut(output, "WARNING: DATA RACE"); found {
		tb.Errorf("a process had a data race:%s", report[:min(len(report), 10_000)])
	}
}

// PID is the process's id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Kill is kill -9.
func (p *Process) Kill() {
	_ = p.command.Process.Kill() // It fails only if the process has ended.
	<-p.done
}

// Stop is what a kubelet does first. It returns the exit code.
func (p *Process) Stop(tb testing.TB) int {
	tb.Helper()
	require.NoError(tb, p.command.Process.Signal(syscall.SIGTERM))
	select {
	case <-p.done:
	case <-time.After(2 * time.Minute):
		require.Fail(tb, "it does not stop")
	}
	return p.command.ProcessState.ExitCode()
}

// Moto runs moto, and returns its URL.
func Moto(tb testing.TB) string {
	tb.Helper()
	port := FreePort(tb)
	Start(tb, Env(tb), port, Program(tb, "moto_server"), "--host", "127.0.0.1", "--port", port)
	return "http://127.0.0.1:" + port
}
