package activities

import (
	"context"
	"errors"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// WatchSets gives each annotated StatefulSet of the watched namespaces a standing ScaleDown, if it has no operation.
func (o Outside) WatchSets(ctx context.Context) (err error) {
	for _, namespace := range o.settings.Kubernetes.WatchNamespaces {
		sets, listErr := o.cluster.AnnotatedSets(ctx, namespace)
		err = errors.Join(err, listErr)
		for set, revision := range sets {
			spec := &config.ScaleDown{Namespace: set.Namespace, StatefulSet: set.Name, Watch: true, FromAnnotations: true}
			err = errors.Join(err, o.keepStanding(ctx, spec, model.Digest(revision)))
		}
	}
	return err
}

// WatchServices does the same for each tagged service of the worker's ECS clusters, in its own region.
func (o Outside) WatchServices(ctx context.Context) (err error) {
	for _, cluster := range o.settings.ECS.Clusters {
		services, listErr := o.account.Region(o.home).Cluster(cluster).Services(ctx)
		err = errors.Join(err, listErr)
		for _, service := range services {
			if service.Allow != nil {
				err = errors.Join(err, o.keepStanding(ctx, &config.Deploy{Region: o.home, Cluster: cluster, Service: service.Name, Watch: true}, service.Primary().ID))
			}
		}
	}
	return err
}

// keepStanding starts an operation, unless one is open, or was aborted with its resource at this revision.
func (o Outside) keepStanding(ctx context.Context, spec config.Spec, revision string) error {
	run := &remote.Run{ID: spec.ID()}
	info, err := o.temporal.Describe(ctx, run)
	if remote.IgnoreNotFound(err) != nil || remote.IsOpen(info) {
		return err
	}
	if err == nil && remote.Summary(info).Reason == model.AbortRequested {
		abortedAt, err := remote.Query[string](ctx, o.temporal, *run, model.QueryRevision)
		if err != nil || abortedAt == revision {
			return err
		}
	}
	return o.temporal.StartUnlessOpen(ctx, spec)
}

// sweepLocks releases the lock pods that a lost workflow has left, and anybody's that holds up a scale-up.
func (o Outside) sweepLocks(ctx context.Context) (err error) {
	for ref, owner := range o.cluster.Locks() {
		if o.settings.Limits.Namespace(ref.Namespace) != nil {
			continue
		}
		release, lockErr := o.cluster.HoldsUpScaleUp(ctx, ref)
		if !release && owner == o.settings.Owner {
			info, describeErr := o.temporal.Describe(ctx, &remote.Run{ID: ref.OperationID()})
			describeErr = remote.IgnoreNotFound(describeErr)
			release, lockErr = describeErr == nil && !remote.IsOpen(info), errors.Join(lockErr, describeErr)
		}
		if release {
			lockErr = errors.Join(lockErr, o.cluster.Release(ctx, ref))
		}
		err = errors.Join(err, lockErr)
	}
	return err
}
