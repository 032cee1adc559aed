package scaledown

import (
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/kube"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/scaledown"
	"github.com/interlock-ops/interlock/internal/observed"
)

func (a *Activities) read(ctx context.Context, spec config.ScaleDown, since time.Time) (*kube.Set, error) {
	if err := a.reach(spec.Namespace); err != nil {
		return nil, err
	}
	return a.Cluster.ReadSet(ctx, spec, a.Settings.Owner, since)
}

// ObserveSet looks at a StatefulSet, its claims and its receivers.
func (a *Activities) ObserveSet(ctx context.Context, wait core.Wait[config.ScaleDown]) (observed.StatefulSet, error) {
	return poll.ForChange(ctx, a.Pace(wait.Idle), wait, func(since time.Time) (observed.StatefulSet, error) {
		set, err := a.read(ctx, wait.For, since)
		if err != nil {
			return observed.StatefulSet{}, err
		}
		return set.StatefulSet, nil
	})
}

func (a *Activities) readToScale(ctx context.Context, request scaledown.ScaleRequest) (*kube.Set, error) {
	set, err := a.read(ctx, request.Spec, time.Now())
	if err == nil && set.SetRevision != request.From {
		err = core.Stalef("%s has changed", set.SetName).Err()
	}
	return set, err
}

// LowerReplicas stops the set's last pod, if its data has somewhere to go, and a pod that can take it there.
func (a *Activities) LowerReplicas(ctx context.Context, request scaledown.ScaleRequest) (core.Evidence, error) {
	set, err := a.readToScale(ctx, request)
	if err != nil {
		return core.Evidence{}, err
	}
	stoppable := scaledown.Stoppable(set.StatefulSet)
	if err := scaledown.Still(scaledown.Workable(set.StatefulSet), stoppable); err != nil {
		return core.Evidence{}, err
	}
	// The rehearsal stops nothing, so it is not the write that begins the step.
	disrupting, err := a.BeginDisruption(ctx)
	if err != nil {
		return core.Evidence{}, err
	}
	if set.Replicas > 1 && set.Templates > 0 {
		if err := set.Rehearse(ctx, set.Last(), time.Duration(request.Spec.WithDefaults().Timeout)); err != nil {
			return core.Evidence{}, err
		}
	}
	return core.Evidence{Proof: core.ProofReceiver, Detail: stoppable.Message}, set.Scale(disrupting, set.Replicas-1)
}

// RestoreReplica undoes one LowerReplicas.
func (a *Activities) RestoreReplica(ctx context.Context, request scaledown.ScaleRequest) (struct{}, error) {
	set, err := a.readToScale(ctx, request)
	if err != nil {
		return struct{}{}, err
	}
	return struct{}{}, set.Scale(ctx, set.Replicas+1)
}

func (a *Activities) readToLock(ctx context.Context, request scaledown.LockRequest) (*kube.Set, observed.Ordinal, error) {
	set, err := a.read(ctx, request.Spec, time.Now())
	if err != nil {
		return nil, observed.Ordinal{}, err
	}
	return set, set.Ordinal(request.Ordinal), scaledown.Still(scaledown.Current(set.StatefulSet, request))
}

// StartLock starts a drain or verify pod.
func (a *Activities) StartLock(ctx context.Context, request scaledown.LockRequest) (struct{}, error) {
	set, ordinal, err := a.readToLock(ctx, request)
	if err == nil {
		err = scaledown.Still(scaledown.Lockable(set.StatefulSet, ordinal, request.Ticket.Role))
	}
	if err != nil {
		return struct{}{}, err
	}
	return struct{}{}, set.Lock(ctx, request.Ordinal, request.Ticket, time.Duration(request.Spec.WithDefaults().Timeout))
}

// SnapshotClaims asks for snapshots, under a lock whose pod has passed.
func (a *Activities) SnapshotClaims(ctx context.Context, request scaledown.LockRequest) (struct{}, error) {
	set, ordinal, err := a.readToLock(ctx, request)
	if err == nil {
		err = scaledown.Still(scaledown.Orphaned(set.StatefulSet, ordinal), scaledown.Finished(set.StatefulSet, ordinal, request.Ticket))
	}
	if err != nil {
		return struct{}{}, err
	}
	return struct{}{}, set.Snapshot(ctx, ordinal)
}

// RetainClaims records on an ordinal's claims that they are to be kept.
func (a *Activities) RetainClaims(ctx context.Context, request scaledown.RetainRequest) (struct{}, error) {
	set, err := a.read(ctx, request.Spec, time.Now())
	if err != nil {
		return struct{}{}, err
	}
	ordinal := set.Ordinal(request.Ordinal)
	if !slices.Equal(ordinal.ClaimUIDs(), request.Claims) {
		return struct{}{}, core.Stalef("%s has changed", set.Pod(request.Ordinal)).Err()
	}
	return struct{}{}, set.Retain(ctx, ordinal)
}

// DeleteProvenClaims deletes an ordinal's claims while the pod that gave the proof holds the lock.
func (a *Activities) DeleteProvenClaims(ctx context.Context, request scaledown.LockRequest) (core.Act, error) {
	set, err := a.read(ctx, request.Spec, time.Now())
	if err != nil {
		return core.Act{}, err
	}
	evidence, err := scaledown.Deletable(set.StatefulSet, request)
	if err == nil {
		ctx, err = a.BeginDisruption(ctx)
	}
	if err != nil {
		return core.Act{}, err
	}
	ordinal := set.Ordinal(request.Ordinal)
	return core.Act{Message: "deleted " + core.Some(ordinal.ClaimNames()), Evidence: evidence}, set.DeleteClaims(ctx, ordinal)
}

// ReleaseLock stops a lock pod, and frees its ordinal.
func (a *Activities) ReleaseLock(ctx context.Context, ref scaledown.LockRef) (struct{}, error) {
	if err := a.reach(ref.Namespace); err != nil {
		return struct{}{}, err
	}
	return struct{}{}, a.Cluster.Release(ctx, ref)
}

// ReadLogTail returns the last lines that a lock pod wrote.
func (a *Activities) ReadLogTail(ctx context.Context, ref scaledown.LockRef) (string, error) {
	if err := a.reach(ref.Namespace); err != nil {
		return "", err
	}
	return a.Cluster.LogTail(ctx, ref), nil
}

// RecordSetEvent emits an Event about a StatefulSet.
func (a *Activities) RecordSetEvent(ctx context.Context, event scaledown.SetEvent) (struct{}, error) {
	if err := a.reach(event.Namespace); err != nil {
		return struct{}{}, err
	}
	return struct{}{}, a.Cluster.RecordSetEvent(ctx, event)
}

// reach says why the worker cannot work on a namespace's StatefulSets.
func (a *Activities) reach(namespace string) error {
	if a.Cluster != nil {
		return core.Forbidden(a.Settings.Limits.Namespace(namespace))
	}
	return core.Blockedf(core.NoCluster, "the worker has no Kubernetes cluster").WithRemedy("Give it a kubeconfig, or run it in the cluster.").Err()
}
