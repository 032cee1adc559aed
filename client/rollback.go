package client

import (
	"context"
	"strings"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/remote"
)

// RollbackOptions narrow a rollback.
type RollbackOptions struct {
	// Version, if set, has the rollback of a release refused unless that is its latest version.
	Version string
}

// Rollback returns the services of a deploy or a release to what served before. It applies a spec
// that has only undo, so it supersedes an operation in progress, and needs none to be open.
func (c *Client) Rollback(ctx context.Context, id string, options RollbackOptions) (*Operation, error) {
	parts := strings.Split(id, "/")
	switch {
	case len(parts) == 3 && parts[0] == "release":
		return c.Apply(ctx, &config.Release{Region: parts[1], Name: parts[2], Undo: &config.ReleaseUndo{Version: options.Version}})
	case len(parts) != 4 || parts[0] != "deploy":
		return nil, remote.Errorf(ErrInvalid, "%.200q is neither release/REGION/NAME nor deploy/REGION/CLUSTER/SERVICE", id)
	case options.Version != "":
		return nil, remote.Errorf(ErrInvalid, "only a release has a version")
	}
	return c.Apply(ctx, &config.Deploy{Region: parts[1], Cluster: parts[2], Service: parts[3], Undo: &config.Undo{}})
}
