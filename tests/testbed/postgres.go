package testbed

import (
	"context"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// PostgresName is both the superuser, who needs no password, and the database that every server has.
const PostgresName = "postgres"

// Postgres is a PostgreSQL server that can be killed and started again.
type Postgres struct {
	*Process
	// Port is on loopback.
	Port string

	bin, dir string
	// One of these is set if the tests run as root, whom PostgreSQL refuses.
	user    *syscall.Credential
	wrapper []string
}

// StartPostgres runs a server with an empty database.
func StartPostgres(tb testing.TB) *Postgres {
	tb.Helper()
	program, err := filepath.EvalSymlinks(Program(tb, "postgres"))
	require.NoError(tb, err)
	dir, err := os.MkdirTemp("", "interlock-postgres-") //nolint:usetesting // No other user can enter the test's own.
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, os.RemoveAll(dir)) })

	p := &Postgres{Port: FreePort(tb), bin: filepath.Dir(program), dir: dir}
	if os.Geteuid() == 0 {
		p.becomeNobody(tb)
	}
	output, err := p.program(tb, "initdb", "--pgdata=data", "--username="+PostgresName, "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync").CombinedOutput()
	require.NoError(tb, err, "%s", output)
	p.Start(tb)
	return p
}

func (p *Postgres) becomeNobody(tb testing.TB) {
	tb.Helper()
	nobody, err := user.Lookup("nobody")
	require.NoError(tb, err)
	uid, err := strconv.Atoi(nobody.Uid)
	require.NoError(tb, err)
	gid, err := strconv.Atoi(nobody.Gid)
	require.NoError(tb, err)
	p.user = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	if p.program(tb, "postgres", "--version").Run() == nil {
		require.NoError(tb, os.Chown(p.dir, uid, gid))
		return
	}
	// It is installed where only root can reach, and cannot be moved. In a user namespace, root's files are nobody's own.
	p.user, p.wrapper = nil, []string{Program(tb, "unshare"), "--map-user=" + nobody.Uid, "--map-group=" + nobody.Gid}
}

// Start returns once the server has recovered from its last end.
func (p *Postgres) Start(tb testing.TB) {
	tb.Helper()
	// What was written survives the death of a process without fsync, and only processes die here.
	p.Process = start(tb, p.program(tb, "postgres", "-D", "data", "-h", "127.0.0.1", "-p", p.Port, "-c", "unix_socket_directories=", "-c", "fsync=off"), p.Port)
	process := p.Process
	// After kill -9, its shared memory would stay until the machine restarts.
	tb.Cleanup(func() {
		_ = process.command.Process.Signal(syscall.SIGQUIT) // It fails only if the process has ended.
		<-process.done
	})
	require.Eventually(tb, func() bool {
		return p.program(tb, "pg_isready", "--host=127.0.0.1", "--port="+p.Port, "--username="+PostgresName).Run() == nil
	}, 2*time.Minute, 100*time.Millisecond, "PostgreSQL does not recover")
}

func (p *Postgres) program(tb testing.TB, name string, args ...string) *exec.Cmd {
	args = slices.Concat(p.wrapper, []string{filepath.Join(p.bin, name)}, args)
	command := exec.CommandContext(context.WithoutCancel(tb.Context()), args[0], args[1:]...)
	command.Env, command.Dir, command.SysProcAttr = []string{"LC_ALL=C", "TZ=GMT"}, p.dir, &syscall.SysProcAttr{Credential: p.user}
	return command
}
