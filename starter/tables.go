package starter

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
)

// operations shows the fleets in one table, and the other kinds in a second.
func (p *printer) operations(summaries []core.Summary) {
	var fleets []core.Summary
	rows := [][]string{{"ID", "PHASE", "REASON", "FOR", "MESSAGE"}}
	for _, s := range summaries {
		if s.Kind == config.KindFleet {
			fleets = append(fleets, s)
		} else {
			rows = append(rows, []string{core.OneLine(s.ID), p.phase(s.Phase), string(s.Reason), age(s.Since), core.OneLine(s.Message)})
		}
	}
	switch {
	case len(summaries) == 0:
		p.linef("There are no operations.")
	case len(fleets) == 0:
		p.columns("", rows)
	case len(fleets) == len(summaries):
		p.fleets(fleets)
	default:
		p.fleets(fleets)
		p.linef("")
		p.columns("", rows)
	}
}

func (p *printer) fleets(summaries []core.Summary) {
	rows := [][]string{{"FLEET", "PHASE", "REASON", "DEMAND", "TARGET", "READY", "DRAINING", "FOR", "MESSAGE"}}
	for _, s := range summaries {
		message := core.OneLine(s.Message)
		if s.Phase == core.Steady && s.Reason == core.FleetReady {
			message = ""
		}
		rows = append(rows, slices.Concat([]string{core.OneLine(s.ID), p.phase(s.Phase), string(s.Reason)}, sizeCells(s), []string{age(s.Since), message}))
	}
	p.columns("", rows)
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
