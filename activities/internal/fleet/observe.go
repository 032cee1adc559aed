package fleet

import (
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/checks"
	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/activities/internal/gates"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/observed"
)

// ObserveFleet finds out all that a Fleet operation needs for its next step.
func (a *Activities) ObserveFleet(ctx context.Context, wait core.Wait[fleet.ObserveRequest]) (fleet.Observation, error) {
	input := wait.For
	observer := observer{
		Activities: a,
		region:     a.Account.Region(input.Region),
		input:      input,
		resolved:   input.Resolved,
		trend:      input.Trend,
		roles:      input.Record.Roles,
	}
	return poll.ForChange(ctx, a.Pace(wait.Idle), wait, func(since time.Time) (fleet.Observation, error) {
		return observer.observe(ctx, since)
	})
}

// observer keeps what need not be read at every poll, and what one poll leaves for the next.
type observer struct {
	*Activities
	region   *cloud.Region
	input    fleet.ObserveRequest
	resolved *fleet.ResolvedVersions
	trend    fleet.Trend
	roles    observed.Roles
}

// observation is one poll of an observation.
type observation struct {
	*observer
	fleet.View
	since time.Time
	// clock is that of the listing of fleets.
	clock   core.Clock
	notices notices
	result  fleet.Observation
}

func (o *observer) observe(ctx context.Context, since time.Time) (fleet.Observation, error) {
	current := &observation{observer: o, since: since, View: fleet.View{Input: o.input}}
	if err := o.resolveIfDue(ctx); err != nil {
		current.result.Unresolved = new(failure.Judge(err))
	}
	current.result.Resolved = o.resolved
	steps := []func(context.Context) error{
		current.followDemand,
		current.readFleets,
		current.findTrouble,
		current.setDesired,
		current.findRoles,
		current.judgeCapacity,
		current.readChecks,
		current.chooseExclusion,
		current.planRemoval,
		current.countOutdated,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return fleet.Observation{}, err
		}
	}
	for _, member := range current.Members {
		current.result.Members = append(current.result.Members, member.Seen)
	}
	o.trend = current.Remembered()
	current.result.Trend, current.result.Size = o.trend, current.Size()
	current.result.Size.Draining = current.result.Removal.Draining
	current.countBusy(ctx)
	return current.result, nil
}

// countBusy only informs, so a read that fails leaves the counts out.
func (o *observation) countBusy(ctx context.Context) {
	if o.Reading == nil || o.Reading.Busy == nil {
		return
	}
	instances := 0
	for _, member := range o.Members {
		// Without weights, EC2's own count of units spares a listing.
		if !member.Listed && len(member.Fleet.Weights) == 0 {
			instances += int(member.Fleet.Fulfilled.Total())
			continue
		}
		listed := member.Instances
		if !member.Listed {
			var err error
			if listed, err = o.region.FleetInstances(ctx, member.Fleet); err != nil {
				return
			}
		}
		instances += len(slices.DeleteFunc(slices.Clone(listed), observed.Instance.Gone))
	}
	o.result.Size.Busy = min(len(o.Reading.Busy), instances)
	o.result.Size.Idle = instances - o.result.Size.Busy
}

// followDemand settles the capacity. A source that fails holds it, and stops nothing else.
func (o *observation) followDemand(ctx context.Context) error {
	o.Now, o.Capacity, o.result.Demand = time.Now().UTC(), o.input.Record.Capacity, core.Metf("")
	demand := o.input.Demand
	if demand == nil {
		return nil
	}
	since := o.since
	if demand.Metric != nil {
		since = o.Recently() // Each read is paid for, and a metric moves only by the minute.
	}
	reading, err := o.ReadDemand(ctx, o.input.Region, demand.DemandSource, since)
	if err != nil {
		o.result.Demand = failure.Judge(err)
	} else if o.result.Demand = observed.Credible(demand.DemandSource, reading, o.Now); o.result.Demand.State == core.Met {
		o.Reading = &reading
	}
	if !o.input.Record.Destroying {
		o.Capacity, o.Trend = fleet.Follow(*demand, o.Capacity, o.trend, o.Reading, o.Now)
	}
	return ctx.Err()
}

func (o *observation) readFleets(ctx context.Context) error {
	fleets, readAt, err := o.region.FleetsNamed(ctx, o.input.Name, o.since)
	if err != nil {
		return err
	}
	o.clock = o.Clock(readAt)
	record := &o.input.Record
	wanted := record.Wanted(o.resolved)
	for i, member := range record.Members {
		view, err := o.readMember(ctx, member, fleets)
		if err != nil {
			return err
		}
		o.Members = append(o.Members, &view)
		if &record.Members[i] == wanted {
			o.Wanted = &view
		}
	}
	o.result.Others, err = o.others(ctx, o.input.FleetName, *record, fleets)
	return err
}

func (o *observation) setDesired(ctx context.Context) (err error) {
	for _, member := range o.Members {
		switch {
		case member.Seen.Condition == fleet.Retiring:
			err = o.list(ctx, member)
		case member.Seen.Condition == fleet.Serving && o.Rolls():
			err = o.check(ctx, member)
		}
		if err != nil {
			return err
		}
	}
	// With one fleet, and that the wanted one, the opening of a window is not worth reporting.
	if len(o.Members) > 1 || o.Wanted == nil {
		if o.result.Hold, err = o.Hold(ctx, o.since); err != nil {
			return err
		}
		o.NextWindow, err = o.input.Replace.NextWindow(o.Now)
	}
	o.result.NextWindow, o.result.NewFleet.Desired = o.NextWindow, o.SetDesired()
	return err
}

// list reads a member's instances, once.
func (o *observation) list(ctx context.Context, member *fleet.MemberView) (err error) {
	if member.Listed {
		return nil
	}
	member.Listed = true
	member.Instances, err = o.region.FleetInstances(ctx, member.Fleet)
	return err
}

// check is list with the status checks.
func (o *observation) check(ctx context.Context, member *fleet.MemberView) error {
	if err := o.list(ctx, member); err != nil || member.Checked {
		return err
	}
	member.Checked = true
	return o.region.AddChecks(ctx, member.Instances)
}

func (o *observation) readChecks(ctx context.Context) error {
	request := o.input.Checks
	if len(request.Checks) == 0 {
		return nil
	}
	hash := ""
	if o.resolved != nil {
		hash = o.resolved.Hash()
	}
	occasion, due := o.ChecksDue(hash, o.result.Gate)
	if !due {
		return nil
	}
	request.Round += occasion
	o.Checks = new(checks.Read(ctx, o.Set, request))
	o.result.Checks = o.Checks
	return ctx.Err()
}

// planRemoval asks the shards only if the operation may have drains, or is about to.
func (o *observation) planRemoval(ctx context.Context) error {
	retiring := false
	for _, member := range o.Members {
		retiring = retiring || member.Seen.Condition == fleet.Retiring
		if member.Seen.Desired != nil && member.HasExcess() {
			if err := o.list(ctx, member); err != nil {
				return err
			}
		}
	}
	if !o.input.Drain.Busy && !retiring {
		o.result.Removal = fleet.PlanRemoval(o.View, nil)
		if len(o.result.Removal.Submit) == 0 {
			return nil
		}
	}
	drains, err := o.fleetDrains(ctx, o.input.Region, drain.FleetDrainsRequest{Fleet: o.input.Name, Reported: o.input.Drain.Reported}, o.since)
	if err != nil {
		// Nothing is removed meanwhile, and all else goes on.
		o.result.Removal = fleet.Removal{Verdict: failure.Judge(err)}
		return ctx.Err()
	}
	for _, member := range o.Members {
		if member.Seen.Condition == fleet.Retiring && fleet.Emptied(member, drains, o.clock) {
			member.Seen.Condition = fleet.Retired
		}
	}
	o.result.Removal = fleet.PlanRemoval(o.View, drains)
	return nil
}

// others is fleet.Others, less the cancelled fleets that have no instance
// left. Their state says "running" until the last has finished shutting down.
func (a *Activities) others(ctx context.Context, name observed.FleetName, record fleet.Record, fleets []observed.Fleet) (others []fleet.Observed, err error) {
	for _, other := range fleet.Others(name, record, fleets, a.Settings.Owner) {
		if other.State.Lingering() {
			instances, err := a.Account.Region(name.Region).FleetInstances(ctx, observed.Fleet{ID: other.ID})
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(instances, func(instance observed.Instance) bool { return !instance.Gone() }) {
				continue
			}
		}
		others = append(others, other)
	}
	return others, nil
}

// resolveIfDue resolves the request again when that is due.
func (o *observer) resolveIfDue(ctx context.Context) error {
	if o.input.Record.Destroying || o.resolved != nil && time.Since(o.resolved.At) < o.Settings.Poll.Config {
		return nil
	}
	resolved, err := o.region.Resolve(ctx, o.input.Request)
	if err != nil {
		return err
	}
	if resolved.Hashes, err = fleet.Hashes(o.input.Request, resolved); err != nil {
		return err
	}
	resolved.At, o.resolved = time.Now().UTC(), &resolved
	return nil
}

// readMember says where a member stands.
func (o *observation) readMember(ctx context.Context, member fleet.Member, listed []observed.Fleet) (view fleet.MemberView, err error) {
	var described *observed.Fleet
	if i := slices.IndexFunc(listed, member.Is); i >= 0 {
		described = &listed[i]
	} else if member.ID != "" {
		// It may have lost its tags, and a listing can skip an entry while its pages shift.
		if described, err = o.region.Fleet(ctx, member.ID); err != nil {
			return view, err
		}
	}
	view = fleet.MemberView{Member: member, Seen: fleet.Observe(member, described, o.clock)}
	if view.Seen.Condition == fleet.Vanished && member.ID != "" {
		var gone bool
		if gone, err = o.region.FleetGone(ctx, member.ID); !gone {
			view.Seen.Condition = fleet.Unconfirmed
		}
	}
	if described == nil {
		return view, err
	}
	// A read may still show whose the fleet was before we adopted it.
	if o.clock.Shows(member.Claimed) {
		if err := o.stillHeld(ctx, o.input.FleetName, *described); err != nil {
			return view, err
		}
	}
	view.Fleet = *described
	view.Whole = fleet.Fulfilled(*described, described.Target).State == core.Met
	view.JustResized = member.Resize != nil && !o.clock.Shows(member.Resize.At)
	view.Seen.Excluded = member.Excluded
	if member.Excluded != nil && len(member.Excluded.Weights) > 0 {
		view.Fleet.Weights = member.Excluded.Weights
	}
	if described.State == "failed" {
		view.Seen.Cause = quote(o.whyFailed(ctx, described.ID))
	}
	return view, nil
}

// judgeCapacity holds the wanted fleet against its gates. Status checks matter only
// while capacity is new, or another fleet is being retired on the strength of it.
func (o *observation) judgeCapacity(ctx context.Context) (err error) {
	if o.Wanted == nil || o.Wanted.Seen.Desired == nil {
		return nil
	}
	member, gate := o.Wanted, &o.result.Gate
	needed := member.Seen.Desired.Needed
	succeeding := slices.ContainsFunc(o.input.Record.Members, func(other fleet.Member) bool {
		return other.Token != member.Token && other.State() != fleet.MemberCancelled
	})
	*gate = fleet.Fulfilled(member.Fleet, needed)
	if said := quote(o.shortage(ctx, member)); gate.State != core.Met && said != "" {
		gate.Message += "; " + said
	}
	if gate.State == core.Met && needed.Total() > 0 && (member.Grown() || succeeding) {
		err = o.checkServing(ctx)
		*gate = fleet.Ready(member.Fleet, member.Instances, needed)
	}
	// Probes are for new capacity. To go on with them would be to hold a retirement up on one bad answer.
	if err == nil && gate.State == core.Met && o.input.Inside.Agent && member.Grown() {
		working := slices.DeleteFunc(slices.Clone(member.Instances), func(i observed.Instance) bool { return ready.Working(i, nil).State != core.Met })
		var inside map[string][]ready.Gate
		inside, err = gates.JudgeInside(ctx, o.Set, o.region, working, o.input.Inside)
		*gate = fleet.ReadyInside(member.Fleet, working, needed, inside)
	}
	member.Whole = gate.State == core.Met
	return err
}
