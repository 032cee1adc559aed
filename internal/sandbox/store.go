package sandbox

import (
	"slices"
	"time"
)

// store keeps every version of some resources, so that a read can be out of date.
// A value is never changed once it is stored.
type store[T any] struct {
	ids      []string       // in order of creation
	rank     map[string]int // each id's place in that order
	versions map[string][]version[T]
}

type version[T any] struct {
	since time.Time
	value T
}

// put reports whether the resource is new.
func (s *store[T]) put(now time.Time, id string, value T) (created bool) {
	if s.versions == nil {
		s.versions, s.rank = map[string][]version[T]{}, map[string]int{}
	}
	if created = s.versions[id] == nil; created {
		s.rank[id], s.ids = len(s.ids), append(s.ids, id)
	}
	s.versions[id] = append(s.versions[id], version[T]{now, value})
	return created
}

// backdate makes a resource older than any lag. What a scenario sets up stands
// for something that has long been there, which no read would miss.
func (s *store[T]) backdate(id string) { s.versions[id][0].since = time.Time{} }

// forgetPast makes a resource as it now is older than any lag.
func (s *store[T]) forgetPast(id string) {
	s.versions[id] = s.versions[id][len(s.versions[id])-1:]
	s.backdate(id)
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
	return s.among(at, s.ids, keep)
}

// named is list for the ids in a request, which may come in any order and more than once.
func (s *store[T]) named(at time.Time, ids []string, keep func(T) bool) []T {
	return s.among(at, s.inOrder(ids), keep)
}

// inOrder returns each of the ids that it knows once, oldest first.
func (s *store[T]) inOrder(ids []string) []string {
	ranks := make([]int, 0, len(ids))
	for _, id := range ids {
		if rank, known := s.rank[id]; known {
			ranks = append(ranks, rank)
		}
	}
	slices.Sort(ranks)
	ids = make([]string, 0, len(ranks))
	for _, rank := range slices.Compact(ranks) {
		ids = append(ids, s.ids[rank])
	}
	return ids
}

// among is list for some ids only.
func (s *store[T]) among(at time.Time, ids []string, keep func(T) bool) []T {
	var values []T
	for _, id := range ids {
		if value, found := s.get(at, id); found && keep(value) {
			values = append(values, value)
		}
	}
	return values
}

func every[T any](T) bool { return true }

func same[T any](value T) T { return value }

// index holds the ids of the resources that belong to each of some others, oldest first.
type index map[string][]string

func (x *index) add(owner, id string) {
	if *x == nil {
		*x = index{}
	}
	(*x)[owner] = append((*x)[owner], id)
}
