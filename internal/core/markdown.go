package core

import (
	"fmt"
	"strings"
	"time"
)

// Markdown is the status as the Web UI and a pipeline's summary show it.
func (s Status) Markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "## %s\n\n**%s**\n\nSince %s", s.title(), Escape(s.Message), s.Since.Format(time.RFC3339))
	if s.Halt != nil {
		fmt.Fprintf(&b, ", as `%s`", s.Halt.ID)
	}
	b.WriteString(".\n")
	if s.Next != "" {
		b.WriteString("\n### What next\n\n- " + strings.ReplaceAll(s.Next, "\n", "\n- ") + "\n")
	}
	if s.Progress != nil {
		writeProgress(&b, *s.Progress)
	}
	if len(s.Resources) > 0 {
		b.WriteString("\n### Resources\n\n")
	}
	for _, r := range s.Resources {
		fmt.Fprintf(&b, "- **%s** %s: %s\n", Escape(r.Role), Escape(r.ID), Escape(r.Detail))
	}
	return b.String()
}

func writeProgress(b *strings.Builder, progress Progress) {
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

func (s Status) title() string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %s", s.Phase, s.Reason), ": ")
}

// Headline is the status as one line of plain text.
func (s Status) Headline() string { return s.title() + ": " + s.Message }

// Escape makes text from outside one line of Markdown that says only itself.
func Escape(text string) string {
	var b strings.Builder
	for i, r := range OneLine(text) {
		if strings.ContainsRune("\\`*_[]<>|~&!#", r) || i == 0 && strings.ContainsRune("-+=", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}
