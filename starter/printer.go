package starter

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"
)

// printer writes to one stream, in colour if that is a terminal and NO_COLOR is unset.
type printer struct {
	w io.Writer
	// whole keeps the lines of one result together, when several operations are followed.
	whole                   sync.Mutex
	line                    sync.Mutex
	good, bad, warn, strong lipgloss.Style
	faint                   lipgloss.Style
	// footer is redrawn below each line, and stays empty unless the stream is a terminal.
	footer     []string
	isTerminal bool
}

func newPrinter(w io.Writer) *printer {
	style := lipgloss.NewRenderer(w).NewStyle()
	return &printer{
		w: w, isTerminal: isTerminal(w),
		good: style.Foreground(lipgloss.Color("2")), bad: style.Foreground(lipgloss.Color("1")), warn: style.Foreground(lipgloss.Color("3")),
		strong: style.Bold(true), faint: style.Faint(true),
	}
}

func (p *printer) linef(format string, args ...any) {
	p.line.Lock()
	defer p.line.Unlock()
	p.redraw(fmt.Sprintf(format+"\n", args...), p.footer)
}

// setFooter shows some lines that change in place. With none, it removes them.
func (p *printer) setFooter(lines []string) {
	p.line.Lock()
	defer p.line.Unlock()
	if p.isTerminal && !slices.Equal(lines, p.footer) {
		p.redraw("", lines)
	}
}

// redraw erases the footer, and writes some text and a footer in its place.
func (p *printer) redraw(text string, footer []string) {
	if len(p.footer) > 0 {
		text = ansi.CursorPreviousLine(len(p.footer)) + ansi.EraseScreenBelow + text
	}
	// A line that wrapped would take more rows than the next redraw erases.
	for _, line := range footer {
		text += ansi.ResetAutoWrapMode + line + ansi.SetAutoWrapMode + "\n"
	}
	p.footer = footer
	fmt.Fprint(p.w, text)
}

// width is that of the terminal, or 0 for any other stream.
func (p *printer) width() int {
	if !p.isTerminal {
		return 0
	}
	width, _, _ := term.GetSize(p.w.(*os.File).Fd()) // A failure leaves it 0.
	return width
}

func isTerminal[Stream any](stream Stream) bool {
	file, isFile := any(stream).(*os.File)
	return isFile && term.IsTerminal(file.Fd()) && os.Getenv("TERM") != "dumb"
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
	a.progress.setFooter(nil) // Both streams may be one terminal.
	if a.wantsJSON() {
		a.out.json(value)
	} else {
		asText()
	}
}
