package activities

import (
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// SurveyFleet finds out all that a Fleet operation needs for its next step.
func (f *Fleets) SurveyFleet(ctx context.Context, wait model.Wait[model.FleetQuestion]) (model.FleetSurvey, error) {
	s := surveyor{outside: f.outside, region: f.account.Region(wait.For.Region), question: wait.For, pins: wait.For.Pins, trend: wait.For.Trend}
	return poll.ForChange(ctx, f.pace(wait.Idle), wait, func(since time.Time) (model.FleetSurvey, error) { return s.survey(ctx, since) })
}

// surveyor keeps what need not be read at every poll, and what one poll leaves for the next.
type surveyor struct {
	*outside
	region   *cloud.Region
	question model.FleetQuestion
	pins     *model.Pins
	trend    model.Trend
}

// look is one poll of a survey.
type look struct {
	*surveyor
	decide.Outlook
	since time.Time
	// clock is that of the listing of fleets.
	clock   decide.Clock
	notices notices
	answer  model.FleetSurvey
}

func (s *surveyor) survey(ctx context.Context, since time.Time) (model.FleetSurvey, error) {
	l := &look{surveyor: s, since: since, Outlook: decide.Outlook{Question: s.question}}
	if err := s.repin(ctx); err != nil {
		l.answer.Unresolved = new(judge(err))
	}
	l.answer.Pins, l.Wanted = s.pins, decide.Wanted(s.question.Record, s.pins)
	for _, step := range []func(context.Context) error{l.followDemand, l.sightFleets, l.findTrouble, l.takeAim, l.judgeCapacity, l.chooseDetour, l.planRemoval} {
		if err := step(ctx); err != nil {
			return model.FleetSurvey{}, err
		}
	}
	for _, pool := range l.Pools {
		l.answer.Members = append(l.answer.Members, pool.Seen)
	}
	s.trend = l.Remembered()
	l.answer.Trend, l.answer.Size = s.trend, l.Size()
	l.answer.Size.Draining = l.answer.Removal.Draining
	return l.answer, nil
}

// followDemand settles the capacity. A source that fails holds it, and stops nothing else.
func (l *look) followDemand(ctx context.Context) error {
	l.Now, l.Capacity, l.answer.Demand = time.Now().UTC(), l.question.Record.Capacity, model.Metf("")
	demand := l.question.Demand
	if demand == nil {
		return nil
	}
	since := l.since
	if demand.Metric != nil {
		since = l.lately() // Each read is paid for, and a metric moves only by the minute.
	}
	reading, err := l.readDemand(ctx, l.question.Region, demand.DemandSource, since)
	if err != nil {
		l.answer.Demand = judge(err)
	} else if l.answer.Demand = decide.Credible(demand.DemandSource, reading, l.Now); l.answer.Demand.State == model.Met {
		l.Reading = &reading
	}
	if !l.question.Record.Destroying {
		l.Capacity, l.Trend = decide.Follow(*demand, l.Capacity, l.trend, l.Reading, l.Now)
	}
	return ctx.Err()
}

func (l *look) sightFleets(ctx context.Context) error {
	fleets, readAt, err := l.region.FleetsNamed(ctx, l.question.Name, l.since)
	if err != nil {
		return err
	}
	l.clock, l.Pools = l.outside.clock(readAt), make([]decide.Pool, len(l.question.Record.Members))
	for i, member := range l.question.Record.Members {
		if l.Pools[i], err = l.pool(ctx, member, fleets); err != nil {
			return err
		}
	}
	l.answer.Others, err = l.others(ctx, l.question.FleetName, l.question.Record, fleets)
	return err
}

func (l *look) takeAim(ctx context.Context) (err error) {
	for i, pool := range l.Pools {
		switch {
		case pool.Seen.Standing == model.Retiring:
			err = l.list(ctx, i)
		case pool.Seen.Standing == model.Serving && l.Rolls():
			err = l.check(ctx, i)
		}
		if err != nil {
			return err
		}
	}
	// With one fleet, and that the wanted one, the opening of a window is no news.
	if len(l.Pools) > 1 || l.Wanted < 0 {
		l.NextWindow, err = l.question.Replace.NextWindow(l.Now)
	}
	l.answer.NextWindow, l.answer.Newcomer.Aim = l.NextWindow, l.TakeAim()
	return err
}

// list reads a pool's instances, once.
func (l *look) list(ctx context.Context, i int) (err error) {
	if pool := &l.Pools[i]; !pool.Listed {
		pool.Instances, err = l.region.FleetInstances(ctx, pool.Fleet)
		pool.Listed = true
	}
	return err
}

// check is list with the status checks.
func (l *look) check(ctx context.Context, i int) error {
	pool := &l.Pools[i]
	if err := l.list(ctx, i); err != nil || pool.Checked {
		return err
	}
	pool.Checked = true
	return l.region.AddChecks(ctx, pool.Instances)
}

// planRemoval asks the shards only if the operation may have drains, or is about to.
func (l *look) planRemoval(ctx context.Context) error {
	retiring := false
	for i, pool := range l.Pools {
		if retiring = retiring || pool.Seen.Standing == model.Retiring; pool.Seen.Aim != nil && pool.HasExcess() {
			if err := l.list(ctx, i); err != nil {
				return err
			}
		}
	}
	if !l.question.Drain.Busy && !retiring {
		if l.answer.Removal = decide.Removal(l.Outlook, nil); len(l.answer.Removal.Submit) == 0 {
			return nil
		}
	}
	drains, err := l.fleetDrains(ctx, l.question.Region, model.DrainsQuestion{Fleet: l.question.Name, Reported: l.question.Drain.Reported}, l.since)
	if err != nil {
		// Nothing is removed meanwhile, and all else goes on.
		l.answer.Removal = model.Removal{Verdict: judge(err)}
		return ctx.Err()
	}
	for i, pool := range l.Pools {
		if pool.Seen.Standing == model.Retiring && decide.Emptied(pool, drains, l.clock) {
			l.Pools[i].Seen.Standing = model.Retired
		}
	}
	l.answer.Removal = decide.Removal(l.Outlook, drains)
	return nil
}

// others is decide.Others, less the cancelled fleets that have no instance
// left. Their state says "running" until the last has finished shutting down.
func (o *outside) others(ctx context.Context, name model.FleetName, record model.FleetRecord, fleets []model.Fleet) (others []model.Sighting, err error) {
	for _, other := range decide.Others(name, record, fleets, o.settings.Owner) {
		if other.State.Lingering() {
			instances, err := o.account.Region(name.Region).FleetInstances(ctx, model.Fleet{ID: other.ID})
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(instances, func(instance model.Instance) bool { return !instance.Gone() }) {
				continue
			}
		}
		others = append(others, other)
	}
	return others, nil
}

// repin resolves the request again when that is due.
func (s *surveyor) repin(ctx context.Context) error {
	if s.question.Record.Destroying || s.pins != nil && time.Since(s.pins.At) < s.settings.Poll.Config {
		return nil
	}
	pins, err := s.region.Resolve(ctx, s.question.Request)
	if err != nil {
		return err
	}
	if pins.Hashes, err = decide.Hashes(s.question.Request, pins); err != nil {
		return err
	}
	pins.At, s.pins = time.Now().UTC(), &pins
	return nil
}

// pool says where a member stands.
func (l *look) pool(ctx context.Context, member model.Member, listed []model.Fleet) (pool decide.Pool, err error) {
	var fleet *model.Fleet
	if i := slices.IndexFunc(listed, member.Is); i >= 0 {
		fleet = &listed[i]
	} else if member.ID != "" {
		// It may have lost its tags, and a listing can skip an entry while its pages shift.
		if fleet, err = l.region.Fleet(ctx, member.ID); err != nil {
			return pool, err
		}
	}
	pool = decide.Pool{Member: member, Seen: decide.Sight(member, fleet, l.clock)}
	if pool.Seen.Standing == model.Vanished && member.ID != "" {
		var gone bool
		if gone, err = l.region.FleetGone(ctx, member.ID); !gone {
			pool.Seen.Standing = model.Unconfirmed
		}
	}
	if fleet == nil {
		return pool, err
	}
	pool.Fleet, pool.Whole, pool.Seen.Detour = *fleet, decide.Fulfilled(*fleet, fleet.Target).State == model.Met, member.Detour
	if member.Detour != nil && len(member.Detour.Weights) > 0 {
		pool.Fleet.Weights = member.Detour.Weights
	}
	if fleet.State == "failed" {
		pool.Seen.Cause = quote(l.whyFailed(ctx, fleet.ID))
	}
	return pool, nil
}

// judgeCapacity holds the wanted fleet against its gates. Status checks matter only
// while capacity is new, or another fleet is being retired on the strength of it.
func (l *look) judgeCapacity(ctx context.Context) (err error) {
	if l.Wanted < 0 || l.Pools[l.Wanted].Seen.Aim == nil {
		return nil
	}
	pool, gate := &l.Pools[l.Wanted], &l.answer.Gate
	needed := pool.Seen.Aim.Needed
	succeeding := slices.ContainsFunc(l.question.Record.Members, func(other model.Member) bool {
		return other.Token != pool.Member.Token && (!other.Cancelled || other.Replaced)
	})
	*gate = decide.Fulfilled(pool.Fleet, needed)
	if said := quote(l.shortage(ctx, *pool)); gate.State != model.Met && said != "" {
		gate.Message += "; " + said
	}
	if gate.State == model.Met && needed.Total() > 0 && (pool.Grown() || succeeding) {
		err = l.check(ctx, l.Wanted)
		*gate = decide.Ready(pool.Fleet, pool.Instances, needed)
	}
	// Probes are for new capacity. To go on with them would be to hold a retirement up on one bad answer.
	if err == nil && gate.State == model.Met && l.question.Inside.Agent && pool.Grown() {
		working := slices.DeleteFunc(slices.Clone(pool.Instances), func(i model.Instance) bool { return decide.Working(i, nil).State != model.Met })
		var gates map[string][]decide.Gate
		gates, err = l.lookInside(ctx, l.region, working, l.question.Inside)
		*gate = decide.ReadyInside(pool.Fleet, working, needed, gates)
	}
	pool.Whole = gate.State == model.Met
	return err
}
