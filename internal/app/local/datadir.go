package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// claimDataDir locks a data folder for this process. With no name it makes one
// that release removes.
func claimDataDir(dir string, sandboxed bool) (path string, release func(), err error) {
	if dir == "" {
		dir, err = os.MkdirTemp("", "interlock-")
		return dir, func() { _ = os.RemoveAll(dir) }, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return "", nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	if !locked {
		return "", nil, fmt.Errorf("%s is in use by another interlock dev", dir)
	}
	release = func() { _ = lock.Unlock() } // The lock ends with the process in any case.
	if err := keepApart(dir, sandboxed); err != nil {
		release()
		return "", nil, err
	}
	return dir, release, nil
}

// keepApart refuses to use one database for both clouds. Fleets tried out in
// the sandbox would be launched for real, and real ones given up as vanished.
func keepApart(dir string, sandboxed bool) error {
	marker := filepath.Join(dir, "sandbox")
	marked, err := exists(marker)
	if err != nil {
		return err
	}
	used, err := exists(filepath.Join(dir, "temporal.db"))
	switch {
	case err != nil:
		return err
	case marked && !sandboxed:
		return fmt.Errorf("%s belongs to the sandbox; add --sandbox, or use another --data-dir", dir)
	case sandboxed && used && !marked:
		return fmt.Errorf("%s holds operations on a real account; drop --sandbox, or use another --data-dir", dir)
	case sandboxed:
		return os.WriteFile(marker, nil, 0o600)
	}
	return nil
}

func exists(path string) (bool, error) {
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
