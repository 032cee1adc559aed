package activities

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// SurveyFleet finds out all that a Fleet operation needs for its next step.
func (f *Fleets) SurveyFleet(ctx context.Context, wait model.Wait[model.FleetQuestion]) (model.FleetSurvey, error) {
	s := surveyor{outside: f.outside, region: f.account.Region(wait.For.Region), question: wait.For, pins: wait.For.Pins, quotes: map[string]quote{}}
	return poll.ForChange(ctx, f.pace(wait.Idle), wait, func(since time.Time) (model.FleetSurvey, error) { return s.survey(ctx, since) })
}

// surveyor keeps what need not be read at every poll.
type surveyor struct {
	*outside
	region   *cloud.Region
	question model.FleetQuestion
	pins     *model.Pins
	quotes   map[string]quote
}

func (s *surveyor) survey(ctx context.Context, since time.Time) (survey model.FleetSurvey, err error) {
	record := s.question.Record
	if err := s.repin(ctx); err != nil {
		verdict := judge(err)
		survey.Unresolved = &verdict
	}
	survey.Pins = s.pins

	fleets, readAt, err := s.region.Fleets(ctx, since)
	if err != nil {
		return survey, err
	}
	if survey.Others, err = s.others(ctx, s.question.FleetName, record, fleets); err != nil {
		return survey, err
	}

	wanted := decide.Wanted(record, s.pins)
	pools := make([]decide.Pool, len(record.Members))
	for i, member := range record.Members {
		if pools[i], err = s.pool(ctx, member, fleets, s.clock(readAt)); err != nil {
			return survey, err
		}
	}
	if wanted >= 0 && pools[wanted].Seen.Standing == model.Serving {
		if survey.Gate, err = s.gate(ctx, pools[wanted]); err != nil {
			return survey, err
		}
		pools[wanted].Whole = survey.Gate.State == model.Met
	}

	var drains []model.FleetDrain
	if s.question.Drain.Busy || slices.ContainsFunc(pools, decide.Pool.MayShed) {
		if drains, err = remote.Gather[model.FleetDrain](ctx, s.temporal, s.question.Region, model.QueryFleetDrains, s.question.FleetName); err != nil {
			return survey, err
		}
	}
	for i, pool := range pools {
		if pool.Seen.Standing == model.Retiring && decide.Emptied(pool, drains, s.clock(readAt)) {
			pools[i].Seen.Standing = model.Retired
		}
		survey.Members = append(survey.Members, pools[i].Seen)
	}
	survey.Removal = decide.Removal(s.question, wanted, pools, drains)
	return survey, nil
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

// pool says where a member stands, and reads its instances if some may have to go.
func (s *surveyor) pool(ctx context.Context, member model.Member, listed []model.Fleet, clock decide.Clock) (pool decide.Pool, err error) {
	var fleet *model.Fleet
	if i := slices.IndexFunc(listed, member.Is); i >= 0 {
		fleet = &listed[i]
	} else if member.ID != "" {
		// A listing can skip an entry while its pages shift.
		if fleet, err = s.region.Fleet(ctx, member.ID); err != nil {
			return pool, err
		}
	}
	pool = decide.Pool{Member: member, Seen: decide.Sight(member, fleet, clock)}
	if pool.Seen.Standing == model.Vanished && member.ID != "" {
		var gone bool
		if gone, err = s.region.FleetGone(ctx, member.ID); !gone {
			pool.Seen.Standing = model.Unconfirmed
		}
	}
	if fleet == nil {
		return pool, err
	}
	pool.Fleet, pool.Whole = *fleet, decide.Fulfilled(*fleet, fleet.Target).State == model.Met
	if fleet.State == "failed" {
		pool.Seen.Cause = s.quote(ctx, fleet.ID)
	}
	if pool.MayShed() {
		pool.Instances, err = s.region.FleetInstances(ctx, *fleet)
	}
	return pool, err
}

// gate judges the wanted fleet's capacity. Status checks matter only while it is
// new, or another fleet is being retired on the strength of it.
func (s *surveyor) gate(ctx context.Context, pool decide.Pool) (verdict model.Verdict, err error) {
	member := pool.Member
	succeeding := slices.ContainsFunc(s.question.Record.Members, func(other model.Member) bool {
		return other.Token != member.Token && (!other.Cancelled || other.Replaced)
	})
	verdict = decide.Fulfilled(pool.Fleet, s.question.Target)
	switch {
	case verdict.State != model.Met:
		if said := s.quote(ctx, pool.Fleet.ID); said != "" {
			verdict.Message += "; " + said
		}
	// Probes are for new capacity. To go on with them would be to hold a retirement up on one bad answer.
	case s.question.Inside.Agent && (!member.Proven || member.Grown):
		return s.readyInside(ctx, pool.Fleet)
	case !member.Proven || member.Grown || succeeding:
		return ready(ctx, s.region, pool.Fleet, s.question.Target)
	}
	return verdict, nil
}

func (s *surveyor) readyInside(ctx context.Context, fleet model.Fleet) (model.Verdict, error) {
	instances, err := checkedInstances(ctx, s.region, fleet)
	if verdict := decide.Ready(fleet, instances, s.question.Target); err != nil || verdict.State != model.Met {
		return verdict, err
	}
	working := slices.DeleteFunc(instances, func(i model.Instance) bool { return decide.Working(i, nil).State != model.Met })
	gates, err := s.lookInside(ctx, s.region, working, s.question.Inside)
	return decide.ReadyInside(fleet, working, s.question.Target, gates), err
}

func ready(ctx context.Context, region *cloud.Region, fleet model.Fleet, target model.Target) (model.Verdict, error) {
	instances, err := checkedInstances(ctx, region, fleet)
	return decide.Ready(fleet, instances, target), err
}

func checkedInstances(ctx context.Context, region *cloud.Region, fleet model.Fleet) ([]model.Instance, error) {
	instances, err := region.FleetInstances(ctx, fleet)
	if err != nil {
		return nil, err
	}
	return instances, region.AddChecks(ctx, instances)
}

// quote is what a fleet's history said, and when it was read.
type quote struct {
	text string
	at   time.Time
}

// quote returns EC2's reason why a fleet cannot launch. It only explains, so a
// failure to read it stops nothing.
func (s *surveyor) quote(ctx context.Context, fleetID string) string {
	const pollsPerRead = 5
	known := s.quotes[fleetID]
	if time.Since(known.at) < pollsPerRead*s.settings.Poll.Active {
		return known.text
	}
	said, err := s.region.LaunchTrouble(ctx, fleetID)
	switch {
	case err != nil:
		known.text = cmp.Or(known.text, "its history cannot be read ("+judge(err).Message+")")
	case said != "":
		known.text = "EC2 says " + said
	}
	s.quotes[fleetID] = quote{known.text, time.Now()}
	return known.text
}
