// Package decode checks a document against Go types and rules. It never stops at a fault: it notes
// the place and goes on, so that one run tells the author everything.
package decode

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/interlock-ops/interlock/config/internal/document"
)

// Report collects the faults of one document and of the files that it names.
type Report struct {
	faults  []document.Fault
	files   []string // in the order they were opened
	faulted map[field]bool
}

type field struct{ file, path string }

// Root returns the top of a document, whose faults go to r.
func (r *Report) Root(node *document.Node) Value {
	r.files = append(r.files, node.File)
	return Value{report: r, node: node, at: node.Position}
}

// Add records faults that were found elsewhere.
func (r *Report) Add(faults ...document.Fault) {
	for _, f := range faults {
		if !slices.Contains(r.files, f.File) {
			r.files = append(r.files, f.File)
		}
	}
	r.faults = append(r.faults, faults...)
}

// Faults returns what was found, in reading order.
func (r *Report) Faults() []document.Fault {
	slices.SortStableFunc(r.faults, func(a, b document.Fault) int {
		return cmp.Or(
			cmp.Compare(slices.Index(r.files, a.File), slices.Index(r.files, b.File)),
			cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Column, b.Column),
		)
	})
	return r.faults
}

// Value is a field of a document, which need not be there. Reading a missing one gives a zero
// value, and reading one of the wrong type also records a fault, so rules need no error handling.
type Value struct {
	report *Report
	node   *document.Node // nil when missing
	at     document.Position
	path   string
	muted  bool // an enclosing value has the wrong type, which says it all
	dialect
}

// dialect is how another program's format is read.
type dialect struct{ octal, lowerCamelCase bool }

// WithLowerCamelCase has the fields in v, which have no JSON names, begin with a small letter.
func (v Value) WithLowerCamelCase() Value {
	v.lowerCamelCase = true
	return v
}

// WithOctal has whole numbers in v read as octal if they begin with 0 or 0o.
func (v Value) WithOctal() Value {
	v.octal = true
	return v
}

// Present reports whether the field was written with a value other than null.
func (v Value) Present() bool { return v.node != nil && v.node.Kind != document.Null }

// IsMap reports whether the field is there, and has fields of its own.
func (v Value) IsMap() bool { return v.Present() && v.node.Kind == document.Map }

// Written reports whether the field was, even with no value.
func (v Value) Written() bool { return v.node != nil }

// Position is where the field is, or for a missing one, where the map that lacks it is.
func (v Value) Position() document.Position { return v.at }

// Faultf records a fault, unless the field already has one: a second would follow from the first.
func (v Value) Faultf(format string, args ...any) {
	id := field{v.at.File, v.path}
	if v.muted || v.report.faulted[id] {
		return
	}
	if v.report.faulted == nil {
		v.report.faulted = map[field]bool{}
	}
	v.report.faulted[id] = true
	v.report.Add(document.Fault{Position: v.at, Field: v.path, Message: fmt.Sprintf(format, args...)})
}

// Get follows keys down through maps.
func (v Value) Get(keys ...string) Value {
	for _, key := range keys {
		entries := v.entries()
		if i := slices.IndexFunc(entries, func(e document.Entry) bool { return e.Key == key }); i >= 0 {
			v = v.child(entries[i])
			continue
		}
		v.muted = v.muted || v.Present() && v.node.Kind != document.Map
		v.node, v.path = nil, join(v.path, key)
	}
	return v
}

// Items returns the items of a list.
func (v Value) Items() []Value {
	if !v.is(document.List, "a list") {
		return nil
	}
	items := make([]Value, len(v.node.Items))
	for i, node := range v.node.Items {
		items[i] = Value{report: v.report, node: node, at: node.Position, path: v.path + "[" + strconv.Itoa(i) + "]", dialect: v.dialect}
	}
	return items
}

// OneOrMore is Items, for a list that may be written as its only item.
func (v Value) OneOrMore() []Value {
	if v.Present() && v.node.Kind != document.List {
		return []Value{v}
	}
	return v.Items()
}

// Keys returns the keys of a map, and records a fault for any that is repeated.
func (v Value) Keys() (keys []string) {
	for _, entry := range v.distinctEntries() {
		keys = append(keys, entry.Key)
	}
	return keys
}

// Only records a fault for each key of a map that is repeated or not among known.
func (v Value) Only(known ...string) {
	for _, entry := range v.distinctEntries() {
		if slices.Contains(known, entry.Key) {
			continue
		}
		if meant, ok := Closest(entry.Key, known); ok {
			v.keyFaultf(entry, "unknown field; did you mean %s?", meant)
		} else {
			v.keyFaultf(entry, "unknown field")
		}
	}
}

func (v Value) entries() []document.Entry {
	if !v.is(document.Map, "a map of fields") {
		return nil
	}
	return v.node.Entries
}

// distinctEntries returns the first entry for each key, and records a fault for the others.
func (v Value) distinctEntries() []document.Entry {
	var distinct []document.Entry
	lines := map[string]int{}
	for _, entry := range v.entries() {
		if line, seen := lines[entry.Key]; seen {
			v.keyFaultf(entry, "is already set on line %d", line)
			continue
		}
		lines[entry.Key] = entry.Line
		distinct = append(distinct, entry)
	}
	return distinct
}

func (v Value) keyFaultf(entry document.Entry, format string, args ...any) {
	v.report.Add(document.Fault{Position: entry.Position, Field: join(v.path, entry.Key), Message: fmt.Sprintf(format, args...)})
}

func (v Value) child(entry document.Entry) Value {
	at := entry.Position // A map or list may start lines below its key, and null may be nowhere.
	if entry.Value.Kind == document.Scalar {
		at = entry.Value.Position
	}
	return Value{report: v.report, node: entry.Value, at: at, path: join(v.path, entry.Key), dialect: v.dialect}
}

// is reports whether v is present and of that kind. Any other kind is a fault.
func (v Value) is(kind document.Kind, want string) bool {
	if !v.Present() {
		return false
	}
	if v.node.Kind != kind {
		v.mismatch(want)
	}
	return v.node.Kind == kind
}

func (v Value) mismatch(want string) {
	switch v.node.Kind {
	case document.Map:
		v.Faultf("must be %s, not a map", want)
	case document.List:
		v.Faultf("must be %s, not a list", want)
	default:
		v.Faultf("must be %s, not %.60q", want, v.node.Text)
	}
}

var plainKey = regexp.MustCompile(`^[\w-]+$`)

func join(path, key string) string {
	if !plainKey.MatchString(key) {
		key = fmt.Sprintf("%+.60q", key) // Shows invisible characters, and keeps a fault on one line.
	}
	return strings.TrimPrefix(path+"."+key, ".")
}
