package activities

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// searchTargets looks for a batch's instances in every target group that they could be in. It also returns the groups that do not exist.
func (d *Drains) searchTargets(ctx context.Context, batch model.DrainBatch, since time.Time) (found map[string][]model.Registration, absent []string, err error) {
	region, named := d.account.Region(batch.Region), d.settings.LoadBalancers.TargetGroups
	// The setting may name groups of several regions.
	groups := slices.DeleteFunc(slices.Clone(named), func(arn string) bool { return !strings.Contains(arn, ":"+batch.Region+":") })
	if slices.Contains(named, config.None) {
		return nil, nil, nil
	}
	if len(named) == 0 {
		vpcs := make([]string, len(batch.Subjects))
		for i, s := range batch.Subjects {
			vpcs[i] = s.Place.VPCID
		}
		if groups, err = region.TargetGroups(ctx, vpcs, since); err != nil {
			return nil, nil, err
		}
	}
	return region.Registrations(ctx, groups, since)
}

// registrations is searchTargets for a proof. A group that the settings name and ELB lacks may stand for one that is never read.
func (d *Drains) registrations(ctx context.Context, batch model.DrainBatch, since time.Time) (map[string][]model.Registration, error) {
	found, absent, err := d.searchTargets(ctx, batch, since)
	if len(absent) > 0 && len(d.settings.LoadBalancers.TargetGroups) > 0 {
		return nil, model.Blockedf(model.TargetGroupNotFound, "loadBalancers.targetGroups names %s, which ELB does not have", model.Some(absent)).WithRemedy("Mend that setting.").Err()
	}
	return found, err
}

// FindTargets finds the instances in load balancers' target groups.
func (d *Drains) FindTargets(ctx context.Context, wait stageWait) (model.StageResults, error) {
	return watch(ctx, d.pace(wait.Idle), wait, func(since time.Time) ([]model.StageResult, error) {
		// A storm's batches can share a search. Whatever destroys will search afresh.
		if !slices.ContainsFunc(wait.For.Subjects, func(s model.Subject) bool { return !decide.Urgent(s.Causes, since) }) {
			since = since.Add(-d.settings.Poll.Active)
		}
		found, _, err := d.searchTargets(ctx, wait.For, since)
		return each(wait.For.Subjects, func(_ int, s model.Subject) (model.StageResult, error) {
			return decide.TargetsFound(s, found[s.InstanceID]), nil
		}), err
	})
}

// DeregisterTargets stops new connections to the instances.
func (d *Drains) DeregisterTargets(ctx context.Context, wait stageWait) (model.StageResults, error) {
	results, targets := d.permit(ctx, wait.For, time.Now()), map[string][]model.Registration{}
	for i, s := range wait.For.Subjects {
		if results[i].Passed() && !s.Life.Down() {
			targets[s.InstanceID] = s.Targets
		}
	}
	errs := d.account.Region(wait.For.Region).Deregister(ctx, targets)
	for i, s := range wait.For.Subjects {
		if _, asked := targets[s.InstanceID]; asked {
			acted(&results[i], errs[s.InstanceID])
			results[i].Acted = true // One of its groups may have agreed where another refused.
		}
	}
	return model.StageResults{Results: results}, nil
}

// AwaitConnections waits out the deregistration delay.
func (d *Drains) AwaitConnections(ctx context.Context, wait stageWait) (model.StageResults, error) {
	var groups []string
	for _, s := range wait.For.Subjects {
		for _, target := range s.Targets {
			groups = append(groups, target.Group)
		}
	}
	slices.Sort(groups)
	groups = slices.Compact(groups)
	return watch(ctx, d.pace(wait.Idle), wait, func(since time.Time) ([]model.StageResult, error) {
		listed, _, err := d.account.Region(wait.For.Region).Registrations(ctx, groups, since)
		return each(wait.For.Subjects, func(_ int, s model.Subject) (model.StageResult, error) {
			return decide.Deregistered(s, listed[s.InstanceID], d.clock(since)), nil
		}), err
	})
}
