// Package doctor has the activities that check a worker's access for `interlock doctor`.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Doctor has the activities of `interlock doctor`.
type Doctor struct {
	*clients.Set
	kinds []clients.Kind
}

// New makes no call. Each of the kinds that is a clients.Examiner adds its own checks.
func New(set *clients.Set, kinds []clients.Kind) clients.Kind {
	return &Doctor{Set: set, kinds: kinds}
}

// Register implements clients.Kind.
func (d *Doctor) Register(registry worker.ActivityRegistry) {
	clients.Serve(registry, core.ExamineAWS, d.ExamineAWS)
	clients.Serve(registry, core.ExamineKubernetes, d.ExamineKubernetes)
}

// ExamineAWS checks the worker's credentials, its permissions, and what its settings name.
func (d *Doctor) ExamineAWS(ctx context.Context, regionName string) ([]core.Check, error) {
	region := d.Account.Region(regionName)
	identity, err := region.Identity(ctx)
	if err == nil {
		err = d.Account.Check(ctx, regionName)
	}
	if err != nil {
		return []core.Check{
			{Name: "AWS credentials", Result: core.CheckFailed, Detail: failure.Judge(err).Message},
			{Name: "AWS permissions", Result: core.CheckSkipped, Detail: "they need working credentials"},
		}, nil
	}
	queue := ""
	if regionName == d.Home {
		queue = d.Settings.Interruptions.Queue
	}
	checks := []core.Check{{Name: "AWS credentials", Result: core.CheckPassed, Detail: identity + " in " + regionName + ", as owner " + d.Settings.Owner}}
	checks = append(checks, d.examineIAM(ctx, region, identity, queue)...)
	for _, kind := range d.kinds {
		if examiner, ok := kind.(clients.Examiner); ok {
			checks = append(checks, examiner.Examine(ctx, regionName)...)
		}
	}
	return append(checks, d.examineQueue(ctx)), nil
}

// examineIAM tries some reads if it may not use the policy simulator.
func (d *Doctor) examineIAM(ctx context.Context, region *cloud.Region, identity, queue string) (checks []core.Check) {
	jobs, err := region.Access(ctx, identity, queue)
	if err == nil {
		return append(d.checkAccess("AWS", jobs), core.Check{Name: "iam:PassRole", Result: core.CheckSkipped, Detail: "only a spec says which roles are passed"})
	}
	for _, probe := range region.ProbeReads(ctx) {
		check := core.Check{Name: probe.Action, Result: core.CheckPassed, Detail: "allowed"}
		if probe.Err != nil {
			check.Result, check.Detail = core.CheckFailed, failure.Judge(probe.Err).Message
		}
		checks = append(checks, check)
	}
	return append(checks, core.Check{Name: "Other AWS permissions", Result: core.CheckSkipped, Detail: "they need IAM's policy simulator: " + failure.Judge(err).Message})
}

// checkAccess asks of a dry run only that it may read.
func (d *Doctor) checkAccess(system string, jobs []core.Access) []core.Check {
	if !d.Settings.DryRun {
		return core.CheckAccess(system, jobs)
	}
	for i, job := range jobs {
		jobs[i] = job.Only(func(permission string) bool {
			verb, _, inKubernetes := strings.Cut(permission, " ")
			_, call, _ := strings.Cut(permission, ":")
			return inKubernetes && slices.Contains([]string{"get", "list", "watch"}, verb) || cloud.AllowedInDryRun(call)
		})
		jobs[i].Job += ", in a dry run"
	}
	return core.CheckAccess(system, jobs)
}

// ExamineKubernetes checks the worker's cluster, and its permissions there. The first check is of the cluster.
func (d *Doctor) ExamineKubernetes(ctx context.Context, _ struct{}) ([]core.Check, error) {
	const name = "Kubernetes"
	if d.Cluster == nil {
		return []core.Check{{Name: name, Result: core.CheckSkipped, Detail: "the worker has no cluster"}}, nil
	}
	namespaces := slices.DeleteFunc(slices.Clone(d.Settings.Limits.Namespaces), func(name string) bool { return name == config.None })
	if len(d.Settings.Limits.Namespaces) == 0 {
		namespaces = append([]string{""}, d.Settings.Kubernetes.WatchNamespaces...)
	}
	jobs, err := d.Cluster.Access(ctx, namespaces)
	if err != nil {
		return []core.Check{{Name: name, Result: core.CheckFailed, Detail: failure.Judge(err).Message}}, nil
	}
	checks := []core.Check{{Name: name, Result: core.CheckPassed, Detail: d.Cluster.Address}}
	if err := d.Cluster.Check(ctx); err != nil {
		checks = append(checks, core.Check{Name: "Kubernetes cluster on record", Result: core.CheckFailed, Detail: failure.Judge(err).Message})
	}
	return append(checks, d.checkAccess(name, jobs)...), nil
}

func (d *Doctor) examineQueue(ctx context.Context) core.Check {
	check, queue := core.Check{Name: "Interruption queue", Result: core.CheckPassed}, d.Settings.Interruptions.Queue
	if queue == "" {
		check.Result, check.Detail = core.CheckSkipped, "interruptions.queue is not set"
		return check
	}
	depth, err := d.Account.Region(d.Home).QueueDepth(ctx, queue)
	var kept core.Unreadable
	if err == nil {
		kept, err = remote.QueryOpen[core.Unreadable](ctx, d.Temporal, core.UnreadableID(d.Home), core.QueryUnreadable)
	}
	if remote.IgnoreNotFound(err) != nil {
		check.Result, check.Detail = core.CheckFailed, failure.Judge(err).Message
		return check
	}
	check.Detail = queue + ", with about " + depth + " waiting"
	if kept.Count > 0 {
		check.Detail += fmt.Sprintf("; %d could not be read, and the workflow %s has them", kept.Count, core.UnreadableID(d.Home))
	}
	return check
}
