package drain

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/fence"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

const (
	// stormBacklog is how many evictions have to wait their turn for that to be a storm.
	stormBacklog = 200
	// longestSilence is how long a drain's status may lag during one.
	longestSilence = 20 * time.Second
)

// kubernetes is the source of a node's pods.
type kubernetes struct {
	optional
	*Activities
}

// nodeReader returns an instance's node, or nil. It is not called for a worker that has no cluster.
type nodeReader func(drain.Instance) (*observed.Node, error)

// viewer reads from the informers, once they are filled.
func (k kubernetes) viewer(ctx context.Context) nodeReader {
	filled := sync.OnceValue(func() error { return k.Cluster.AwaitPods(ctx) })
	return func(in drain.Instance) (*observed.Node, error) {
		if err := filled(); err != nil {
			return nil, err
		}
		return k.Cluster.View(in.NodeKey()), nil
	}
}

// check gives each instance to a rule, with what is known of its node and its cluster.
func (k kubernetes) check(ctx context.Context, batch drain.Batch, read nodeReader, judge func(drain.NodeCheck) (drain.Result, error)) []drain.Result {
	named := sync.OnceValues(func() (drain.Cluster, error) { return k.namedCluster(ctx, batch.Region) })
	return each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		check := drain.NodeCheck{Instance: in, Cluster: k.cluster(), Policy: in.Policy(batch.Pools)}
		if check.Present {
			node, err := read(in)
			if err == nil && node == nil && len(in.Placement.ClusterNames) > 0 {
				check.Cluster, err = named()
			}
			if err != nil {
				return drain.Result{}, err
			}
			check.Cluster.Node = node
		}
		check.Now = time.Now()
		return judge(check)
	})
}

func (k kubernetes) locate(ctx context.Context, batch drain.Batch, _ time.Time) []drain.Result {
	return k.check(ctx, batch, k.viewer(ctx), func(check drain.NodeCheck) (drain.Result, error) {
		if node := check.Cluster.Node; node != nil && check.Causes.Terminate() {
			if err := k.Cluster.ViewVolumes(ctx, node); err != nil {
				return drain.Result{}, err
			}
		}
		return check.Locate(), nil
	})
}

func (k kubernetes) cordon(ctx context.Context, batch drain.Batch) []drain.Result {
	if k.Cluster == nil {
		return allPass(batch)
	}
	nodesFilled := sync.OnceValue(func() error { return k.Cluster.AwaitNodes(ctx) })
	podsFilled := sync.OnceValue(func() error { return k.Cluster.AwaitPods(ctx) })
	return each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		now := time.Now()
		filled := nodesFilled
		if isVoluntary(in, now) {
			filled = podsFilled // Its workloads have to be counted before any pod moves.
		}
		if err := filled(); err != nil {
			return drain.Result{}, err
		}
		node := k.Cluster.View(in.NodeKey())
		if node == nil || node.Deleted {
			return drain.Passed(), nil
		}

		result := drain.NodeCheck{Instance: in, Cluster: drain.Cluster{Node: node}, Now: now}.Cordoned()
		if isVoluntary(in, now) {
			result.Served.Workloads = k.Cluster.Workloads(node)
		}
		key := in.NodeKey()
		key.Name = node.Name
		mark := observed.NodeMark{Owner: k.Settings.Owner, Region: batch.Region, InstanceID: in.ID, Since: now.UTC(), Deadline: in.Causes.Deadline(now)}
		noteCall(&result, k.Cluster.Close(ctx, key, mark))
		if result.Passed() && !node.Closed {
			measure(k.Metrics.ToCordon, in)
			k.Cluster.RecordEvent(node.Name, "Cordoned", "Closed to new pods, for "+in.Causes.Due(now).String())
		}
		return result, nil
	})
}

// yieldToCordons has a step on nodes wait until a storm's cordons have been sent.
func (a *Activities) yieldToCordons(ctx context.Context, batch drain.Batch) error {
	if slices.ContainsFunc(batch.Instances, func(in drain.Instance) bool { return a.node(in.NodeKey()) == nil }) {
		return nil
	}
	return a.Cluster.Yield(ctx, time.Now())
}

// evacuationPace is fast, since an observation costs no call. But each change that one sees
// has the rest of the batch sent again, so it slows down the more there is to do.
func (k kubernetes) evacuationPace(batch drain.Batch, usual poll.Pace) poll.Pace {
	// Each observation that asks for an eviction costs a heartbeat, and these have been blocked for minutes with no deadline.
	isForced := func(in drain.Instance) bool { return !isVoluntary(in, time.Now()) }
	if usual.Interval > k.Settings.Poll.Active && !slices.ContainsFunc(batch.Instances, isForced) {
		return usual
	}
	load := 4 * len(batch.Instances)
	if k.Cluster != nil {
		load += k.Cluster.Backlog()
	}
	usual.Interval = min(k.Settings.Poll.Active, time.Duration(100+load)*time.Millisecond)
	return usual
}

// evacuate never holds back a result that a hook or a person waits for.
func (k kubernetes) evacuate(ctx context.Context, batch drain.Batch, _ time.Time) []drain.Result {
	inStorm := func() bool { return k.Cluster != nil && k.Cluster.Backlog() > stormBacklog && !isAwaited(batch) }
	return holdBack(ctx, k.Settings.Poll.Active, inStorm, func() []drain.Result { return k.movePods(ctx, batch) })
}

// holdBack keeps progress to itself for a while during a storm, since each report takes time from the evictions.
// It returns a loss at once, because a later observation would not show it.
func holdBack(ctx context.Context, interval time.Duration, inStorm func() bool, observe func() []drain.Result) []drain.Result {
	hasLoss := func(result drain.Result) bool { return len(result.Lost) > 0 }
	until := time.Now().Add(longestSilence)
	for {
		results := observe()
		if !inStorm() || !time.Now().Before(until) || slices.ContainsFunc(results, hasLoss) {
			return results
		}
		if poll.Sleep(ctx, interval) != nil {
			return results
		}
	}
}

func (k kubernetes) movePods(ctx context.Context, batch drain.Batch) []drain.Result {
	return k.check(ctx, batch, k.viewer(ctx), func(check drain.NodeCheck) (drain.Result, error) {
		evacuation := check.Evacuate()
		if err := k.evict(ctx, batch.Region, check.Instance, evacuation); err != nil {
			return drain.Result{}, err
		}
		if !check.NeedsVolumes() {
			return evacuation.Result, nil
		}
		if err := k.Cluster.ViewVolumes(ctx, check.Cluster.Node); err != nil {
			return drain.Result{Lost: evacuation.Lost}, err
		}
		return check.Evacuate().Result, nil
	})
}

func (k kubernetes) evict(ctx context.Context, region string, in drain.Instance, evacuation drain.Evacuation) error {
	if len(evacuation.Evict)+len(evacuation.Delete) == 0 {
		return nil
	}
	// The evictions are sent in the background, where this attempt's lease does not reach.
	if err := fence.Check(ctx); err != nil {
		return err
	}
	key, allowed := in.NodeKey(), k.whileUnpaused(drain.Batch{Region: region, Instances: []drain.Instance{in}})
	for _, pod := range evacuation.Evict {
		k.Cluster.Evict(key, pod, false, allowed)
	}
	for _, pod := range evacuation.Delete {
		k.Cluster.Evict(key, pod, true, allowed)
	}
	return nil
}

func (k kubernetes) guard(ctx context.Context, batch drain.Batch, _ time.Time) []drain.Result {
	view := k.viewer(ctx)
	read := func(in drain.Instance) (*observed.Node, error) {
		node, err := view(in)
		// An open node may end a drain, and a view that has just been filled may be older than the cordon.
		if node != nil && !node.Closed && !node.Deleted {
			return k.Cluster.Read(ctx, in.NodeKey(), time.Now())
		}
		return node, err
	}
	return k.check(ctx, batch, read, func(check drain.NodeCheck) (drain.Result, error) { return check.Guard(), nil })
}

func (k kubernetes) verify(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	read := func(in drain.Instance) (*observed.Node, error) { return k.Cluster.Read(ctx, in.NodeKey(), since) }
	return k.check(ctx, batch, read, func(check drain.NodeCheck) (drain.Result, error) {
		if check.NeedsVolumes() {
			if err := k.Cluster.ReadVolumes(ctx, check.Cluster.Node, since); err != nil {
				return drain.Result{}, err
			}
		}
		result := check.Empty()
		if node := check.Cluster.Node; result.Passed() && node != nil && node.DoNotDisrupt && isVoluntary(check.Instance, check.Now) {
			return drain.AllOf(drain.NodeUnprotected(check.Instance, node), result), nil
		}
		return result, nil
	})
}

func (k kubernetes) restore(ctx context.Context, batch drain.Batch) []drain.Result {
	return each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		if k.Cluster == nil {
			return drain.NodeCheck{Instance: in, Cluster: k.cluster(), Now: time.Now()}.NothingToUncordon(), nil
		}
		if err := k.Cluster.AwaitNodes(ctx); err != nil {
			return drain.Result{}, err
		}
		// A cordon whose reply was lost has left no node on record, and the view may be too old to have it.
		key := in.NodeKey()
		if node := k.Cluster.Node(key); node != nil {
			key.Name = node.Name
		}
		if key.Name == "" {
			return drain.Passed(), nil
		}
		if err := k.Cluster.VoidLateClose(ctx, key); err != nil {
			return drain.Result{}, err
		}
		opened, err := k.Cluster.Open(ctx, key)
		if err != nil {
			return drain.Result{}, err
		}
		if opened {
			k.Cluster.RecordEvent(key.Name, "Uncordoned", "Its drain was taken back")
		}
		return restored(drain.Passed(), "its node "+key.Name+" is as it was"), nil
	})
}

func (k kubernetes) addRoles(ctx context.Context, _ string, roles observed.Roles, instances []observed.Instance, _ time.Time) (observed.Roles, error) {
	if k.Cluster == nil {
		return roles, nil
	}
	err := k.Cluster.AwaitNodes(ctx)
	roles.Node = slices.ContainsFunc(instances, func(instance observed.Instance) bool { return k.Cluster.Node(instance.NodeKey()) != nil })
	return roles, err
}

func (k kubernetes) faults(ctx context.Context, _ string, roles observed.Roles, instances []observed.Instance, _ time.Time) (map[string]string, error) {
	if !roles.Node {
		return nil, nil
	}
	if k.Cluster == nil {
		return nil, core.Pendingf(core.ClusterNotVisible, "this worker has no cluster in which to see nodes").
			WithRemedy("Give the worker that cluster's kubeconfig.").Err()
	}
	if err := k.Cluster.AwaitNodes(ctx); err != nil {
		return nil, err
	}
	faults := map[string]string{}
	for _, instance := range instances {
		switch node := k.Cluster.Node(instance.NodeKey()); {
		case node == nil:
			faults[instance.ID] = "has not joined the Kubernetes cluster"
		case !node.Ready:
			faults[instance.ID] = "is the node " + node.Name + ", which is not Ready"
		}
	}
	return faults, nil
}

func (k kubernetes) plan(ctx context.Context, batch drain.Batch, plans map[string]*core.Plan) []drain.Result {
	return k.check(ctx, batch, k.viewer(ctx), func(check drain.NodeCheck) (drain.Result, error) {
		check.Plan(plans[check.ID])
		return drain.Passed(), nil
	})
}
