package activities

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// containersOf looks for instances in every configured ECS cluster.
func (o *outside) containersOf(ctx context.Context, region string, instanceIDs []string, since time.Time) (map[string]model.ContainerHost, error) {
	found := map[string]model.ContainerHost{}
	for _, name := range o.settings.ECS.Clusters {
		hosts, err := o.account.Region(region).Cluster(name).HostsOf(ctx, instanceIDs, since)
		if err != nil {
			return nil, err
		}
		maps.Copy(found, hosts)
	}
	return found, nil
}

// FindContainerHosts finds the instances in ECS.
func (d *Drains) FindContainerHosts(ctx context.Context, wait stageWait) (model.StageResults, error) {
	return watch(ctx, d.pace(wait.Idle), wait, func(since time.Time) ([]model.StageResult, error) {
		hosts, err := d.containersOf(ctx, wait.For.Region, wait.For.InstanceIDs(), since)
		if err != nil {
			return nil, err
		}
		return each(wait.For.Subjects, func(_ int, s model.Subject) (model.StageResult, error) {
			if host, found := hosts[s.InstanceID]; found {
				return decide.HostFound(s, &host, since), nil
			}
			return decide.HostFound(s, nil, since), nil
		}), nil
	})
}

// DrainContainerHosts has ECS move the instances' tasks.
func (d *Drains) DrainContainerHosts(ctx context.Context, wait stageWait) (model.StageResults, error) {
	results := d.permit(ctx, wait.For, time.Now())
	errs := d.setHosts(ctx, wait.For, "DRAINING", func(i int) bool { return results[i].Passed() })
	for i, s := range wait.For.Subjects {
		if err, asked := errs[s.InstanceID]; asked {
			if acted(&results[i], err); err == nil {
				observe(d.metrics.ToCordon, s)
			}
		}
	}
	return model.StageResults{Results: results}, nil
}

// setHosts gives the chosen subjects' container instances a status, and returns each one's error by instance id.
func (d *Drains) setHosts(ctx context.Context, batch model.DrainBatch, status string, chosen func(i int) bool) map[string]error {
	clusters, instances := map[string][]string{}, map[string]string{}
	for i, s := range batch.Subjects {
		if host := s.Container; host != nil && chosen(i) {
			clusters[host.Cluster], instances[host.ARN] = append(clusters[host.Cluster], host.ARN), s.InstanceID
		}
	}
	errs := map[string]error{}
	for name, arns := range clusters {
		for arn, err := range d.account.Region(batch.Region).Cluster(name).SetStatus(ctx, arns, status) {
			errs[instances[arn]] = err
		}
	}
	return errs
}

// AwaitTasks waits until every task of the instances has stopped.
func (d *Drains) AwaitTasks(ctx context.Context, wait stageWait) (model.StageResults, error) {
	// If only a report hangs on the answer, it is read only on the idle beat, once for a whole storm.
	awaited := slices.ContainsFunc(wait.For.Subjects, func(s model.Subject) bool {
		return s.Causes.Any(func(c model.Cause) bool { return c.Waiting() || !c.Forced(time.Now()) })
	})
	pace := d.pace(wait.Idle || !awaited)
	if !awaited {
		if err := poll.Sleep(ctx, pace.UntilBeat()); err != nil {
			return model.StageResults{}, err
		}
	}
	return watch(ctx, pace, wait, func(since time.Time) ([]model.StageResult, error) {
		if !awaited {
			since = d.lately()
		}
		results, err := d.tasksStopped(ctx, wait.For, since)
		if err == nil {
			d.markCut(ctx, wait.For, results)
		}
		return results, err
	})
}

// markCut tells tasks that moved from those that ECS shows as STOPPED because
// their host died. That only informs a report, so a failed read marks none.
func (d *Drains) markCut(ctx context.Context, batch model.DrainBatch, results []model.StageResult) {
	var ids []string
	for i, s := range batch.Subjects {
		if decide.FoundNothing(results[i]) && !results[i].Cut {
			ids = append(ids, s.InstanceID)
		}
	}
	instances, _ := d.account.Region(batch.Region).InstancesSince(ctx, ids, time.Now())
	for i, s := range batch.Subjects {
		results[i].Cut = results[i].Cut || model.Life{State: instances[s.InstanceID].State}.Down()
	}
}

// tasksStopped judges each subject's container instance. One that has none passes.
func (d *Drains) tasksStopped(ctx context.Context, batch model.DrainBatch, since time.Time) ([]model.StageResult, error) {
	results := make([]model.StageResult, len(batch.Subjects))
	clusters := map[string]map[string]int{}
	for i, s := range batch.Subjects {
		if results[i] = decide.HostFound(s, nil, since); s.Container == nil {
			continue
		}
		if clusters[s.Container.Cluster] == nil {
			clusters[s.Container.Cluster] = map[string]int{}
		}
		clusters[s.Container.Cluster][s.Container.ARN] = i
	}
	for name, places := range clusters {
		cluster := d.account.Region(batch.Region).Cluster(name)
		hosts, err := cluster.Hosts(ctx, slices.Collect(maps.Keys(places)), since)
		if err != nil {
			return nil, err
		}
		var unsettled []string
		for arn, i := range places {
			var busy bool
			if results[i], busy = decide.HostBusy(batch.Subjects[i], hosts[arn], d.clock(since)); !busy {
				unsettled = append(unsettled, arn)
			}
		}
		tasks, err := cluster.Tasks(ctx, unsettled, since)
		if err != nil {
			return nil, err
		}
		for _, arn := range unsettled {
			s := batch.Subjects[places[arn]]
			result, err := d.judgeTasks(ctx, cluster, s, hosts[arn], tasks[arn])
			if err != nil {
				return nil, err
			}
			results[places[arn]] = decide.FullyListed(result, s, hosts[arn], time.Now().UTC(), d.clock(since))
		}
	}
	return results, nil
}

func (d *Drains) judgeTasks(ctx context.Context, cluster *cloud.Cluster, s model.Subject, host model.ContainerHost, left []model.Task) (model.StageResult, error) {
	if !s.Life.Down() && decide.OnlyStranded(s.Stranded(), host, left) {
		return d.abandonable(ctx, s, left)
	}
	if !decide.Urgent(s.Causes, time.Now()) {
		left = cluster.MarkProtected(ctx, left)
	}
	return decide.TasksStopped(s, host, left), nil
}

func (d *Drains) abandonable(ctx context.Context, s model.Subject, left []model.Task) (none model.StageResult, err error) {
	service := s.Stranded().Service
	region, arns := d.account.Region(service.Region), make([]string, len(left))
	for i, task := range left {
		arns[i] = task.ARN
	}
	protected, err := region.Cluster(service.Cluster).Protection(ctx, arns)
	if err != nil {
		return none, err
	}
	view, err := region.View(ctx, service)
	if err != nil {
		return none, err
	}
	return decide.Abandonable(s, left, protected, view), nil
}
