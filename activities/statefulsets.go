package activities

import (
	"context"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/kube"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// StatefulSets take the steps of a scale-down.
type StatefulSets struct{ *outside }

func (s *StatefulSets) read(ctx context.Context, spec config.ScaleDown, since time.Time) (*kube.Set, error) {
	if err := s.reach(spec.Namespace); err != nil {
		return nil, err
	}
	return s.cluster.ReadSet(ctx, spec, s.settings.Owner, since)
}

// SurveySet looks at a StatefulSet, its claims and its receivers.
func (s *StatefulSets) SurveySet(ctx context.Context, wait model.Wait[config.ScaleDown]) (model.StatefulSet, error) {
	return poll.ForChange(ctx, s.pace(wait.Idle), wait, func(since time.Time) (model.StatefulSet, error) {
		set, err := s.read(ctx, wait.For, since)
		if err != nil {
			return model.StatefulSet{}, err
		}
		return set.StatefulSet, nil
	})
}

func (s *StatefulSets) readToScale(ctx context.Context, order model.ScaleOrder) (*kube.Set, error) {
	set, err := s.read(ctx, order.Spec, time.Now())
	if err == nil && set.SetRevision != order.From {
		err = model.Mootf("%s has changed", set.SetName).Err()
	}
	return set, err
}

// LowerReplicas stops the set's last pod, if its data has somewhere to go, and a pod that can take it there.
func (s *StatefulSets) LowerReplicas(ctx context.Context, order model.ScaleOrder) (model.Evidence, error) {
	set, err := s.readToScale(ctx, order)
	if err != nil {
		return model.Evidence{}, err
	}
	stoppable := decide.Stoppable(set.StatefulSet)
	if err := decide.Still(decide.Workable(set.StatefulSet), stoppable); err != nil {
		return model.Evidence{}, err
	}
	if set.Replicas > 1 && set.Templates > 0 {
		if err := set.Rehearse(ctx, set.Last(), time.Duration(order.Spec.WithDefaults().Timeout)); err != nil {
			return model.Evidence{}, err
		}
	}
	return model.Evidence{Proof: model.ProofReceiver, Detail: stoppable.Message}, set.Scale(ctx, set.Replicas-1)
}

// RestoreReplica undoes one LowerReplicas.
func (s *StatefulSets) RestoreReplica(ctx context.Context, order model.ScaleOrder) (struct{}, error) {
	set, err := s.readToScale(ctx, order)
	if err != nil {
		return struct{}{}, err
	}
	return struct{}{}, set.Scale(ctx, set.Replicas+1)
}

func (s *StatefulSets) readToLock(ctx context.Context, order model.LockOrder) (*kube.Set, model.Ordinal, error) {
	set, err := s.read(ctx, order.Spec, time.Now())
	if err != nil {
		return nil, model.Ordinal{}, err
	}
	return set, set.Ordinal(order.Ordinal), decide.Still(decide.Current(set.StatefulSet, order))
}

// StartLock starts a drain or verify pod.
func (s *StatefulSets) StartLock(ctx context.Context, order model.LockOrder) (struct{}, error) {
	set, ordinal, err := s.readToLock(ctx, order)
	if err == nil {
		err = decide.Still(decide.Lockable(set.StatefulSet, ordinal, order.Ticket.Role))
	}
	if err != nil {
		return struct{}{}, err
	}
	return struct{}{}, set.Lock(ctx, order.Ordinal, order.Ticket, time.Duration(order.Spec.WithDefaults().Timeout))
}

// SnapshotClaims asks for snapshots, under a lock whose pod has passed.
func (s *StatefulSets) SnapshotClaims(ctx context.Context, order model.LockOrder) (struct{}, error) {
	set, ordinal, err := s.readToLock(ctx, order)
	if err == nil {
		err = decide.Still(decide.Orphaned(set.StatefulSet, ordinal), decide.Finished(set.StatefulSet, ordinal, order.Ticket))
	}
	if err != nil {
		return struct{}{}, err
	}
	return struct{}{}, set.Snapshot(ctx, ordinal)
}

// DeleteClaims deletes an ordinal's claims while the pod that gave the proof holds the lock.
func (s *StatefulSets) DeleteClaims(ctx context.Context, order model.LockOrder) (model.Act, error) {
	set, err := s.read(ctx, order.Spec, time.Now())
	if err != nil {
		return model.Act{}, err
	}
	evidence, err := decide.Deletable(set.StatefulSet, order)
	if err != nil {
		return model.Act{}, err
	}
	ordinal := set.Ordinal(order.Ordinal)
	return model.Act{Message: "deleted " + model.Some(ordinal.ClaimNames()), Evidence: evidence}, set.DeleteClaims(ctx, ordinal)
}

// ReleaseLock stops a lock pod, and frees its ordinal.
func (s *StatefulSets) ReleaseLock(ctx context.Context, ref model.LockRef) (struct{}, error) {
	if err := s.reach(ref.Namespace); err != nil {
		return struct{}{}, err
	}
	return struct{}{}, s.cluster.Release(ctx, ref)
}

// ReadLogTail returns the last lines that a lock pod wrote.
func (s *StatefulSets) ReadLogTail(ctx context.Context, ref model.LockRef) (string, error) {
	if err := s.reach(ref.Namespace); err != nil {
		return "", err
	}
	return s.cluster.LogTail(ctx, ref), nil
}

// TellSet emits an Event about a StatefulSet.
func (s *StatefulSets) TellSet(ctx context.Context, event model.SetEvent) (struct{}, error) {
	if err := s.reach(event.Namespace); err != nil {
		return struct{}{}, err
	}
	return struct{}{}, s.cluster.TellSet(ctx, event)
}

// reach says why the worker cannot work on a namespace's StatefulSets.
func (s *StatefulSets) reach(namespace string) error {
	if s.cluster != nil {
		return model.Forbidden(s.settings.Limits.Namespace(namespace))
	}
	return model.Blockedf(model.NoCluster, "the worker has no Kubernetes cluster").WithRemedy("Give it a kubeconfig, or run it in the cluster.").Err()
}
