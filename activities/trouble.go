package activities

import (
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// notices are the spot trouble of a region, with the threats by fleet.
type notices struct {
	marks   []model.SpotMark
	threats map[string][]model.Threat
}

// readNotices asks the shards once for all the operations of a region.
func (o *outside) readNotices(ctx context.Context, region string, since time.Time) (notices, error) {
	if o.settings.Interruptions.Queue == "" {
		return notices{}, nil
	}
	shared, _ := o.notices.LoadOrStore(region, &poll.Shared[notices]{Read: func(ctx context.Context) (notices, error) {
		// Every fleet's look waits for it.
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		shards, err := remote.QueryShards[model.SpotTrouble](ctx, o.temporal, region, model.QuerySpotTrouble)
		all := notices{threats: map[string][]model.Threat{}}
		for _, shard := range shards {
			if shard == nil {
				continue
			}
			all.marks = append(all.marks, shard.Marks...)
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
func (d *Drains) ReadSpotMarks(ctx context.Context, region string) ([]model.SpotMark, error) {
	all, err := d.readNotices(ctx, region, time.Now())
	return decide.Unavailable(all.marks, time.Now()), err
}

// TellFleets has the fleets of doomed instances launch their successors at once.
func (d *Drains) TellFleets(ctx context.Context, wait stageWait) (model.StageResults, error) {
	var fleetIDs []string
	var results model.StageResults
	for _, s := range wait.For.Subjects {
		fleetIDs, results.Results = append(fleetIDs, s.Place.Pool), append(results.Results, passed())
	}
	_ = Outside{d.outside}.WakeFleets(ctx, wait.For.Region, fleetIDs) // Each looks by itself within an idle poll.
	return results, nil
}

// findTrouble gives the instances of the live fleets their fates.
func (l *look) findTrouble(ctx context.Context) (err error) {
	if l.question.Record.Destroying {
		return nil
	}
	// Not to know a fate only keeps instances, so it stops nothing else.
	impaired, err := l.region.Impaired(ctx, time.Now().Truncate(l.settings.Poll.Sweep))
	if err != nil {
		l.answer.Unchecked = "no sick instance is replaced: " + judge(err).Message
	}
	if l.notices, err = l.readNotices(ctx, l.question.Region, l.since); err != nil {
		l.FatesUnknown, l.answer.Unchecked = true, "no successor is launched, and no surplus removed: "+judge(err).Message
	}
	for i, pool := range l.Pools {
		threats := decide.Looming(slices.Concat(l.notices.threats[pool.Seen.ID], impaired[pool.Seen.ID]), l.question.Health, l.Now)
		if len(threats) == 0 || pool.Seen.Standing != model.Serving {
			continue
		}
		if err := l.check(ctx, i); err != nil {
			return err
		}
		decide.Doom(l.Pools[i].Instances, threats)
	}
	return ctx.Err()
}

// chooseDetour has a fleet take on marks only while it is about to launch, so that
// one warning does not modify every fleet. It keeps them until they run out.
func (l *look) chooseDetour(ctx context.Context) error {
	seen, marks := &l.answer.Newcomer, l.notices.marks
	if seen.Aim == nil {
		if l.Wanted < 0 {
			return nil
		}
		pool := &l.Pools[l.Wanted]
		if seen = &pool.Seen; float64(seen.Aim.Asked.Spot) <= pool.Fleet.Fulfilled.Spot {
			marks = nil
		}
		if marks = slices.Concat(marks, l.shortage(ctx, *pool).Marks); pool.Member.Detour != nil {
			marks = append(marks, pool.Member.Detour.Marks...)
		}
	}
	if marks, seen.Detour = decide.Unavailable(marks, l.Now), nil; len(marks) == 0 {
		return nil
	}
	offers, err := l.region.Offers(ctx, l.question.Request)
	if err != nil && judge(err).State == model.Pending {
		return err
	}
	// A worker that may not read subnets goes without detours, which only help.
	seen.Detour = decide.Avoid(offers, marks)
	return nil
}

// shortage is what the history says of a pool that has been short for longer than a launch should take.
func (l *look) shortage(ctx context.Context, pool decide.Pool) cloud.LaunchTrouble {
	const polls = 5
	patience := polls * l.settings.Poll.Active
	if since := pool.Seen.Aim.ShortSince; since.IsZero() || l.Now.Sub(since) < patience {
		return cloud.LaunchTrouble{}
	}
	return l.region.LastLaunchTrouble(ctx, pool.Fleet.ID, patience)
}

// whyFailed reads a fleet's history a second time if need be. It may lag behind the fleet's state, and no later look will ask.
func (l *look) whyFailed(ctx context.Context, id string) cloud.LaunchTrouble {
	trouble := l.region.LaunchTrouble(ctx, id)
	if trouble.Said == "" && trouble.Err == nil && poll.Sleep(ctx, l.settings.Poll.Active) == nil {
		return l.region.LaunchTrouble(ctx, id)
	}
	return trouble
}

// quote words EC2's reason why a fleet cannot launch. It only explains, so a failure to read it stops nothing.
func quote(trouble cloud.LaunchTrouble) string {
	switch {
	case trouble.Err != nil:
		return "its history cannot be read (" + judge(trouble.Err).Message + ")"
	case trouble.Said != "":
		return "EC2 says " + trouble.Said
	}
	return ""
}
