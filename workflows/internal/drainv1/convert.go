package drainv1

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// convert returns the shard's state in its present form. The result is never nil.
func (s *shard) convert() (*drain.Shard, error) {
	converted := &drain.Shard{Region: s.Region, Clock: s.Clock}
	err := recast(s.Pools, &converted.Pools)
	for _, old := range s.Drains {
		d, convertErr := s.convertDrain(old)
		converted.Drains, err = append(converted.Drains, d), errors.Join(err, convertErr)
	}
	if converted.Pools == nil {
		converted.Pools = map[string]drain.Pool{}
	}
	// A cluster was a pool then. Its policy was the worker's, which is now that of the pool "".
	for _, old := range s.Drains {
		if pool, known := converted.Pools[old.Place.Pool]; known && isCluster(old.Place.Pool) {
			converted.Pools[""] = pool
		}
	}
	return converted, err
}

// recast copies between two types that have the same JSON.
func recast[From, To any](from From, to *To) error {
	data, err := json.Marshal(from)
	return errors.Join(err, json.Unmarshal(data, to))
}

func isCluster(pool string) bool {
	return pool == drain.PoolOfNodes || strings.HasPrefix(pool, PoolOfECS)
}

func (s *shard) convertDrain(old *Drain) (*drain.Drain, error) {
	d := &drain.Drain{
		Instance: drain.Instance{
			ID: old.InstanceID, Since: old.Since, Node: old.Node, Vacated: old.Vacated, Lost: old.Unsaved,
			Command: drain.Command{Marker: old.Marker, ID: old.CommandID, Script: old.Script},
		},
		Verified: old.Past(StageConfirm), FleetNotified: old.Past(StageTellFleet), Restarts: old.Setbacks, Ended: old.Ended,
		// One that has yet to be touched goes through the checks that are new.
		Permitted: old.Past(StagePermit) && old.Begun(),
	}
	err := errors.Join(
		recast(old.Causes, &d.Causes), recast(old.Life, &d.State), recast(old.Place, &d.Placement),
		recast(old.Container, &d.Host), recast(old.Targets, &d.Targets),
		recast(old.Waivers, &d.Waivers), recast(old.Evidence, &d.Evidence),
	)
	switch {
	case old.Past(StageTerminate):
		d.Termination, d.Verified = drain.TerminationAccepted, true
	case old.Committed():
		d.Termination = drain.TerminationSent
	}
	s.convertSources(old, d)
	convertPlace(old, d)
	err = errors.Join(err, s.convertSteps(old, d))
	addHistory(d)
	return d, err
}

// stagesOf has the stages of each source: the one that finds, the one that cordons and the one that waits.
func stagesOf(source drain.SourceName) (find, cordon, evacuate Stage) {
	switch source {
	case drain.Kubernetes:
		return "", StageCordon, StageEvict
	case drain.ECS:
		return StageFindHost, StageDrainHost, StageTasks
	case drain.LoadBalancers:
		return StageFindTargets, StageDeregister, StageConnections
	case drain.Commands:
		return "", StageSend, StageCommands
	default:
		return "", "", StageIdle
	}
}

func (s *shard) convertSources(old *Drain, d *drain.Drain) {
	d.Sources = map[drain.SourceName]drain.Progress{}
	for _, source := range drain.Sources() {
		_, cordon, evacuate := stagesOf(source.Name)
		progress := drain.Progress{Touched: slices.Contains(old.Touched, cordon)}
		// That release did not look everywhere, so a source in which it changed nothing is searched again.
		switch {
		case slices.Contains(old.Passed, evacuate) && (progress.Touched || source.Name == drain.Demand):
			progress.Next = drain.Done
		case slices.Contains(old.Passed, cordon) && progress.Touched:
			progress.Next = drain.Evacuate
		}
		if source.Name == drain.Commands {
			progress.Unanswered = old.SendUnanswered
		} else if progress.Touched && source.First == drain.Find {
			progress.Unanswered, progress.RestoredAt = old.Unanswered, old.Rejoined
		}
		for _, step := range old.Steps {
			if step.Stage == evacuate {
				progress.Left = step.Left
			}
			// An activity that is still running is cut off by the hand-over, and its call may land.
			if step.Stage == cordon && s.running[step] != nil {
				progress.Unanswered = s.Clock
			}
		}
		d.Sources[source.Name] = progress
	}
}

// convertPlace keeps the slot that the drain had. If it has begun, it takes one in its cluster's budget too.
func convertPlace(old *Drain, d *drain.Drain) {
	pool := old.Place.Pool
	if isCluster(pool) {
		d.Placement.Pool = ""
	}
	d.Placement.WorkerHasCluster = !slices.Contains(old.Absent, StageGuard)
	// The instance is read again, for its addresses and its cluster's name.
	d.Placement.Partial = old.Ended.IsZero() && old.Place.Type != ""

	d.Served = drain.Served{Since: old.Since, Roles: observed.Roles{Node: old.Node != "" || pool == drain.PoolOfNodes}}
	if old.Container != nil {
		d.Served.ECSCluster = old.Container.Cluster
	} else if name, inECS := strings.CutPrefix(pool, PoolOfECS); inECS {
		d.Served.ECSCluster = name
	}
	for _, target := range d.Targets {
		if target.Ours() {
			d.Served.TargetGroups = append(d.Served.TargetGroups, target.Group)
		}
	}

	switch {
	case !old.Asked:
	case !old.Granted:
		d.Slots = []drain.Slot{{Budget: pool, State: drain.SlotAsked}}
	case !old.Begun():
		d.Slots = []drain.Slot{{Budget: pool, State: drain.SlotHeld}}
	default:
		for _, budget := range d.Budgets() {
			d.Slots = append(d.Slots, drain.Slot{Budget: budget, State: drain.SlotTaken})
		}
		if !slices.Contains(d.Budgets(), pool) {
			d.Slots = append(d.Slots, drain.Slot{Budget: pool, State: drain.SlotTaken})
		}
	}
	d.Recovery.Owed = old.Granted && old.Past(StageBudget)
}

func keyOf(stage Stage) (drain.Key, bool) {
	for _, source := range drain.Sources() {
		switch find, cordon, evacuate := stagesOf(source.Name); stage {
		case find:
			return drain.Key{Action: drain.Find, Source: source.Name}, true
		case cordon:
			return drain.Key{Action: drain.Cordon, Source: source.Name}, true
		case evacuate:
			return drain.Key{Action: drain.Evacuate, Source: source.Name}, true
		default:
		}
	}
	action, kept := map[Stage]drain.Action{
		StageAdmit: drain.Admit, StagePermit: drain.Permit, StageBudget: drain.Reserve, StageLaunch: drain.Launch,
		StageContinue: drain.CompleteHooks, StageTerminate: drain.Terminate, StageGone: drain.AwaitTermination,
	}[stage]
	return drain.Key{Action: action}, kept
}

// convertSteps keeps what each wait is for and when it began, and moves the drain's halt to its requests.
func (s *shard) convertSteps(old *Drain, d *drain.Drain) (err error) {
	for _, step := range old.Steps {
		if key, kept := keyOf(step.Stage); kept {
			converted := &drain.Step{Key: key, Since: step.Since, BlockedAt: step.Since}
			err = errors.Join(err, recast(step.Verdict, &converted.Verdict))
			d.Steps = append(d.Steps, converted)
		}
	}
	if old.Halt != nil {
		halt := &drain.Halt{Since: old.Since, Begun: old.Begun()}
		err = errors.Join(err, recast(old.Halt, &halt.Verdict))
		for i, c := range d.Causes {
			if c.Outcome == "" && (c.Kind == drain.CauseRequest || c.Kind == drain.CauseLeftover) {
				d.Causes[i].Halt = halt
			}
		}
	}
	for i, c := range d.Causes {
		if c.Kind == drain.CauseMaintenance && c.Outcome == "" && !drain.TakesInstanceDown(c.Detail) {
			d.Causes[i].Outcome, d.Causes[i].Closed, d.Causes[i].Why = drain.DrainWithdrawn, s.Clock, drain.OnlyInforms
		}
	}
	d.Phase = phaseOf(old, s.Clock)
	if old.Past(StageShowHalt) || old.Past(StageShowLoss) {
		d.Shown = d.Report(s.Clock).Verdict.Reason
	}
	return err
}

// phaseOf only has to serve the queries that come before the present shard has reconciled the drain.
func phaseOf(old *Drain, now time.Time) drain.Phase {
	busy := slices.ContainsFunc(old.Steps, func(step *DrainStep) bool { return !step.Stage.Passive() })
	switch live := old.Live(); {
	case len(live) == 0 && !busy:
		return drain.PhaseDone
	case busy && old.Begun():
		return drain.PhaseEvacuate
	case busy:
		return drain.PhaseAdmit
	case len(live.Due(now)) == 0:
		return drain.PhaseScheduled
	}
	return drain.PhaseHold
}

// addHistory gives a drain the events that its history showed, which were its causes and its proofs.
func addHistory(d *drain.Drain) {
	for _, c := range d.Causes {
		d.Events = append(d.Events, core.Event{At: c.At, Type: core.EventNoticed, Message: c.String()})
	}
	slices.SortStableFunc(d.Events, func(a, b core.Event) int { return a.At.Compare(b.At) })
	if len(d.Events) == 0 || len(d.Evidence) == 0 {
		return
	}
	// Any later time would have an operation that has told of these proofs tell of them again.
	at := d.Events[len(d.Events)-1].At.Add(time.Nanosecond)
	const message = "proved before the upgrade, at times that are not on record"
	d.Events = append(d.Events, core.Event{At: at, Type: core.EventDone, Message: message, Evidence: slices.Clone(d.Evidence)})
}
