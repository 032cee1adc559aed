package sandbox

import (
	"slices"
	"time"
)

// store keeps every version of some resources, so that a read can be out of date.
// A value is never changed once it is stored.
type store[T any] struct {
	ids      []string // in order of creation
	versions map[string][]version[T]
}

type version[T any] struct {
	since time.Time
	value T
}

func (s *store[T]) put(now time.Time, id string, value T) {
	if s.versions == nil {
		s.versions = map[string][]version[T]{}
	}
	if s.versions[id] == nil {
		s.ids = append(s.ids, id)
	}
	s.versions[id] = append(s.versions[id], version[T]{now, value})
}

// get returns a resource as it stood at a time.
func (s *store[T]) get(at time.Time, id string) (value T, found bool) {
	for _, v := range slices.Backward(s.versions[id]) {
		if !v.since.After(at) {
			return v.value, true
		}
	}
	return value, false
}

// list returns the resources that there were at a time, and that keep picks.
func (s *store[T]) list(at time.Time, keep func(T) bool) []T {
	var values []T
	for _, id := range s.ids {
		if value, found := s.get(at, id); found && keep(value) {
			values = append(values, value)
		}
	}
	return values
}

func every[T any](T) bool { return true }
