package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/interlock-ops/interlock/config/internal/decode"
	"github.com/interlock-ops/interlock/config/internal/document"
)

// ErrNoRegion matches an error whose only faults are specs that name no region when the caller gave
// no default. The caller can then find a region and try again.
var ErrNoRegion = errors.New("is required; set it here or in AWS_REGION")

// Fault is one thing wrong with the input. Parts of its place that are unknown are zero.
type Fault struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

// String formats the fault as "file:line:column: field: message", which editors can follow.
func (f Fault) String() string {
	place := f.File
	if f.Line > 0 {
		place += ":" + strconv.Itoa(f.Line)
	}
	if f.Column > 0 {
		place += ":" + strconv.Itoa(f.Column)
	}
	var b strings.Builder
	for _, part := range []string{strings.TrimPrefix(place, ":"), f.Field} {
		if part != "" {
			b.WriteString(part + ": ")
		}
	}
	return b.String() + f.Message
}

// Faults is the error for bad input: everything that is wrong with it, in reading order.
type Faults []Fault //nolint:errname // A list, named for what it holds like go/scanner.ErrorList.

// Error puts each fault on a line.
func (fs Faults) Error() string {
	lines := make([]string, len(fs))
	for i, f := range fs {
		lines[i] = f.String()
	}
	return strings.Join(lines, "\n")
}

// Is makes [errors.Is] match [ErrNoRegion].
func (fs Faults) Is(target error) bool {
	for _, f := range fs {
		if f.Field != "region" || f.Message != ErrNoRegion.Error() {
			return false
		}
	}
	return len(fs) > 0 && target == ErrNoRegion
}

// maxFaults keeps the error for a megabyte of nonsense small enough for Temporal to store.
const maxFaults = 500

// faultsOf leaves out repeats, which come from a file that several specs include.
func faultsOf(found []document.Fault) Faults {
	var faults Faults
	seen := map[document.Fault]bool{}
	for _, f := range found {
		if !seen[f] {
			seen[f] = true
			faults = append(faults, Fault{File: f.File, Line: f.Line, Column: f.Column, Field: f.Field, Message: f.Message})
		}
	}
	if more := len(faults) - maxFaults; more > 0 {
		return append(faults[:maxFaults], Fault{Message: fmt.Sprintf("and %d more", more)})
	}
	return faults
}

// Closest returns the choice that a word is most likely a slip for, if any is close.
func Closest(word string, choices []string) (string, bool) { return decode.Closest(word, choices) }
