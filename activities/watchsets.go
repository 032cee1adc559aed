package activities

import (
	"context"
	"errors"
	"fmt"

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
			if watchErr := o.watchSet(ctx, set, revision); watchErr != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", set, watchErr))
			}
		}
	}
	return err
}

func (o Outside) watchSet(ctx context.Context, set model.SetName, revision model.SetRevision) error {
	run := &remote.Run{ID: set.OperationID()}
	info, err := o.temporal.Describe(ctx, run)
	if remote.IgnoreNotFound(err) != nil || remote.IsOpen(info) {
		return err
	}
	// An abort holds until the set is next changed.
	if err == nil && remote.Summary(info).Reason == model.AbortRequested {
		abortedAt, err := remote.Query[model.SetRevision](ctx, o.temporal, *run, model.QuerySetRevision)
		if err != nil || abortedAt == revision {
			return err
		}
	}
	return o.temporal.StartUnlessOpen(ctx, &config.ScaleDown{Namespace: set.Namespace, StatefulSet: set.Name, Watch: true, FromAnnotations: true})
}

// sweepLocks releases the lock pods that a lost workflow has left, and anybody's that holds up a scale-up.
func (o Outside) sweepLocks(ctx context.Context) (err error) {
	for ref, owner := range o.cluster.Locks() {
		unwanted, lockErr := o.cluster.Wanted(ctx, ref)
		if !unwanted && owner == o.settings.Owner {
			info, describeErr := o.temporal.Describe(ctx, &remote.Run{ID: ref.OperationID()})
			describeErr = remote.IgnoreNotFound(describeErr)
			unwanted, lockErr = describeErr == nil && !remote.IsOpen(info), errors.Join(lockErr, describeErr)
		}
		if unwanted {
			lockErr = errors.Join(lockErr, o.cluster.Release(ctx, ref))
		}
		err = errors.Join(err, lockErr)
	}
	return err
}
