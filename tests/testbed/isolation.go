package testbed

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Isolated runs this program again, as the first process of namespaces that have no route out.
// Whatever it starts or changes there ends with it. It needs root.
func Isolated() error {
	const prepare = `mount -t tmpfs tmpfs /run && ip link set lo up && echo 1 >/proc/sys/net/ipv4/ip_forward && exec "$@"`
	command := exec.CommandContext(context.Background(), "unshare",
		append([]string{"--pid", "--fork", "--kill-child", "--mount-proc", "--net", "--ipc", "sh", "-c", prepare, "sh"}, os.Args...)...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	return command.Run()
}

// inCgroup has a command start in a new cgroup below this process's own, which is removed when the test ends.
func inCgroup(tb testing.TB, command *exec.Cmd) {
	tb.Helper()
	mounts, err := exec.CommandContext(tb.Context(), "findmnt", "--types=cgroup2", "--first-only", "--noheadings", "--output=TARGET").Output()
	require.NoError(tb, err)
	memberships, err := os.ReadFile("/proc/self/cgroup")
	require.NoError(tb, err)
	_, own, _ := strings.Cut(string(memberships), "0::")
	cgroup, err := os.MkdirTemp(filepath.Join(strings.TrimSpace(string(mounts)), strings.TrimSpace(own)), "interlock-") //nolint:usetesting // It is a cgroup.
	require.NoError(tb, err)
	tb.Cleanup(func() {
		await(tb, "the cgroup to empty", func() error {
			return exec.CommandContext(context.WithoutCancel(tb.Context()), "find", cgroup, "-depth", "-type", "d", "-delete").Run()
		})
	})
	command.Path, command.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", `echo 0 >"$0/cgroup.procs" && exec "$@"`, cgroup}, command.Args)
}
