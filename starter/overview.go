package starter

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/remote"
)

const (
	leakInterval = time.Minute
	// leakTimeout outlasts the worker's own limit, so that it can say what it got no answer from.
	leakTimeout = 30 * time.Second
	// leakGreeting is how long a worker may take to show that it is alive. The SDK gives a query half of it.
	leakGreeting = 10 * time.Second
)

type overviewFlags struct {
	watch, leaks  bool
	regions       []string
	kinds, phases []string
}

var phases = []string{"Running", "Waiting", "Halted", "Steady", "Succeeded", "Failed", "Aborted"}

// check refuses a filter that could match nothing, whose empty table would read as good news.
func (f overviewFlags) check() error {
	for _, region := range f.regions {
		if !config.IsRegion(region) {
			return invalidf("%q is not a region such as us-east-1", region)
		}
	}
	for _, kind := range f.kinds {
		if !among(config.Kinds(), kind) {
			return invalidf("--kind: %.40q is none of %s", kind, strings.Join(config.Kinds(), ", "))
		}
	}
	for _, phase := range f.phases {
		if !among(phases, phase) {
			return invalidf("--phase: %.40q is none of %s", phase, strings.Join(phases, ", "))
		}
	}
	return nil
}

func among(words []string, word string) bool {
	return slices.ContainsFunc(words, func(other string) bool { return strings.EqualFold(other, word) })
}

func (f overviewFlags) filters() bool { return len(f.kinds)+len(f.phases) > 0 }

func (f overviewFlags) hides(s core.Summary) bool {
	return len(f.kinds) > 0 && !among(f.kinds, s.Kind) || len(f.phases) > 0 && !among(f.phases, string(s.Phase))
}

// listing is the latest workflow of each operation.
type listing struct {
	summaries []core.Summary
	// regions are those of the fleets on this task queue. Another's workers may serve another owner.
	regions []string
}

func (a *app) showAll(ctx context.Context, flags overviewFlags) error {
	listed, err := a.list(ctx)
	if err != nil {
		return err
	}
	listed.summaries = slices.DeleteFunc(listed.summaries, flags.hides)
	// People need not wait for the leaks, but JSON is one array.
	if !a.wantsJSON() {
		a.out.operations(listed.summaries)
	}
	var report fleet.LeakReport
	if flags.leaks {
		report = a.findLeaks(ctx, slices.Concat(listed.regions, flags.regions))
	}
	a.emit(entries(listed.summaries, report), func() { a.out.leaks(report) })
	a.warnUnchecked(report)
	return nil
}

// watchAll looks for leaks in the background, so that the operations stay fresh meanwhile.
func (a *app) watchAll(ctx context.Context, flags overviewFlags) error {
	var (
		report   fleet.LeakReport
		searched time.Time
		shown    string
	)
	reports := make(chan fleet.LeakReport, 1)
	for ticks := time.Tick(time.Second); ; {
		listed, err := a.list(ctx)
		if err != nil {
			return unlessInterrupted(ctx, err)
		}
		listed.summaries = slices.DeleteFunc(listed.summaries, flags.hides)
		if flags.leaks && time.Since(searched) >= leakInterval {
			searched = time.Now()
			go func() { reports <- a.findLeaks(ctx, slices.Concat(listed.regions, flags.regions)) }()
		}
		if now := core.Digest([]any{listed.summaries, report}); now != shown {
			shown = now
			a.emit(entries(listed.summaries, report), func() {
				a.out.operations(listed.summaries)
				a.out.leaks(report)
			})
			a.warnUnchecked(report)
		}
		select {
		case <-ticks:
		case report = <-reports:
		case <-ctx.Done():
			return nil
		}
	}
}

func entries(summaries []core.Summary, report fleet.LeakReport) []any {
	all := make([]any, 0, len(summaries)+len(report.Leaks))
	for _, summary := range summaries {
		all = append(all, summary)
	}
	for _, leak := range report.Leaks {
		all = append(all, leak)
	}
	return all
}

// findLeaks puts any failure in its report, since the operations are worth listing without it.
func (a *app) findLeaks(ctx context.Context, regions []string) (report fleet.LeakReport) {
	ctx, cancel := context.WithTimeout(ctx, leakTimeout)
	defer cancel()
	err := a.client.CheckWorker(ctx)
	if err == nil {
		report, err = askWithin[fleet.LeakReport](ctx, a, leakGreeting, core.WorkflowFindLeaks, regions)
	}
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		report.Unchecked = []string{cause}
	}
	return report
}

func (a *app) warnUnchecked(report fleet.LeakReport) {
	for _, cause := range report.Unchecked {
		a.progress.linef("%s leaks were not checked: %s", a.progress.warn.Render("warning:"), core.OneLine(cause))
	}
}

// list needs no worker.
func (a *app) list(ctx context.Context) (listed listing, err error) {
	operations, err := a.client.List(ctx)
	for _, operation := range operations {
		listed.summaries = append(listed.summaries, operation.Summary)
		name, isFleet := remote.FleetOf(operation.ID)
		if isFleet && config.IsRegion(name.Region) && operation.TaskQueue == a.temporal.TaskQueue && !slices.Contains(listed.regions, name.Region) {
			listed.regions = append(listed.regions, name.Region)
		}
	}
	return listed, err
}
