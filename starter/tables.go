package starter

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
)

// operations shows the pauses, and then the fleets in one table and the other kinds in a second. Halts come first.
func (p *printer) operations(summaries []core.Summary) {
	var pauses, fleets, others []core.Summary
	for _, s := range slices.SortedStableFunc(slices.Values(summaries), byUrgency) {
		switch s.Kind {
		case core.WorkflowPause:
			pauses = append(pauses, s)
		case config.KindFleet:
			fleets = append(fleets, s)
		default:
			others = append(others, s)
		}
	}
	for _, pause := range pauses {
		p.linef("%s for %s, %s", p.warn.Render("Paused:"), age(pause.Since), core.OneLine(pause.Message))
	}

	switch {
	case len(fleets)+len(others) == 0:
		p.linef("There are no operations.")
	case len(fleets) == 0:
		p.others(others)
	case len(others) == 0:
		p.fleets(fleets)
	case others[0].Phase == core.Halted && fleets[0].Phase != core.Halted:
		p.others(others)
		p.linef("")
		p.fleets(fleets)
	default:
		p.fleets(fleets)
		p.linef("")
		p.others(others)
	}
}

// byUrgency puts halts first, and what has ended last.
func byUrgency(a, b core.Summary) int {
	return cmp.Or(core.TrueFirst(a.Phase == core.Halted, b.Phase == core.Halted), core.TrueFirst(!a.Phase.Closed(), !b.Phase.Closed()))
}

func (p *printer) others(summaries []core.Summary) {
	rows := [][]string{{"ID", "PHASE", "REASON", "FOR", "MESSAGE"}}
	for _, s := range summaries {
		rows = append(rows, []string{core.OneLine(s.ID), p.phase(s.Phase), string(s.Reason), age(s.Since), core.OneLine(s.Message)})
	}
	p.table(rows)
}

// fleets has columns for busy and idle instances only if some fleet's demand source names them.
func (p *printer) fleets(summaries []core.Summary) {
	counted := func(s core.Summary) bool { return s.Size.Busy+s.Size.Idle > 0 && !s.Phase.Closed() }
	var workHeads []string
	if slices.ContainsFunc(summaries, counted) {
		workHeads = []string{"BUSY", "IDLE"}
	}
	rows := [][]string{slices.Concat([]string{"FLEET", "PHASE", "REASON", "DEMAND", "TARGET", "READY", "DRAINING"}, workHeads, []string{"FOR", "MESSAGE"})}
	for _, s := range summaries {
		message := core.OneLine(s.Message)
		if s.Phase == core.Steady && s.Reason == core.FleetReady {
			message = ""
		}
		work := slices.Repeat([]string{"-"}, len(workHeads))
		if counted(s) {
			work = []string{strconv.Itoa(s.Size.Busy), strconv.Itoa(s.Size.Idle)}
		}
		rows = append(rows, slices.Concat([]string{core.OneLine(s.ID), p.phase(s.Phase), string(s.Reason)}, sizeCells(s), work, []string{age(s.Since), message}))
	}
	p.table(rows)
}

// sizeCells has no figures for an operation that has yet to look, or looks no more.
func sizeCells(s core.Summary) []string {
	size, demand := s.Size, "-"
	switch {
	case size.Sizing == "" || s.Phase.Closed():
		return []string{"-", "-", "-", "-"}
	case size.Sizing == core.SizeHeld:
		demand = "unknown"
	case size.Sizing == core.SizedByDemand:
		// Rounded up, so that some work never shows as none.
		demand = strconv.FormatFloat(math.Ceil(size.Demand), 'f', 0, 64)
	}
	return []string{demand, strconv.Itoa(size.Target), strconv.Itoa(size.Ready), strconv.Itoa(size.Draining)}
}

func (p *printer) leaks(report fleet.LeakReport) {
	if len(report.Leaks) == 0 && len(report.Unchecked) == 0 && len(report.Regions) > 0 {
		p.linef("\nNo leaks in %s.", strings.Join(report.Regions, ", "))
	}
	for _, leak := range report.Leaks {
		p.linef("\n%s %s in %s, %s old\n  %s", p.bad.Render("Leak:"), p.strong.Render(leak.ID), leak.Region, age(leak.Since), core.OneLine(leak.Message))
		if leak.Advice != "" {
			p.linef("  %s", leak.Advice)
		}
		if leak.Adopt != "" {
			p.linef("  adopt:   %s", leak.Adopt)
		}
		if leak.Retire != "" {
			p.linef("  retire:  %s", leak.Retire)
		}
	}
}

func age(since time.Time) string {
	return config.Duration(max(time.Since(since), 0).Round(time.Second)).String()
}
