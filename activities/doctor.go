package activities

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Doctor reports on the worker itself. It changes nothing.
type Doctor struct{ *outside }

// ExamineAWS checks the worker's credentials, its permissions, and what its settings name.
func (d *Doctor) ExamineAWS(ctx context.Context, regionName string) ([]model.Check, error) {
	region := d.account.Region(regionName)
	identity, err := region.Identity(ctx)
	if err != nil {
		return []model.Check{
			{Name: "AWS credentials", Result: model.CheckFailed, Detail: judge(err).Message},
			{Name: "AWS permissions", Result: model.CheckSkipped, Detail: "they need working credentials"},
		}, nil
	}
	queue := ""
	if regionName == d.home {
		queue = d.settings.Interruptions.Queue
	}
	checks := []model.Check{{Name: "AWS credentials", Result: model.CheckPassed, Detail: identity + " in " + regionName + ", as owner " + d.settings.Owner}}
	return slices.Concat(checks, examineIAM(ctx, region, identity, queue), d.examineSources(ctx, regionName)), nil
}

// examineIAM tries some reads if it may not use the policy simulator.
func examineIAM(ctx context.Context, region *cloud.Region, identity, queue string) (checks []model.Check) {
	jobs, err := region.Access(ctx, identity, queue)
	if err == nil {
		for _, job := range jobs {
			checks = append(checks, job.Checks("AWS")...)
		}
		return append(checks, model.Check{Name: "iam:PassRole", Result: model.CheckSkipped, Detail: "only a spec says which roles are passed"})
	}
	for _, probe := range region.ProbeReads(ctx) {
		check := model.Check{Name: probe.Action, Result: model.CheckPassed, Detail: "allowed"}
		if probe.Err != nil {
			check.Result, check.Detail = model.CheckFailed, judge(probe.Err).Message
		}
		checks = append(checks, check)
	}
	return append(checks, model.Check{Name: "Other AWS permissions", Result: model.CheckSkipped, Detail: "they need IAM's policy simulator: " + judge(err).Message})
}

// ExamineKubernetes checks the worker's cluster, and its permissions there. The first check is of the cluster.
func (d *Doctor) ExamineKubernetes(ctx context.Context, _ struct{}) ([]model.Check, error) {
	const name = "Kubernetes"
	if d.cluster == nil {
		return []model.Check{{Name: name, Result: model.CheckSkipped, Detail: "the worker has no cluster"}}, nil
	}
	namespaces := slices.DeleteFunc(slices.Clone(d.settings.Limits.Namespaces), func(name string) bool { return name == config.None })
	if len(d.settings.Limits.Namespaces) == 0 {
		namespaces = append([]string{""}, d.settings.Kubernetes.WatchNamespaces...)
	}
	jobs, err := d.cluster.Access(ctx, namespaces)
	if err != nil {
		return []model.Check{{Name: name, Result: model.CheckFailed, Detail: judge(err).Message}}, nil
	}
	checks := []model.Check{{Name: name, Result: model.CheckPassed, Detail: d.cluster.Host}}
	for _, job := range jobs {
		checks = append(checks, job.Checks(name)...)
	}
	return checks, nil
}

// examineSources checks the queue, and each place in AWS where a drain looks for work.
func (d *Doctor) examineSources(ctx context.Context, regionName string) (checks []model.Check) {
	add := func(name string, used bool, whyNot string, try func() (string, error)) {
		check := model.Check{Name: name, Result: model.CheckSkipped, Detail: whyNot}
		if used {
			detail, err := try()
			if check.Result, check.Detail = model.CheckPassed, detail; err != nil {
				check.Result, check.Detail = model.CheckFailed, judge(err).Message
			}
		}
		checks = append(checks, check)
	}
	add("ECS", len(d.settings.ECS.Clusters) > 0, "ecs.clusters is not set", func() (string, error) {
		_, err := d.containersOf(ctx, regionName, []string{"i-0"}, time.Now())
		return model.Some(d.settings.ECS.Clusters), err
	})
	add("Load balancers", !slices.Contains(d.settings.LoadBalancers.TargetGroups, config.None), "loadBalancers.targetGroups is none", func() (string, error) {
		_, err := (&Drains{d.outside}).registrations(ctx, model.DrainBatch{Region: regionName}, time.Now())
		return "target groups can be read", err
	})
	queue := d.settings.Interruptions.Queue
	add("Interruption queue", queue != "", "interruptions.queue is not set", func() (string, error) {
		depth, err := d.account.Region(d.home).QueueDepth(ctx, queue)
		if err != nil {
			return "", err
		}
		detail := queue + ", with about " + depth + " waiting"
		kept, err := remote.QueryOpen[model.Unreadable](ctx, d.temporal, model.UnreadableID(d.home), model.QueryUnreadable)
		if kept.Count > 0 {
			detail += fmt.Sprintf("; %d could not be read, and the workflow %s has them", kept.Count, model.UnreadableID(d.home))
		}
		return detail, remote.IgnoreNotFound(err)
	})
	return checks
}
