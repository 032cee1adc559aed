package starter

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"github.com/interlock-ops/interlock/internal/core"
)

func (p *printer) phase(phase core.Phase) string {
	switch phase {
	case core.Steady, core.Succeeded:
		return p.good.Render(string(phase))
	case core.Running, core.Waiting:
		return p.warn.Render(string(phase))
	default:
		return p.bad.Render(string(phase))
	}
}

func (p *printer) status(status core.Status) {
	headline := p.strong.Render(core.OneLine(status.ID)) + "  " + p.phase(status.Phase)
	if status.Reason != "" {
		headline += " (" + string(status.Reason) + ")"
	}
	if status.Halt != nil {
		headline += "  " + status.Halt.ID
	}
	if !status.Since.IsZero() {
		headline += p.faint.Render("  since " + status.Since.Local().Format(time.DateTime))
	}
	p.linef("%s\n  %s", headline, core.OneLine(status.Message))
	var rows [][]string
	for _, resource := range status.Resources {
		rows = append(rows, []string{resource.Role, resource.ID, core.OneLine(resource.Detail)})
	}
	p.columns("  ", rows)
	for _, line := range progressLines(status.Progress) {
		p.linef("%s", line)
	}
	if status.Phase != core.Steady {
		for line := range strings.Lines(status.Next) {
			p.linef("  → %s", core.OneLine(line))
		}
	}
}

// progressLines returns none for an operation that has no progress to show.
func progressLines(progress *core.Progress) []string {
	if progress == nil {
		return nil
	}
	return append(align("  ", progress.Table()), "  "+progress.Summary())
}

func (p *printer) columns(indent string, rows [][]string) {
	for _, line := range align(indent, rows) {
		p.linef("%s", line)
	}
}

// table is columns whose lines fit a terminal. The last column is the one that is cut short.
func (p *printer) table(rows [][]string) {
	width := p.width()
	for _, line := range align("", rows) {
		if width > 0 {
			line = ansi.Truncate(line, width, "…")
		}
		p.linef("%s", line)
	}
}

// align lines up cells by their width on screen, which text/tabwriter gets wrong for colour.
func align(indent string, rows [][]string) (lines []string) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], lipgloss.Width(cell))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-lipgloss.Width(cell)+2))
		}
		lines = append(lines, indent+strings.TrimRight(line.String(), " "))
	}
	return lines
}

func (p *printer) event(event core.Event, timeLayout string) {
	p.linef("%s", p.eventLine(event, timeLayout))
}

func (p *printer) eventLine(event core.Event, timeLayout string) string {
	mark := "•"
	switch event.Type {
	case core.EventControl:
		mark = "►"
	case core.EventDone, core.EventDestroyed, core.EventSettled:
		mark = p.good.Render("✔")
	case core.EventWaiting:
		mark = p.warn.Render("◎")
	case core.EventHalted:
		mark = p.bad.Render("✗")
	default:
	}
	if event.Phase == core.Failed || event.Reason == core.WorkLost {
		mark = p.bad.Render("✗")
	}
	if event.Reason != "" {
		mark += " " + string(event.Reason) + ":"
	}
	return fmt.Sprintf("%s %s %s", p.faint.Render(event.At.Local().Format(timeLayout)), mark, event.Message)
}

func (p *printer) trail(events []core.Event) {
	for _, event := range events {
		p.event(event, time.DateTime)
		for _, evidence := range event.Evidence {
			p.linef("%*s %s: %s", len(time.DateTime)+4, "", evidence.Proof, core.OneLine(evidence.Detail))
		}
	}
}

func (p *printer) plan(plan core.Plan) {
	p.linef("%s", p.strong.Render(plan.ID))
	for _, seen := range plan.Sees {
		p.linef("  sees      %s", core.OneLine(seen))
	}
	for _, change := range plan.Changes {
		verb, needs := "changes ", ""
		if change.Destroys {
			verb = p.bad.Render("destroys")
		}
		if len(change.Proofs) > 0 {
			needs = p.faint.Render(fmt.Sprintf("  needs %v", change.Proofs))
		}
		p.linef("  %s  %s%s", verb, change.Action, needs)
		for _, difference := range change.Differences {
			p.linef("              %s", core.OneLine(difference.String()))
		}
	}
	switch stop := plan.Halts; {
	case stop != nil && stop.State == core.Blocked:
		p.linef("  %s     %s: %s", p.bad.Render("halts"), stop.Reason, core.OneLine(stop.Message))
	case stop != nil:
		p.linef("  %s     %s: %s", p.warn.Render("waits"), stop.Reason, core.OneLine(stop.Message))
	case len(plan.Changes) == 0:
		p.linef("  Nothing would change.")
	}
}

func (p *printer) checks(checks []core.Check) {
	styles := map[core.CheckResult]lipgloss.Style{core.CheckPassed: p.good, core.CheckFailed: p.bad, core.CheckSkipped: p.warn}
	var rows [][]string
	for _, check := range checks {
		rows = append(rows, []string{styles[check.Result].Render(string(check.Result)), check.Name, core.OneLine(check.Detail)})
	}
	p.columns("", rows)
}
