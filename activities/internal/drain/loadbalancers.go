package drain

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/panics"
)

// loadBalancers is the source of an instance's traffic: target groups and Classic Load Balancers.
type loadBalancers struct {
	optional
	*Activities
}

// targetListing is what some load balancers list, by instance id or address.
type targetListing struct {
	targets map[string][]observed.Registration
	// missing are the target groups that the settings name, and ELB lacks. One may stand for a group that is never read.
	missing []string
	// err is that of a listing which failed. What the other found still counts.
	err error
}

// whole returns nil if the listing can prove that an instance is no target.
func (t targetListing) whole() error {
	if t.err == nil && len(t.missing) > 0 {
		return core.Blockedf(core.TargetGroupNotFound, "loadBalancers.targetGroups names %s, which ELB does not have", core.Some(t.missing)).
			WithRemedy("Fix that setting.").Err()
	}
	return t.err
}

func (l loadBalancers) optedOut() bool {
	return slices.Contains(l.Settings.LoadBalancers.TargetGroups, config.None)
}

// list reads every load balancer that could send traffic into a VPC.
func (l loadBalancers) list(ctx context.Context, regionName, vpcID string, since time.Time) (listing targetListing) {
	region, named := l.Account.Region(regionName), l.Settings.LoadBalancers.TargetGroups
	var classic []string
	var classicErr, groupsErr error
	var reading sync.WaitGroup
	reading.Go(func() {
		defer panics.Recover(&classicErr)
		classic, classicErr = region.ClassicBalancers(ctx, vpcID, since)
	})

	// The setting may name groups of several regions.
	groups := slices.DeleteFunc(slices.Clone(named), func(arn string) bool { return !strings.Contains(arn, ":"+regionName+":") })
	if len(named) == 0 {
		groups, groupsErr = region.TargetGroups(ctx, vpcID, since)
	}
	reading.Wait()

	targets, absent, err := region.Registrations(ctx, slices.Concat(groups, classic), since)
	missing := slices.DeleteFunc(absent, func(group string) bool { return !slices.Contains(named, group) })
	return targetListing{targets: targets, missing: missing, err: cmp.Or(err, groupsErr, classicErr)}
}

// search gives each instance to a rule, with its targets.
func (l loadBalancers) search(ctx context.Context, batch drain.Batch, since time.Time, judge func(drain.Instance, []observed.Registration, targetListing) (drain.Result, error)) []drain.Result {
	listIn := onceEach(func(vpcID string) (targetListing, error) { return l.list(ctx, batch.Region, vpcID, since), nil })
	addresses := &addresses{Activities: l.Activities, batch: batch, since: since}
	return each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		if l.optedOut() {
			return drain.TargetsNotChecked(), nil
		}
		listing, _ := listIn(in.Placement.VPCID)
		targets, err := addresses.targetsOf(ctx, in, listing.targets)
		listing.err = cmp.Or(listing.err, err)
		return judge(in, targets, listing)
	})
}

func (l loadBalancers) find(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	// A storm's batches can share a search. Whatever destroys will search afresh.
	if !slices.ContainsFunc(batch.Instances, func(in drain.Instance) bool { return !in.Causes.Urgent(since) }) {
		since = since.Add(-l.Settings.Poll.Active)
	}
	return l.search(ctx, batch, since, func(in drain.Instance, targets []observed.Registration, listing targetListing) (drain.Result, error) {
		// A deadline does not wait for the load balancers that cannot be read. Evacuate looks in them again.
		hurried := len(targets) > 0 && in.Causes.Urgent(time.Now())
		err := listing.whole()
		if err != nil && !hurried {
			return drain.Result{}, err
		}
		result := drain.TargetsFound(in, targets)
		result.Partial = err != nil
		return result, nil
	})
}

func (l loadBalancers) guard(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	return l.search(ctx, batch, since, func(in drain.Instance, targets []observed.Registration, listing targetListing) (drain.Result, error) {
		result := drain.TargetsJoined(in, targets, since)
		if result.Verdict.State == core.Stale {
			return result, nil
		}
		return result, listing.whole()
	})
}

func (l loadBalancers) verify(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	return l.search(ctx, batch, since, func(in drain.Instance, targets []observed.Registration, listing targetListing) (drain.Result, error) {
		if err := listing.whole(); err != nil {
			return drain.Result{}, err
		}
		return drain.Deregistered(in, targets, l.Clock(since)), nil
	})
}

// targetsToChange has the targets of the chosen instances. Nothing can be registered for one that is down.
func targetsToChange(batch drain.Batch, chosen func(drain.Instance) bool) map[string][]observed.Registration {
	targets := map[string][]observed.Registration{}
	for _, in := range batch.Instances {
		if chosen(in) && !in.State.Down() && slices.ContainsFunc(in.Targets, observed.Registration.Ours) {
			targets[in.ID] = in.Targets
		}
	}
	return targets
}

func namesOf(targets []observed.Registration) string {
	var names []string
	for _, target := range targets {
		if target.Ours() {
			names = append(names, target.String())
		}
	}
	return core.Some(names)
}

func (l loadBalancers) cordon(ctx context.Context, batch drain.Batch) []drain.Result {
	targets := targetsToChange(batch, func(drain.Instance) bool { return true })
	errs := l.Account.Region(batch.Region).Deregister(ctx, targets)
	return each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		result := drain.Passed()
		if _, asked := targets[in.ID]; asked {
			// One of its groups may have agreed where another refused.
			result.Acted, result.Did = true, "deregistered it from "+namesOf(in.Targets)
		}
		return result, errs[in.ID]
	})
}

// evacuate waits out the deregistration delays, and finishes the searches that were partial.
func (l loadBalancers) evacuate(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	results := l.checkRecorded(ctx, batch, since)
	partial, places := where(batch, func(_ int, in drain.Instance) bool {
		return in.Sources[drain.LoadBalancers].Partial && !in.State.Down()
	})
	for n, result := range l.guard(ctx, partial, since) {
		foundNoMore := result.Passed() || result.Verdict.Reason == core.Watching
		if !foundNoMore {
			results[places[n]] = result
		}
	}
	return results
}

// checkRecorded reads only the load balancers in which the instances have targets on record.
func (l loadBalancers) checkRecorded(ctx context.Context, batch drain.Batch, since time.Time) []drain.Result {
	var groups []string
	for _, in := range batch.Instances {
		for _, target := range in.Targets {
			groups = append(groups, target.Group)
		}
	}
	slices.Sort(groups)
	listed, _, err := l.Account.Region(batch.Region).Registrations(ctx, slices.Compact(groups), since)
	return each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		if err != nil {
			return drain.Result{}, err
		}
		return drain.Deregistered(in, in.TargetsStillIn(listed), l.Clock(since)), nil
	})
}

func (l loadBalancers) restore(ctx context.Context, batch drain.Batch) []drain.Result {
	clock := l.Clock(time.Now())
	targets := targetsToChange(batch, func(in drain.Instance) bool { return !in.Sources[drain.LoadBalancers].Restored })
	errs := l.Account.Region(batch.Region).Register(ctx, targets)
	return each(batch, func(_ int, in drain.Instance) (drain.Result, error) {
		if errs[in.ID] != nil {
			return drain.Result{}, errs[in.ID]
		}
		if in.State.Down() {
			return restored(drain.Passed(), "it is not registered again, since no load balancer takes an instance that is "+in.State.Name), nil
		}
		return restored(drain.Rejoined(in, drain.LoadBalancers, clock), "it is registered in "+namesOf(in.Targets)), nil
	})
}

func (l loadBalancers) addRoles(ctx context.Context, region string, roles observed.Roles, instances []observed.Instance, since time.Time) (observed.Roles, error) {
	if l.optedOut() || roles.HostsWork() {
		return roles, nil
	}
	listIn := onceEach(func(vpcID string) (map[string][]observed.Registration, error) {
		listing := l.list(ctx, region, vpcID, since)
		return listing.targets, listing.whole()
	})
	for _, instance := range instances {
		listed, err := listIn(instance.VPCID)
		if err != nil {
			return roles, err
		}
		for _, target := range drain.TargetsOf(drain.Instance{ID: instance.ID}, instance, nil, listed) {
			if target.Ours() {
				roles = roles.With(observed.Roles{TargetGroups: []string{target.Group}})
			}
		}
	}
	return roles, nil
}

func (l loadBalancers) faults(ctx context.Context, region string, roles observed.Roles, instances []observed.Instance, since time.Time) (map[string]string, error) {
	if len(roles.TargetGroups) == 0 {
		return nil, nil
	}
	listed, deleted, err := l.Account.Region(region).Registrations(ctx, roles.TargetGroups, since)
	if err != nil {
		return nil, err
	}
	faults := map[string]string{}
	for _, instance := range instances {
		targets := drain.TargetsOf(drain.Instance{ID: instance.ID}, instance, nil, listed)
		for _, group := range roles.TargetGroups {
			healthy := slices.ContainsFunc(targets, func(t observed.Registration) bool { return t.Group == group && !t.Draining && !t.Unwell })
			if !healthy && !slices.Contains(deleted, group) {
				faults[instance.ID] = "is no healthy target of " + observed.Registration{Group: group}.GroupName()
			}
		}
	}
	return faults, nil
}

func (l loadBalancers) plan(ctx context.Context, batch drain.Batch, plans map[string]*core.Plan) []drain.Result {
	return l.search(ctx, batch, time.Now(), func(in drain.Instance, targets []observed.Registration, listing targetListing) (drain.Result, error) {
		for _, target := range targets {
			if target.Ours() {
				drain.PlanChange(plans[in.ID], "deregister %s from %s", target.Where(), target.GroupName())
			}
		}
		return drain.Passed(), listing.whole()
	})
}
