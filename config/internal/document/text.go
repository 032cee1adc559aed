package document

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// ReadFile is [Read] for a file on disk.
func ReadFile(path string) ([]*Node, []Fault) {
	f, err := os.Open(path)
	if err != nil {
		return nil, []Fault{Unreadable(path, err)}
	}
	defer f.Close()
	return Read(path, f)
}

// Unreadable is the fault for a file or folder that the system would not give us.
func Unreadable(path string, err error) Fault {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // The position already names the path.
	}
	return *faultf(Position{File: path}, "cannot be read: %v", err)
}

// readText returns r as UTF-8 with Unix line ends, whichever editor or shell saved it.
func readText(file string, r io.Reader) (string, *Fault) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return "", new(Unreadable(file, err))
	}
	if len(data) > MaxSize {
		return "", faultf(Position{File: file}, "is larger than 1 MiB")
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", new(Unreadable(file, err))
	}

	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	// Files joined with cat have a mark at the start of each.
	text = strings.ReplaceAll(text, "\n"+byteOrderMark, "\n")

	for i, c := range text {
		if c == 0 || c == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			return "", faultf(newLocator(file, text).at(i), "is not UTF-8 text; save the file as UTF-8")
		}
	}
	return text, nil
}

// locator turns byte offsets into positions. It only moves forward, so a whole file costs one reconcile.
type locator struct {
	text     string
	offset   int
	position Position
}

func newLocator(file, text string) *locator {
	return &locator{text: text, position: Position{File: file, Line: 1, Column: 1}}
}

func (l *locator) at(offset int) Position {
	for ; l.offset < offset; l.offset++ {
		switch c := l.text[l.offset]; {
		case c == '\n':
			l.position.Line++
			l.position.Column = 1
		case utf8.RuneStart(c):
			l.position.Column++
		}
	}
	return l.position
}
