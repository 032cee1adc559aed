package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Spec describes one operation. It is a pointer to the type that has its kind's name, such as [*Fleet].
type Spec interface {
	// Kind is the document's kind, which is also the type of the workflow that runs it.
	Kind() string
	// ID is the workflow id. It names the resource, so it is also the lock on it.
	ID() string
	// LongRunning reports whether the operation keeps running once it has reached its goal.
	LongRunning() bool

	// read fills the spec from a document, and records there whatever is wrong.
	read(doc *specDocument)
	// within returns the first thing that the spec asks for and the limits do not allow.
	within(Limits) error
}

// Kinds lists the kinds of spec, in order of name.
func Kinds() []string { return slices.Clone(kindNames) }

var kindNames = slices.Sorted(maps.Keys(kinds))

// kinds makes an empty spec of each kind.
var kinds = map[string]func() Spec{
	KindDeploy:    func() Spec { return new(Deploy) },
	KindDrain:     func() Spec { return new(Drain) },
	KindFleet:     func() Spec { return new(Fleet) },
	KindMigration: func() Spec { return new(Migration) },
	KindReady:     func() Spec { return new(Ready) },
	KindRelease:   func() Spec { return new(Release) },
	KindRoll:      func() Spec { return new(Roll) },
	KindScaleDown: func() Spec { return new(ScaleDown) },
}

// Specs is a list of specs of any kinds.
type Specs []Spec

// UnmarshalJSON reads specs as they encode themselves. It does not validate them, as [Parse] does.
func (s *Specs) UnmarshalJSON(data []byte) error {
	var texts []json.RawMessage
	if err := json.Unmarshal(data, &texts); err != nil {
		return err
	}
	*s = nil
	for _, text := range texts {
		var head struct {
			Kind string `json:"kind"`
		}
		if err := json.Unmarshal(text, &head); err != nil {
			return err
		}
		if kinds[head.Kind] == nil {
			return fmt.Errorf("%.60q is not a kind of spec", head.Kind)
		}
		spec := kinds[head.Kind]()
		if err := json.Unmarshal(text, spec); err != nil {
			return err
		}
		*s = append(*s, spec)
	}
	return nil
}
