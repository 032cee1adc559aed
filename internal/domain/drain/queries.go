package drain

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Reports answers QueryDrains.
func (s *Shard) Reports(instanceIDs []string) (reports []Report) {
	for _, id := range instanceIDs {
		if d := s.Drain(id); d != nil {
			reports = append(reports, d.asOrdered().Report(s.Clock))
		}
	}
	return reports
}

// asOrdered returns the drain as the operations that follow it should see it. One that is putting its instance
// back stops doing so once it has admitted a new order, so trouble with that must not halt them meanwhile.
func (d *Drain) asOrdered() *Drain {
	refused := slices.ContainsFunc(d.Steps, func(step *Step) bool { return step.Action == Admit && step.Verdict.State == core.Blocked })
	undoing := d.Phase == PhaseRestore || d.Phase == PhaseRecover
	if !undoing || refused || !d.Asking().Any(Cause.Ordered) {
		return d
	}
	seen := *d
	seen.Steps = nil
	for _, step := range d.Steps {
		shown := *step
		if shown.Verdict.State == core.Blocked {
			shown.Verdict.State = core.Pending
		}
		seen.Steps = append(seen.Steps, &shown)
	}
	return &seen
}

// RequestsQuery asks about the drains of one operation.
type RequestsQuery struct {
	Operation string `json:"operation"`
	// InstanceIDs are reported on even if the operation's request for them has ended.
	InstanceIDs []string `json:"instanceIds,omitempty"`
}

// Requests is a shard's answer to that.
type Requests struct {
	Reports []Report `json:"reports,omitempty"`
	// Others are the instances that are drained for any other cause.
	Others []string `json:"others,omitempty"`
}

// Requests answers QueryRequests.
func (s *Shard) Requests(query RequestsQuery) (answer Requests) {
	own := func(c Cause) bool { return c.Operation == query.Operation }
	other := func(c Cause) bool {
		takesOut := c.Kind != CauseLaunchHook && !c.CordonOnly && !s.Clock.Before(c.From)
		return takesOut && !own(c) && (c.Admitted || c.Ordered())
	}
	for _, d := range s.Drains {
		live := d.Live()
		if live.Any(own) || slices.Contains(query.InstanceIDs, d.ID) {
			report := d.asOrdered().Report(s.Clock)
			report.Events, report.Resources = nil, nil
			answer.Reports = append(answer.Reports, report)
		}
		if live.Any(other) {
			answer.Others = append(answer.Others, d.ID)
		}
	}
	return answer
}

// PoolDrains is a shard's part in one budget.
type PoolDrains struct {
	Granted []string `json:"granted,omitempty"`
	// Asked includes the granted.
	Asked []string `json:"asked,omitempty"`
}

// PoolDrains answers QueryPoolDrains.
func (s *Shard) PoolDrains(budget string) (part PoolDrains) {
	for _, d := range s.Drains {
		if d.slotState(budget) != "" {
			part.Asked = append(part.Asked, d.ID)
		}
		if d.holds(budget) {
			part.Granted = append(part.Granted, d.ID)
		}
	}
	return part
}

// FleetDrains answers QueryFleetDrains.
func (s *Shard) FleetDrains(requests []FleetDrainsRequest) [][]FleetDrain {
	ordered := map[string][]*Drain{}
	for _, d := range s.Drains {
		if cause, found := d.Causes.Latest(CauseFleet); found {
			ordered[cause.Fleet.Name] = append(ordered[cause.Fleet.Name], d)
		}
	}
	answers := make([][]FleetDrain, len(requests))
	for i, request := range requests {
		answers[i] = forFleet(ordered[request.Fleet], request)
	}
	return answers
}

// forFleet returns the drains that a Fleet operation has ordered, as it sees them.
func forFleet(drains []*Drain, request FleetDrainsRequest) []FleetDrain {
	// The answer has to fit in a payload, and the fleet has long since reported the rest.
	const mostDone = 1000
	var open, done []FleetDrain
	for _, d := range drains {
		cause, _ := d.Causes.Latest(CauseFleet)
		seen := FleetDrain{InstanceID: d.ID, FleetID: cause.Fleet.ID, Revision: cause.Revision, Since: d.Since}
		if d.isLive(cause) {
			_, seen.Verdict = d.asOrdered().blockingStep()
			seen.Asked, seen.Begun = len(d.Slots) > 0, d.Touched()
			seen.Granted = seen.Asked && d.NextBudget() == ""
			if d.Termination == TerminationAccepted {
				seen.Outcome = DrainTerminated
			}
			open = append(open, seen)
			continue
		}
		seen.Done, seen.Since, seen.Outcome = true, cause.Closed, cause.Outcome
		if seen.Since.After(request.Reported[ShardOf(d.ID)]) {
			seen.Evidence = d.Evidence
		}
		done = append(done, seen)
	}
	slices.SortFunc(done, func(a, b FleetDrain) int { return b.Since.Compare(a.Since) })
	return append(open, done[:min(len(done), mostDone)]...)
}

// threatens reports whether a cause leaves a fleet an instance short, sooner or later.
func threatens(c Cause) bool {
	counts := c.Admitted && c.Outcome != DrainWithdrawn
	return counts && (c.Kind == CauseSpot || c.Kind == CauseRebalance && !c.CordonOnly)
}

// SpotTrouble answers QuerySpotTrouble. It may include some that has run out since the shard last had work.
func (s *Shard) SpotTrouble() (trouble SpotTrouble) {
	// A lagging read may show an instance as up for a while after it has gone.
	const afterlife = 2 * time.Minute
	for _, d := range s.Drains {
		if c, recommended := d.Causes.Latest(CauseRebalance); recommended {
			trouble.Recommended = append(trouble.Recommended, Threat{InstanceID: d.ID, Risk: observed.AtRisk, Since: c.At})
		}
		for _, c := range d.Causes.Where(threatens) {
			threat := Threat{InstanceID: d.ID, FleetID: d.Placement.Pool, Risk: observed.AtRisk, Since: c.At, Until: c.Until}
			if c.Kind == CauseSpot {
				threat.Risk = observed.Warned
				mark := SpotMark{Type: d.Placement.Type, Zone: d.Placement.Zone, Until: c.At.Add(SpotUnavailability)}
				trouble.Marks = append(trouble.Marks, mark)
			}
			if d.State.Gone() && !c.Closed.IsZero() {
				threat.Until = core.Earliest(threat.Until, c.Closed.Add(afterlife))
			}
			if config.IsFleetID(threat.FleetID) && threat.Holds(s.Clock) {
				trouble.Threats = append(trouble.Threats, threat)
			}
		}
	}
	trouble.Marks = Unavailable(trouble.Marks, s.Clock)
	return trouble
}
