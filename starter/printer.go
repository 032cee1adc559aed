package starter

import (
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/charmbracelet/lipgloss"
)

// printer writes to one stream, in colour if that is a terminal and NO_COLOR is unset.
type printer struct {
	w io.Writer
	// whole keeps the lines of one result together, when several operations are followed.
	whole                   sync.Mutex
	line                    sync.Mutex
	good, bad, warn, strong lipgloss.Style
	faint                   lipgloss.Style
}

func newPrinter(w io.Writer) *printer {
	style := lipgloss.NewRenderer(w).NewStyle()
	return &printer{
		w:    w,
		good: style.Foreground(lipgloss.Color("2")), bad: style.Foreground(lipgloss.Color("1")), warn: style.Foreground(lipgloss.Color("3")),
		strong: style.Bold(true), faint: style.Faint(true),
	}
}

func (p *printer) linef(format string, args ...any) {
	p.line.Lock()
	defer p.line.Unlock()
	fmt.Fprintf(p.w, format+"\n", args...)
}

func (p *printer) json(value any) {
	encoder := json.NewEncoder(p.w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // The values are plain data, and a closed pipe leaves nobody to tell.
}

func (a *app) wantsJSON() bool { return a.format == "json" }

// emit writes one result to stdout, in the format asked for.
func (a *app) emit(value any, asText func()) {
	a.out.whole.Lock()
	defer a.out.whole.Unlock()
	if a.wantsJSON() {
		a.out.json(value)
	} else {
		asText()
	}
}
