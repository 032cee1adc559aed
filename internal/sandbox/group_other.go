//go:build !unix

package sandbox

import (
	"os"
	"syscall"
)

// Without process groups, a process stands alone.

func ownGroup() *syscall.SysProcAttr { return nil }

func killGroup(leader *os.Process) error { return leader.Kill() }

func groupLives(*os.Process) bool { return false }
