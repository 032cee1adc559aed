package scaledown

import (
	"context"
	"errors"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// watchSets gives each annotated StatefulSet of the watched namespaces a long-running ScaleDown, if it has no operation.
func (a *Activities) watchSets(ctx context.Context) (err error) {
	for _, namespace := range a.Settings.Kubernetes.WatchNamespaces {
		sets, listErr := a.Cluster.AnnotatedSets(ctx, namespace)
		err = errors.Join(err, listErr)
		for _, set := range sets {
			spec := &config.ScaleDown{Namespace: set.Namespace, StatefulSet: set.Name, Watch: true, FromAnnotations: true}
			record := func(revision string) error { return a.Cluster.RecordAbort(ctx, set.SetName, revision) }
			err = errors.Join(err, clients.KeepRunning(ctx, a.Temporal, clients.Watched{Spec: spec, Revision: core.Digest(set.Revision), AbortedAt: set.AbortedAt, RecordAbort: record}))
		}
	}
	return err
}

// sweepLocks releases the lock pods that a lost workflow has left, and anybody's that holds up a scale-up.
func (a *Activities) sweepLocks(ctx context.Context) (err error) {
	for ref, owner := range a.Cluster.Locks() {
		if a.Settings.Limits.Namespace(ref.Namespace) != nil {
			continue
		}
		release, lockErr := a.Cluster.HoldsUpScaleUp(ctx, ref)
		if !release && owner == a.Settings.Owner {
			info, describeErr := a.Temporal.Describe(ctx, &remote.Run{ID: ref.OperationID()})
			describeErr = remote.IgnoreNotFound(describeErr)
			release, lockErr = describeErr == nil && !remote.IsOpen(info), errors.Join(lockErr, describeErr)
		}
		if release {
			lockErr = errors.Join(lockErr, a.Cluster.Release(ctx, ref))
		}
		err = errors.Join(err, lockErr)
	}
	return err
}
