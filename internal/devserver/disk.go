package devserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
)

const (
	// headroom is what the disk has to take for it not to count as full.
	headroom      = 256 << 10
	probeInterval = 2 * time.Second
)

// disk is the one that holds the database. When it is full, Temporal only retries its writes until each
// caller gives up, which looks like a worker that does not answer.
type disk struct {
	database string

	mu     sync.Mutex
	probed time.Time
	full   error
}

// check returns an error if the disk is full. It finds out by writing, which also meets a user's quota.
func (d *disk) check() error {
	if d.database == "" {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.probed) < probeInterval {
		return d.full
	}
	err := probe(d.database + ".probe")
	d.probed, d.full = time.Now(), nil
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		d.full = fmt.Errorf("the disk that holds %s is full, so nothing can be stored until you free some space there", filepath.Dir(d.database))
	}
	return d.full
}

// probe takes the space back before it closes the file, so that nothing has to reach the disk.
func probe(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, headroom))
	return errors.Join(err, file.Truncate(0), file.Close())
}

// refuseWhileFull answers each call with the cause, in an error that clients do not retry. They can still connect.
func (d *disk) refuseWhileFull(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	err := d.check()
	if err != nil && info.FullMethod != workflowservice.WorkflowService_GetSystemInfo_FullMethodName {
		return nil, serviceerror.NewFailedPrecondition(err.Error())
	}
	return handle(ctx, request)
}
