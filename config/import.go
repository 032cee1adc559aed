package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/config/internal/document"
)

// Import is specs that were made from something else.
type Import struct {
	Specs []*Fleet
	// Notes tell what was changed on the way, and what needs a person's eye.
	Notes []string
}

// YAML returns the specs as a file that [Load] reads back exactly.
func (i Import) YAML() ([]byte, error) {
	return i.write("---\n", func(spec []byte) ([]byte, error) {
		nodes, faults := document.Read("", bytes.NewReader(spec))
		if len(faults) > 0 {
			return nil, faultsOf(faults)
		}
		return []byte(document.YAML(nodes[0])), nil
	})
}

// JSON is YAML, as one JSON object after another.
func (i Import) JSON() ([]byte, error) {
	return i.write("", func(spec []byte) ([]byte, error) {
		var text bytes.Buffer
		err := json.Indent(&text, spec, "", "  ")
		return append(text.Bytes(), '\n'), err
	})
}

func (i Import) write(separator string, format func(spec []byte) ([]byte, error)) ([]byte, error) {
	documents := make([][]byte, len(i.Specs))
	for n, spec := range i.Specs {
		data, err := json.Marshal(spec)
		if err == nil {
			documents[n], err = format(data)
		}
		if err != nil {
			return nil, err
		}
	}
	text := bytes.Join(documents, []byte(separator))
	read, err := Load([]string{stdinPath}, bytes.NewReader(text), "")
	if err != nil {
		return nil, Faults{{Message: "the specs would not be valid: " + strings.ReplaceAll(err.Error(), stdinName, "output")}}
	}
	if !slices.EqualFunc(i.Specs, read, sameSpec) {
		return nil, Faults{{Message: "the specs hold text that would not be read back as it is; try the other --output"}}
	}
	return text, nil
}

func sameSpec(a *Fleet, b Spec) bool {
	first, err := json.Marshal(a)
	second, otherErr := json.Marshal(b)
	return err == nil && otherErr == nil && bytes.Equal(first, second)
}

func (i *Import) notef(format string, args ...any) {
	i.Notes = append(i.Notes, fmt.Sprintf(format, args...))
}

// noteUndrained is for specs that nobody has told how work is stopped.
func (i *Import) noteUndrained() {
	i.notef("there are no drain.commands, so nothing is run on an instance before it is terminated")
}

// IsName reports whether text can be a spec's name, which is safe as a word of a shell command.
func IsName(text string) bool { return namePattern.MatchString(text) }

var unfitForName = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// nearestName returns the name that is nearest to some text, in at most so many bytes, or "" if none is.
func nearestName(text string, most int) string {
	if IsName(text) && len(text) <= most {
		return text
	}
	name := strings.Trim(unfitForName.ReplaceAllString(text, "-"), "._-")
	return name[:min(len(name), most)]
}

const maxNameSize = 63
