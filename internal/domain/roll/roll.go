// Package roll holds the rules by which a set of instances is replaced or patched, a batch at a time.
// It makes no calls of its own, and reads no clock.
//
// Begin with [Next] in this file, which says what a roll does from top to bottom. It runs
// in an activity and may change freely, as may everything here but the methods of [Record].
package roll

import (
	"fmt"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// Next brings a record up to date with the world, and returns the next step. It changes what the record points to.
func Next(spec config.Roll, record Record, world World, inspector Inspector) Observation {
	p := newPlanner(spec, record, world, inspector)
	step := firstOf(
		// First what is already under way, or was left by an earlier workflow.
		p.repeatLaunch,
		p.followGroups,
		p.followCancels,
		p.adoptDrains,
		p.markNodes,
		p.takeBatchBack,
		p.trim,
		p.end,

		// Then the roll itself.
		p.confirmTargets,
		p.refuse,
		p.rollBatches,
		p.finish,
	)
	return Observation{Record: p.Record, Step: *step, Events: p.events, Advanced: p.advanced, Progress: p.progress(), Resources: p.resources()}
}

// Remembered returns as much of a request's record as can be relied on. After a reset, a
// roll finds out what it has changed as a new workflow would, from the tags and the shards.
func Remembered(request Request, now time.Time) Record {
	record := request.Record
	if request.Rewound == "" || request.Rewound == record.Rewound {
		return record
	}
	token := core.Digest(record.Token + request.Rewound)
	return Record{Token: token, Rewound: request.Rewound, Applied: now, Marked: true, Ending: record.Ending, Pass: record.Pass}
}

// rollBatches takes one batch after another, and returns nil when none is left.
func (p *planner) rollBatches() *Step {
	for {
		if step := firstOf(p.beginBatch, p.trim); step != nil || p.Batch == nil {
			return step
		}
		work := p.replace
		if p.spec.InPlace() {
			work = p.patch
		}
		if step := firstOf(p.admit, p.prepareGroups, work, p.verify, p.proveCanary); step != nil {
			return step
		}
		p.endBatch()
	}
}

// planner works out one step.
type planner struct {
	Record
	World
	spec      config.Roll
	inspector Inspector

	members map[string]Member
	// unconfirmed says, by group, why its size cannot be relied on just now.
	unconfirmed map[string]string
	// checked has the verdict of each round of checks that has been read.
	checked  map[int]core.Verdict
	events   []core.Event
	advanced bool
}

func newPlanner(spec config.Roll, record Record, world World, inspector Inspector) *planner {
	p := &planner{
		Record: record, World: world, spec: spec.WithDefaults(), inspector: inspector,
		members: map[string]Member{}, unconfirmed: map[string]string{}, checked: map[int]core.Verdict{},
	}
	for _, m := range world.Members {
		p.members[m.ID] = m
	}
	return p
}

// note adds to the audit trail.
func (p *planner) note(kind core.EventType, evidence []core.Evidence, format string, args ...any) {
	p.events = append(p.events, core.Event{Type: kind, Message: fmt.Sprintf(format, args...), Evidence: evidence})
}

// newKey returns one that this roll has not used.
func (p *planner) newKey() string {
	p.Serial++
	return fmt.Sprintf("%s-%d", p.Token, p.Serial)
}

// await returns nil for a verdict that is Met, and otherwise a wait of at most ready.timeout.
func (p *planner) await(name string, verdict core.Verdict) *Step {
	if verdict.State == core.Met {
		return nil
	}
	return &Step{Name: name, Verdict: verdict, Timeout: time.Duration(p.spec.Ready.Timeout)}
}

// confirm waits until every read must show what happened at some time.
func (p *planner) confirm(at time.Time, format string, args ...any) *Step {
	if p.Clock.Shows(at) {
		return nil
	}
	return &Step{Name: stepConfirm, Verdict: core.Pendingf(core.Confirming, format, args...), Until: at.Add(p.Clock.Lag)}
}

// finish ends a pass that has nothing left to roll.
func (p *planner) finish() *Step {
	const confirming = "nothing is left to roll; looking again, since a change that was made just before may not show yet"
	if step := firstOf(p.markNodes, p.restoreGroups, func() *Step { return p.confirm(p.Applied, confirming) }); step != nil {
		return step
	}
	verdict := core.Verdict{State: core.Met, Reason: UpToDate, Message: "every instance is up to date"}
	if p.spec.Which == config.WhichAll {
		verdict.Message = "there is no instance to roll"
	}
	if p.rolled() > 0 {
		verdict.Reason, verdict.Message = Rolled, p.tally()
	}
	if standby := p.onStandby(); len(standby) > 0 {
		verdict.Message += "; those on standby were left alone: " + core.Some(standby)
	}
	if !p.spec.Watch {
		return &Step{Verdict: verdict, Outcome: core.Succeeded}
	}

	if !p.Pass.Began.IsZero() {
		p.note(core.EventDone, nil, "%s", verdict.Message)
		p.Pass = Pass{}
		for _, group := range p.Record.Groups {
			group.Roles = nil
		}
	}
	return &Step{Verdict: core.Verdict{State: core.Met, Reason: UpToDate, Message: "every instance is up to date"}, Outcome: core.Steady}
}

// rolled counts the instances that the pass has done.
func (p *planner) rolled() (n int) {
	for _, done := range p.Pass.Done {
		n += done
	}
	return n
}

func (p *planner) tally() string {
	return fmt.Sprintf("%s %s in %s", p.verb().past, core.Count(p.rolled(), "instance"), core.Count(len(p.Pass.Done), "zone"))
}

// verb is what the roll does, in words.
type verb struct{ plain, past string }

func (p *planner) verb() verb {
	switch {
	case p.spec.Action == config.ActionReplace:
		return verb{"replace", "replaced"}
	case p.spec.Action == config.ActionCommands:
		return verb{"patch", "patched"}
	case len(p.spec.Commands) > 0:
		return verb{"patch and reboot", "patched and rebooted"}
	}
	return verb{"reboot", "rebooted"}
}

func (p *planner) onStandby() (ids []string) {
	for _, group := range p.World.Groups {
		for _, instance := range group.Instances {
			if instance.State == "Standby" {
				ids = append(ids, instance.ID)
			}
		}
	}
	slices.Sort(ids)
	return ids
}
