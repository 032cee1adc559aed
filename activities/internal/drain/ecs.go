package drain

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// ecs is the source of a container instance's tasks.
type ecs struct{ *Activities }

func (e ecs) locate(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	search := e.searchHosts(ctx, batch.Region, batch.IDs(), since)
	return each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		found, err := search.of(in.ID)
		if err != nil {
			return drain.Result{}, err
		}
		return drain.HostFound(in, found, since), nil
	})
}

func (e ecs) find(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	found := e.locate(ctx, batch, since)
	return each(batch, func(i int, in drain.Instance) (result drain.Result, err error) {
		if result = found[i]; result.Host != nil && isVoluntary(in, since) {
			err = e.countServices(ctx, batch.Region, &result, since)
		}
		return result, err
	})
}

// countServices notes a host's tasks, and how many their services have before any is moved.
func (e ecs) countServices(ctx context.Context, region string, result *drain.Result, since time.Time) error {
	host := result.Host
	cluster := e.Account.Region(region).Cluster(host.Cluster)
	tasks, err := cluster.Tasks(ctx, []string{host.ARN}, since)
	if err != nil {
		return err
	}
	var services []string
	for _, task := range tasks[host.ARN] {
		if task.Stopped() {
			continue
		}
		result.Moved = append(result.Moved, "task/"+path.Base(task.ARN))
		if name, ofService := strings.CutPrefix(task.Group, "service:"); ofService && !slices.Contains(services, name) {
			services = append(services, name)
		}
	}
	result.Did = "found it in the ECS cluster " + host.Cluster + ", with " + core.Count(len(result.Moved), "task") + " to move"
	result.Served.Workloads, err = cluster.Workloads(ctx, services)
	return err
}

func (e ecs) cordon(ctx context.Context, batch drain.Batch) []drain.Result {
	errs := e.setStatus(ctx, batch, "DRAINING", func(drain.Instance) bool { return true })
	return each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		result := drain.Passed()
		if err, asked := errs[in.ID]; asked {
			result.Did = "set it DRAINING in the ECS cluster " + in.Host.Cluster
			noteCall(&result, err)
		}
		if result.Passed() && result.Acted {
			measure(e.Metrics.ToCordon, in)
		}
		return result, nil
	})
}

func (e ecs) restore(ctx context.Context, batch drain.Batch) []drain.Result {
	// A host that somebody else had set DRAINING is left so.
	ours := func(in drain.Instance) bool { return in.Host != nil && in.Host.Status != "DRAINING" }
	clock := e.Clock(time.Now())
	errs := e.setStatus(ctx, batch, "ACTIVE", func(in drain.Instance) bool { return ours(in) && !in.Sources[drain.ECS].Restored })
	return each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		if !ours(in) || errs[in.ID] != nil {
			return drain.Passed(), errs[in.ID]
		}
		return restored(drain.Rejoined(in, drain.ECS, clock), "it is ACTIVE in the ECS cluster "+in.Host.Cluster), nil
	})
}

// setStatus gives the chosen instances' hosts a status, and returns each one's error by instance id.
func (e ecs) setStatus(ctx context.Context, batch drain.Batch, status string, chosen func(drain.Instance) bool) map[string]error {
	clusters, instanceIDs := map[string][]string{}, map[string]string{}
	for _, in := range batch.Instances {
		if host := in.Host; host != nil && chosen(in) {
			clusters[host.Cluster] = append(clusters[host.Cluster], host.ARN)
			instanceIDs[host.ARN] = in.ID
		}
	}
	errs := map[string]error{}
	for name, arns := range clusters {
		for arn, err := range e.Account.Region(batch.Region).Cluster(name).SetStatus(ctx, arns, status) {
			errs[instanceIDs[arn]] = err
		}
	}
	return errs
}

// isAwaited is false if only a report hangs on when a batch's work has left.
func isAwaited(batch drain.Batch) bool {
	return slices.ContainsFunc(batch.Instances, func(in drain.Instance) bool {
		return in.Causes.Any(func(c drain.Cause) bool { return c.HookWaits() || !c.Forced(time.Now()) })
	})
}

// evacuationPace has tasks that nobody awaits read on the idle beat, once for a whole storm.
func (e ecs) evacuationPace(batch drain.Batch, usual poll.Pace) poll.Pace {
	if isAwaited(batch) {
		return usual
	}
	usual = e.Pace(true)
	usual.OnBeat = true
	return usual
}

func (e ecs) evacuate(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	if !isAwaited(batch) {
		since = e.Recently()
	}
	results := e.tasksStopped(ctx, batch, since)

	// A task that was told to stop keeps that reason if its host then dies. That only informs a report, so a failed read marks none.
	emptied, places := where(batch, func(i int, _ drain.Instance) bool { return results[i].FoundNothing() && !results[i].Cut })
	instances, _ := e.Account.Region(batch.Region).InstancesSince(ctx, emptied.IDs(), time.Now())
	for n, in := range emptied.Instances {
		results[places[n]].Cut = observed.InstanceState{Name: instances[in.ID].State}.Down()
	}
	return results
}

func (e ecs) verify(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	results := e.locate(ctx, batch, since)
	// One that was deregistered is in no listing, and may still have tasks.
	hosts, places := where(batch, func(i int, in drain.Instance) bool {
		return results[i].Passed() && (results[i].Host != nil || in.Host != nil)
	})
	for n := range hosts.Instances {
		hosts.Instances[n].Host = cmp.Or(results[places[n]].Host, hosts.Instances[n].Host)
	}
	for n, result := range e.tasksStopped(ctx, hosts, since) {
		results[places[n]] = result
	}
	return results
}

// tasksStopped judges the instances' hosts, which are read a cluster at a time.
func (e ecs) tasksStopped(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	type listing struct {
		hosts map[string]observed.ContainerHost
		tasks map[string][]observed.Task
		read  time.Time
	}
	clock := e.Clock(since)
	listed := onceEach(func(name string) (l listing, err error) {
		cluster, members := e.Account.Region(batch.Region).Cluster(name), map[string]drain.Instance{}
		for _, in := range batch.Instances {
			if in.Host != nil && in.Host.Cluster == name {
				members[in.Host.ARN] = in
			}
		}
		if l.hosts, err = cluster.Hosts(ctx, slices.Collect(maps.Keys(members)), since); err != nil {
			return l, err
		}
		l.read = e.Clock(time.Now()).Now
		maps.DeleteFunc(members, func(arn string, in drain.Instance) bool {
			_, busy := drain.HostBusy(in, l.hosts[arn], clock)
			return busy
		})
		l.tasks, err = cluster.Tasks(ctx, slices.Collect(maps.Keys(members)), since)
		return l, err
	})
	return each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		if in.Host == nil {
			return drain.Result{Verdict: core.Stalef("no ECS host of %s is on record", in.ID), Restart: drain.Restart{Source: drain.ECS}}, nil
		}
		l, err := listed(in.Host.Cluster)
		if err != nil {
			return drain.Result{}, err
		}
		if result, busy := drain.HostBusy(in, l.hosts[in.Host.ARN], clock); busy {
			return result, nil
		}
		check := drain.TaskCheck{Instance: in, Container: l.hosts[in.Host.ARN], Tasks: l.tasks[in.Host.ARN], Policy: in.Policy(batch.Pools), Clock: clock}
		result, err := e.judgeTasks(ctx, e.Account.Region(batch.Region).Cluster(in.Host.Cluster), check)
		return check.FullyListed(result, l.read), err
	})
}

func (e ecs) judgeTasks(ctx context.Context, cluster *cloud.Cluster, check drain.TaskCheck) (drain.Result, error) {
	if !check.OnlyStranded() {
		if !check.Causes.Urgent(time.Now()) {
			check.Tasks = cluster.MarkProtected(ctx, check.Tasks)
		}
		return check.Stopped(), nil
	}
	var arns []string
	for _, task := range check.Running() {
		arns = append(arns, task.ARN)
	}
	protected, err := cluster.Protection(ctx, arns)
	if err != nil {
		return drain.Result{}, err
	}
	service := check.Stranded().Service
	view, err := e.Account.Region(service.Region).View(ctx, service)
	if err != nil {
		return drain.Result{}, err
	}
	return check.Abandonable(protected, view), nil
}

func (e ecs) guard(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	unhosted, _ := where(batch, func(_ int, in drain.Instance) bool { return in.Host == nil })
	search := e.searchHosts(ctx, batch.Region, unhosted.IDs(), since)
	return each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		found, err := search.of(in.ID)
		return drain.HostJoined(in, found.Host, since), err
	})
}

func (e ecs) addRoles(ctx context.Context, region string, roles observed.Roles, instances []observed.Instance, since time.Time) (observed.Roles, error) {
	ids := idsOf(instances)
	search := e.searchHosts(ctx, region, ids, since)
	for _, id := range ids {
		if host, found := search.hosts[id]; found {
			roles.ECSCluster = host.Cluster
			return roles, nil
		}
	}
	return roles, search.err
}

func (e ecs) faults(ctx context.Context, region string, roles observed.Roles, instances []observed.Instance, since time.Time) (map[string]string, error) {
	if roles.ECSCluster == "" {
		return nil, nil
	}
	ids := idsOf(instances)
	hosts, err := e.Account.Region(region).Cluster(roles.ECSCluster).HostsOf(ctx, ids, since)
	if cloud.IsClusterMissing(err) {
		return nil, nil // Nothing can serve in a cluster that has been deleted, and nothing needs to.
	}
	faults := map[string]string{}
	for _, id := range ids {
		if host, joined := hosts[id]; !joined {
			faults[id] = "has not joined the ECS cluster " + roles.ECSCluster
		} else if !host.Connected {
			faults[id] = "has a disconnected ECS agent"
		}
	}
	return faults, err
}

func (e ecs) plan(ctx context.Context, batch drain.Batch, plans map[string]*core.Plan) []drain.Result {
	search := e.searchHosts(ctx, batch.Region, batch.IDs(), time.Now())
	return each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		found, err := search.of(in.ID)
		if host := found.Host; host != nil {
			drain.PlanChange(plans[in.ID], "set it DRAINING in %s, and wait for %s", host.Cluster, core.Count(host.Running, "task"))
		}
		return drain.Passed(), err
	})
}
