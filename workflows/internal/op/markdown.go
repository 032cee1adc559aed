package op

import (
	"fmt"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
)

// maxSummary keeps a summary under Temporal's 400 bytes, even with every character escaped.
const maxSummary = 160

// details is the status as the Web UI shows it.
func details(status core.Status) string {
	var b strings.Builder
	fmt.Fprintf(&b, "## %s\n\n**%s**\n\nSince %s", title(status), Escape(status.Message), status.Since.Format(time.RFC3339))
	if status.Halt != nil {
		fmt.Fprintf(&b, ", as `%s`", status.Halt.ID)
	}
	b.WriteString(".\n")
	if status.Next != "" {
		b.WriteString("\n### What next\n\n- " + strings.ReplaceAll(status.Next, "\n", "\n- ") + "\n")
	}
	if status.Progress != nil {
		writeProgress(&b, *status.Progress)
	}
	if len(status.Resources) > 0 {
		b.WriteString("\n### Resources\n\n")
	}
	for _, r := range status.Resources {
		fmt.Fprintf(&b, "- **%s** %s: %s\n", Escape(r.Role), Escape(r.ID), Escape(r.Detail))
	}
	return b.String()
}

func writeProgress(b *strings.Builder, progress core.Progress) {
	b.WriteString("\n### Progress\n\n")
	for i, row := range progress.Table() {
		for _, cell := range row {
			b.WriteString("| " + Escape(cell) + " ")
		}
		b.WriteString("|\n")
		if i == 0 {
			b.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	b.WriteString("\n" + progress.Summary() + "\n")
}

func title(status core.Status) string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %s", status.Phase, status.Reason), ": ")
}

func headline(status core.Status) string { return title(status) + ": " + status.Message }

// Escape makes text from outside one line of Markdown that says only itself.
func Escape(text string) string {
	var b strings.Builder
	for i, r := range core.OneLine(text) {
		if strings.ContainsRune("\\`*_[]<>|~&!#", r) || i == 0 && strings.ContainsRune("-+=", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}
