package starter

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

// operations shows the fleets in one table, and the other kinds in a second.
func (p *printer) operations(summaries []model.Summary) {
	var fleets []model.Summary
	rows := [][]string{{"ID", "PHASE", "REASON", "FOR", "MESSAGE"}}
	for _, s := range summaries {
		if s.Kind == config.KindFleet {
			fleets = append(fleets, s)
		} else {
			rows = append(rows, []string{model.OneLine(s.ID), p.phase(s.Phase), string(s.Reason), age(s.Since), model.OneLine(s.Message)})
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

func (p *printer) fleets(summaries []model.Summary) {
	rows := [][]string{{"FLEET", "PHASE", "REASON", "DEMAND", "TARGET", "READY", "DRAINING", "FOR", "MESSAGE"}}
	for _, s := range summaries {
		message := model.OneLine(s.Message)
		if s.Phase == model.Steady && s.Reason == model.FleetReady {
			message = ""
		}
		rows = append(rows, slices.Concat([]string{model.OneLine(s.ID), p.phase(s.Phase), string(s.Reason)}, sizeCells(s), []string{age(s.Since), message}))
	}
	p.columns("", rows)
}

// sizeCells has no figures for an operation that has yet to look, or looks no more.
func sizeCells(s model.Summary) []string {
	size, demand := s.Size, "-"
	switch {
	case size.Sizing == "" || s.Phase.Closed():
		return []string{"-", "-", "-", "-"}
	case size.Sizing == model.SizeHeld:
		demand = "unknown"
	case size.Sizing == model.SizedByDemand:
		// Rounded up, so that some work never shows as none.
		demand = strconv.FormatFloat(math.Ceil(size.Demand), 'f', 0, 64)
	}
	return []string{demand, strconv.Itoa(size.Target), strconv.Itoa(size.Ready), strconv.Itoa(size.Draining)}
}

func (p *printer) leaks(report model.LeakReport) {
	if len(report.Leaks) == 0 && len(report.Unchecked) == 0 && len(report.Regions) > 0 {
		p.linef("\nNo leaks in %s.", strings.Join(report.Regions, ", "))
	}
	for _, leak := range report.Leaks {
		p.linef("\n%s %s in %s, %s old\n  %s", p.bad.Render("Leak:"), p.strong.Render(leak.ID), leak.Region, age(leak.Since), model.OneLine(leak.Message))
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
