package activities

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// inspection proves instances empty by reads of its own. It looks at every
// source of work that the worker has, whatever the drains found earlier.
type inspection struct {
	*Drains
	batch model.DrainBatch
	since time.Time
	hosts []decide.Host
	// Each source is read once for the batch, and only if some instance needs it.
	tasks   func() ([]model.StageResult, error)
	targets func() (map[string][]model.Registration, error)
}

func (d *Drains) inspect(ctx context.Context, batch model.DrainBatch) (*inspection, error) {
	since := time.Now()
	hosts, err := d.hosts(ctx, batch, since)
	if err != nil {
		return nil, err
	}
	// What the workflow believes of an instance's state proves nothing.
	batch.Subjects = slices.Clone(batch.Subjects)
	for i, host := range hosts {
		batch.Subjects[i].Life = host.Life()
	}
	in := &inspection{Drains: d, batch: batch, since: since, hosts: hosts}
	in.tasks = sync.OnceValues(func() ([]model.StageResult, error) { return in.readTasks(ctx) })
	in.targets = sync.OnceValues(func() (map[string][]model.Registration, error) { return d.registrations(ctx, batch, since) })
	return in, nil
}

func (in *inspection) readTasks(ctx context.Context) ([]model.StageResult, error) {
	batch := in.batch
	containers, err := in.containersOf(ctx, batch.Region, batch.InstanceIDs(), in.since)
	if err != nil {
		return nil, err
	}
	batch.Subjects = slices.Clone(batch.Subjects)
	for i, s := range batch.Subjects {
		if host, found := containers[s.InstanceID]; found {
			batch.Subjects[i].Container = &host
		}
	}
	return in.tasksStopped(ctx, batch, in.since)
}

// each judges every subject, and adds what the inspection saw of its instance.
func (in *inspection) each(before model.DrainBatch, stage func(i int, s model.Subject) (model.StageResult, error)) []model.StageResult {
	results := each(in.batch.Subjects, stage)
	for i, s := range before.Subjects {
		results[i] = decide.Sighted(results[i], s, in.hosts[i])
	}
	return results
}

// empty proves that nothing runs on one instance. It also returns its node, if it read one.
func (in *inspection) empty(ctx context.Context, i int) (result model.StageResult, node *model.Node) {
	s := in.batch.Subjects[i]
	if result, settled := decide.RunsNothing(s, in.hosts[i]); settled {
		return result, nil
	}
	pods, tasks, targets, commands := decide.Lanes()
	result = passed()
	for _, source := range []struct {
		lane decide.Lane
		read func() (model.StageResult, error)
	}{
		{pods, func() (_ model.StageResult, err error) {
			node, err = in.readNode(ctx, s, in.since)
			return decide.NodeEmpty(s, node, in.since), err
		}},
		{tasks, func() (model.StageResult, error) {
			results, err := in.tasks()
			if err != nil {
				return model.StageResult{}, err
			}
			return results[i], nil
		}},
		{targets, func() (model.StageResult, error) {
			listed, err := in.targets()
			return decide.Deregistered(s, listed[s.InstanceID], in.clock(in.since)), err
		}},
		{commands, func() (model.StageResult, error) { return in.drained(ctx, in.batch, s) }},
		{decide.IdleLane(), func() (model.StageResult, error) { return in.notBusy(ctx, in.batch, s, in.since, time.Time{}) }},
	} {
		if waiver, waived := s.Waiver(source.lane.Proof); waived {
			result.Evidence = append(result.Evidence, waiver.Evidence())
			continue
		}
		switch seen, err := source.read(); {
		case err != nil:
			verdict := judge(err)
			return model.StageResult{Verdict: verdict.WithRemedy(verdict.Remedy, source.lane.Proof)}, node
		case !seen.Passed():
			return source.lane.Repeat(seen), node
		default:
			result.Evidence = append(result.Evidence, seen.Evidence...)
		}
	}
	return result, node
}

// ConfirmEmpty tells Prometheus and Kubernetes that instances are empty. For one
// that a person wants kept, and may now work on, it proves that first.
func (d *Drains) ConfirmEmpty(ctx context.Context, wait stageWait) (model.StageResults, error) {
	kept := wait.For
	kept.Subjects = slices.DeleteFunc(slices.Clone(kept.Subjects), func(s model.Subject) bool { return !s.Causes.Has(model.CauseRequest) || s.Causes.Terminate() })
	in, err := d.inspect(ctx, kept)
	return model.StageResults{Results: each(wait.For.Subjects, func(_ int, s model.Subject) (model.StageResult, error) {
		result := passed()
		if i := slices.Index(kept.InstanceIDs(), s.InstanceID); i >= 0 {
			if err != nil {
				return result, err
			}
			result, _ = in.empty(ctx, i)
		}
		if result.Passed() && len(s.Unsaved) == 0 {
			observe(d.metrics.ToEmpty, s)
		}
		if result.Passed() && s.Node != "" && d.cluster != nil {
			d.cluster.Tell(s.Node, "Drained", cmp.Or(model.Some(s.Unsaved), "Its work has moved"))
		}
		return result, nil
	})}, nil
}

// TerminateDrained reads every proof again, and terminates each instance that has them all.
func (d *Drains) TerminateDrained(ctx context.Context, wait stageWait) (model.StageResults, error) {
	in, err := d.inspect(ctx, wait.For)
	if err != nil {
		return model.StageResults{}, err
	}
	budgets := map[string]func() (model.Budget, error){}
	for _, s := range wait.For.Subjects {
		budgets[s.Place.Pool] = sync.OnceValues(func() (model.Budget, error) { return d.budget(ctx, wait.For.Region, s.Place.Pool) })
	}
	results := in.each(wait.For, func(i int, s model.Subject) (model.StageResult, error) {
		empty, node := in.empty(ctx, i)
		permitted, granted := decide.Permitted(s, in.hosts[i], node, d.settings.Owner), passed()
		if s.Place.Pool != "" && !s.Causes.Forced(in.since) {
			budget, err := budgets[s.Place.Pool]()
			if err != nil {
				return granted, err
			}
			granted = decide.StillWithinBudget(s, budget)
		}
		return decide.AllOf(permitted, granted, empty), nil
	})
	var proven []string
	for i, s := range wait.For.Subjects {
		if results[i].Passed() {
			proven = append(proven, s.InstanceID)
		}
	}
	errs := d.account.Region(wait.For.Region).Terminate(ctx, proven)
	for i, s := range wait.For.Subjects {
		if err, asked := errs[s.InstanceID]; asked {
			acted(&results[i], err)
		}
	}
	return model.StageResults{Results: results}, nil
}
