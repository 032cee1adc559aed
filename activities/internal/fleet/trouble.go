package fleet

import (
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/remote"
)

// notices are the spot trouble of a region, with the threats by fleet.
type notices struct {
	marks   []drain.SpotMark
	threats map[string][]drain.Threat
	// recommended matter only to the fleets that rebalance.
	recommended []drain.Threat
}

// readNotices asks the shards once for all the operations of a region.
func (a *Activities) readNotices(ctx context.Context, region string, since time.Time) (notices, error) {
	if a.Settings.Interruptions.Queue == "" {
		return notices{}, nil
	}
	shared, _ := a.notices.LoadOrStore(region, &poll.Shared[notices]{Read: func(ctx context.Context) (notices, error) {
		// Every fleet's observation waits for it.
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		shards, err := remote.QueryShards[drain.SpotTrouble](ctx, a.Temporal, region, drain.QuerySpotTrouble)
		all := notices{threats: map[string][]drain.Threat{}}
		for _, shard := range shards {
			if shard == nil {
				continue
			}
			all.marks, all.recommended = append(all.marks, shard.Marks...), append(all.recommended, shard.Recommended...)
			for _, threat := range shard.Threats {
				all.threats[threat.FleetID] = append(all.threats[threat.FleetID], threat)
			}
		}
		return all, err
	}})
	all, _, err := shared.(*poll.Shared[notices]).Since(ctx, since)
	return all, err
}

// ReadSpotMarks returns the spot capacity of a region that is marked unavailable.
func (a *Activities) ReadSpotMarks(ctx context.Context, region string) ([]drain.SpotMark, error) {
	all, err := a.readNotices(ctx, region, time.Now())
	return drain.Unavailable(all.marks, time.Now()), err
}

// findTrouble gives the instances of the live fleets their risks.
func (o *observation) findTrouble(ctx context.Context) (err error) {
	if o.input.Record.Destroying {
		return nil
	}
	// Not to know a risk only keeps instances, so it stops nothing else.
	impaired, err := o.region.Impaired(ctx, time.Now().Truncate(o.Settings.Poll.Sweep))
	if err != nil {
		o.result.Unchecked = "no sick instance is replaced: " + failure.Judge(err).Message
	}
	if o.notices, err = o.readNotices(ctx, o.input.Region, o.since); err != nil {
		o.RisksUnknown, o.result.Unchecked = true, "no successor is launched, and no surplus removed: "+failure.Judge(err).Message
	}
	for _, member := range o.Members {
		threats := fleet.ActiveThreats(slices.Concat(o.notices.threats[member.Seen.ID], impaired[member.Seen.ID]), o.input.Health, o.Now)
		if member.Fleet.Rebalances {
			threats = slices.Concat(o.notices.recommended, threats)
			if o.Settings.Interruptions.Queue == "" {
				o.result.Unchecked = "the worker has no interruptions.queue, so it cannot tell which instances EC2 has replaced for rebalancing"
			}
		}
		if len(threats) == 0 || member.Seen.Condition != fleet.Serving {
			continue
		}
		if err := o.check(ctx, member); err != nil {
			return err
		}
		fleet.MarkRisks(member.Instances, threats)
	}
	return ctx.Err()
}

// chooseExclusion has a fleet take on marks only while it is about to launch, so that
// one warning does not modify every fleet. It keeps them until they run out.
func (o *observation) chooseExclusion(ctx context.Context) error {
	var seen *fleet.Observed
	var marks []drain.SpotMark
	switch {
	case o.result.NewFleet.Desired != nil:
		seen, marks = &o.result.NewFleet, o.notices.marks
	case o.Wanted != nil:
		seen, marks = &o.Wanted.Seen, o.marksOf(ctx, o.Wanted)
	default:
		return nil
	}
	seen.Excluded = nil
	marks = drain.Unavailable(marks, o.Now)
	if len(marks) == 0 {
		return nil
	}
	offers, err := o.region.Offers(ctx, o.input.Request)
	if err != nil && failure.Judge(err).State == core.Pending {
		return err
	}
	// A worker that may not read subnets goes without exclusions, which only help.
	seen.Excluded = fleet.Avoid(offers, marks)
	return nil
}

// marksOf returns the capacity pools that a live fleet has reason to avoid.
func (o *observation) marksOf(ctx context.Context, member *fleet.MemberView) []drain.SpotMark {
	var marks []drain.SpotMark
	aboutToLaunch := float64(member.Seen.Desired.Asked.Spot) > member.Fleet.Fulfilled.Spot
	if aboutToLaunch {
		marks = append(marks, o.notices.marks...)
	}
	marks = append(marks, o.shortage(ctx, member).Marks...)
	if member.Excluded != nil {
		marks = append(marks, member.Excluded.Marks...)
	}
	return marks
}

// shortage is what the history says of a pool that has been short for longer than a launch should take.
func (o *observation) shortage(ctx context.Context, member *fleet.MemberView) cloud.LaunchTrouble {
	const polls = 5
	launchTime := polls * o.Settings.Poll.Active
	if since := member.Seen.Desired.ShortSince; since.IsZero() || o.Now.Sub(since) < launchTime {
		return cloud.LaunchTrouble{}
	}
	return o.region.LastLaunchTrouble(ctx, member.Fleet.ID, launchTime)
}

// whyFailed reads a fleet's history a second time if need be. It may lag behind the fleet's state, and no later observation will ask.
func (o *observation) whyFailed(ctx context.Context, id string) cloud.LaunchTrouble {
	trouble := o.region.LaunchTrouble(ctx, id)
	if trouble.Said == "" && trouble.Err == nil && poll.Sleep(ctx, o.Settings.Poll.Active) == nil {
		return o.region.LaunchTrouble(ctx, id)
	}
	return trouble
}

// quote words EC2's reason why a fleet cannot launch. It only explains, so a failure to read it stops nothing.
func quote(trouble cloud.LaunchTrouble) string {
	switch {
	case trouble.Err != nil:
		return "its history cannot be read (" + failure.Judge(trouble.Err).Message + ")"
	case trouble.Said != "":
		return "EC2 says " + trouble.Said
	}
	return ""
}
