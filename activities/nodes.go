package activities

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/interlock-ops/interlock/activities/internal/fence"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// awaitCluster fails if the worker has a cluster that it cannot see.
func (o *outside) awaitCluster(ctx context.Context) error {
	if o.cluster == nil {
		return nil
	}
	return o.cluster.Await(ctx)
}

// CordonNodes closes the instances' nodes to new pods.
func (d *Drains) CordonNodes(ctx context.Context, wait stageWait) (model.StageResults, error) {
	batch := wait.For
	return watch(ctx, d.pace(false), wait, func(since time.Time) ([]model.StageResult, error) {
		if err := d.awaitCluster(ctx); err != nil {
			return nil, err
		}
		permits := d.permit(ctx, batch, since)
		return each(batch.Subjects, func(i int, s model.Subject) (model.StageResult, error) {
			result, node := permits[i], d.node(s.InstanceID)
			if !result.Passed() || node == nil {
				return result, nil
			}
			result.Node = node.Name
			acted(&result, d.cluster.Close(ctx, node.Name, model.NodeMark{
				Owner: d.settings.Owner, Region: batch.Region, InstanceID: s.InstanceID, Since: since.UTC(), Deadline: s.Causes.Deadline(since),
			}))
			if result.Passed() && !node.Closed {
				observe(d.metrics.ToCordon, s)
				d.cluster.Tell(node.Name, "Cordoned", "Closed to new pods, for "+s.Causes.Due(since).String())
			}
			return result, nil
		}), nil
	})
}

// uncordon opens an instance's node, if it has one.
func (d *Drains) uncordon(ctx context.Context, s model.Subject) error {
	// A cordon whose reply was lost has left no node on record, and the view may be too old to have it.
	name := s.Node
	if node := d.node(s.InstanceID); node != nil {
		name = node.Name
	}
	if name == "" || d.cluster == nil {
		return nil
	}
	if slices.Contains(s.Touched, model.StageCordon) {
		if err := d.cluster.VoidLateClose(ctx, name, s.InstanceID); err != nil {
			return err
		}
	}
	opened, err := d.cluster.Open(ctx, name, s.InstanceID)
	if opened && err == nil {
		d.cluster.Tell(name, "Uncordoned", "Its drain was taken back")
	}
	return err
}

// observe records the time since the first notice that a drain is acting on.
func observe(histogram *prometheus.HistogramVec, s model.Subject) {
	now := time.Now()
	for _, c := range s.Causes.Due(now) {
		if !c.Ordered() && c.Kind != model.CauseLeftover {
			histogram.WithLabelValues(string(c.Kind)).Observe(min(now.Sub(c.At), now.Sub(c.From)).Seconds())
			return
		}
	}
}

// EvictPods empties the instances' nodes.
func (d *Drains) EvictPods(ctx context.Context, wait stageWait) (model.StageResults, error) {
	// A look costs no call, but each change that it sees has the rest of the batch sent again.
	// So it looks less often the more there is to do.
	pace := d.pace(false)
	load := 4 * len(wait.For.Subjects)
	if d.cluster != nil {
		load += d.cluster.Backlog()
	}
	pace.Interval = min(pace.Interval, time.Duration(100+load)*time.Millisecond)
	return d.watchNodes(ctx, pace, wait, func(s model.Subject, node *model.Node) (model.StageResult, error) {
		step := decide.Evacuate(s, node, time.Now())
		// The evictions are sent in the background, where this attempt's lease does not reach.
		if len(step.Evict)+len(step.Delete) > 0 {
			if err := fence.Check(ctx); err != nil {
				return model.StageResult{}, err
			}
		}
		for _, pod := range step.Evict {
			d.cluster.Evict(s.InstanceID, pod, false)
		}
		for _, pod := range step.Delete {
			d.cluster.Evict(s.InstanceID, pod, true)
		}
		return step.StageResult, nil
	})
}

// GuardNodes tells of nodes that join late, are opened, or are given pods.
func (d *Drains) GuardNodes(ctx context.Context, wait stageWait) (model.StageResults, error) {
	return d.watchNodes(ctx, d.pace(false), wait, func(s model.Subject, node *model.Node) (_ model.StageResult, err error) {
		// An open node may end a drain, and a view that has just been filled may be older than the cordon.
		if node != nil && !node.Closed {
			node, err = d.cluster.Read(ctx, s.InstanceID, time.Now())
		}
		return decide.Guard(s, node, time.Now()), err
	})
}

func (d *Drains) watchNodes(ctx context.Context, pace poll.Pace, wait stageWait, look func(model.Subject, *model.Node) (model.StageResult, error)) (model.StageResults, error) {
	return watch(ctx, pace, wait, func(time.Time) ([]model.StageResult, error) {
		if err := d.awaitCluster(ctx); err != nil {
			return nil, err
		}
		return each(wait.For.Subjects, func(_ int, s model.Subject) (result model.StageResult, err error) {
			var node *model.Node
			if d.cluster != nil {
				if node, err = d.cluster.View(ctx, s.InstanceID); err != nil {
					return result, err
				}
			}
			return look(s, node)
		}), nil
	})
}

// readNode returns an instance's node as the API server has it now, or nil.
func (o *outside) readNode(ctx context.Context, s model.Subject, since time.Time) (*model.Node, error) {
	switch {
	case o.cluster != nil:
		return o.cluster.Read(ctx, s.InstanceID, since)
	case s.Node != "":
		return nil, model.Pendingf(model.ClusterNotVisible, "%s is the node %s, but this worker has no cluster", s.InstanceID, s.Node).Err()
	}
	return nil, nil
}
