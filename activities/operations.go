package activities

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Operations let one workflow reach another, and report on the worker itself.
type Operations struct{ *outside }

// ForwardSpec applies a spec under its right id.
func (o *Operations) ForwardSpec(ctx context.Context, apply model.Apply) (struct{}, error) {
	_, err := o.temporal.Apply(ctx, apply)
	return struct{}{}, err
}

// MirrorStatus returns another operation's status, once it has answered the request, if one is named.
func (o *Operations) MirrorStatus(ctx context.Context, wait model.Wait[model.Request]) (model.Status, error) {
	return poll.ForChange(ctx, o.pace(false), wait, func(time.Time) (model.Status, error) {
		status, err := o.temporal.Status(ctx, &remote.Run{ID: wait.For.ID})
		if err != nil || wait.For.RequestID == "" {
			return status, err
		}
		switch receipt, answered := status.Receipt(wait.For.RequestID); {
		case !answered && !status.Phase.Closed():
			return status, model.Mootf("%s has yet to read the spec", wait.For.ID).Err()
		case answered && !receipt.Accepted:
			status.Phase, status.Reason, status.Message, status.Halt = model.Failed, model.ForwardRefused, receipt.Message, nil
		}
		return status, nil
	})
}

// ReadFleetRecord returns a Fleet operation's record, which is empty if it is not running.
func (o *Operations) ReadFleetRecord(ctx context.Context, name model.FleetName) (model.FleetRecord, error) {
	record, err := remote.QueryOpen[model.FleetRecord](ctx, o.temporal, name.OperationID(), model.QueryFleet)
	return record, remote.IgnoreNotFound(err)
}

// ExamineAWS checks the worker's credentials, and its permissions to read.
func (o *Operations) ExamineAWS(ctx context.Context, regionName string) ([]model.Check, error) {
	region := o.account.Region(regionName)
	arn, err := region.Identity(ctx)
	if err != nil {
		return []model.Check{
			{Name: "AWS credentials", Result: model.CheckFailed, Detail: judge(err).Message},
			{Name: "AWS permissions", Result: model.CheckSkipped, Detail: "they need working credentials"},
		}, nil
	}
	checks := []model.Check{{Name: "AWS credentials", Result: model.CheckPassed, Detail: arn + " in " + regionName + ", as owner " + o.settings.Owner}}
	for _, probe := range region.ProbeReads(ctx) {
		check := model.Check{Name: probe.Action, Result: model.CheckPassed, Detail: "allowed"}
		if probe.Err != nil {
			check.Result, check.Detail = model.CheckFailed, judge(probe.Err).Message
		}
		checks = append(checks, check)
	}
	checks = append(checks, o.examineSources(ctx, regionName)...)
	return append(checks, model.Check{Name: "Other AWS permissions", Result: model.CheckSkipped, Detail: "those that change or name a resource are not tried"}), nil
}

// ExamineKubernetes checks that the worker can read its cluster, and the namespaces that it watches.
func (o *Operations) ExamineKubernetes(ctx context.Context, _ struct{}) (model.Check, error) {
	const name = "Kubernetes"
	if o.cluster == nil {
		return model.Check{Name: name, Result: model.CheckSkipped, Detail: "the worker has no cluster"}, nil
	}
	err := o.cluster.Probe(ctx)
	for _, namespace := range o.settings.Kubernetes.WatchNamespaces {
		if err == nil {
			_, err = o.cluster.ReadSet(ctx, config.ScaleDown{Namespace: namespace}, o.settings.Owner, time.Now())
		}
	}
	if err != nil {
		return model.Check{Name: name, Result: model.CheckFailed, Detail: judge(err).Message}, nil
	}
	return model.Check{Name: name, Result: model.CheckPassed, Detail: o.cluster.Host}, nil
}

// examineSources checks the queue, and each place in AWS where a drain looks for work.
func (o *Operations) examineSources(ctx context.Context, regionName string) (checks []model.Check) {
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
	add("ECS", len(o.settings.ECS.Clusters) > 0, "ecs.clusters is not set", func() (string, error) {
		_, err := o.containersOf(ctx, regionName, []string{"i-0"}, time.Now())
		return model.Some(o.settings.ECS.Clusters), err
	})
	add("Load balancers", !slices.Contains(o.settings.LoadBalancers.TargetGroups, config.None), "loadBalancers.targetGroups is none", func() (string, error) {
		_, err := (&Drains{o.outside}).registrations(ctx, model.DrainBatch{Region: regionName}, time.Now())
		return "target groups can be read", err
	})
	queue := o.settings.Interruptions.Queue
	add("Interruption queue", queue != "", "interruptions.queue is not set", func() (string, error) {
		depth, err := o.account.Region(o.home).QueueDepth(ctx, queue)
		if err != nil {
			return "", err
		}
		detail := queue + ", with about " + depth + " waiting"
		kept, err := remote.QueryOpen[model.Unreadable](ctx, o.temporal, model.UnreadableID(o.home), model.QueryUnreadable)
		if kept.Count > 0 {
			detail += fmt.Sprintf("; %d could not be read, and the workflow %s has them", kept.Count, model.UnreadableID(o.home))
		}
		return detail, remote.IgnoreNotFound(err)
	})
	return checks
}
