package sandbox

import (
	"cmp"
	"container/heap"
	"time"
)

// schedule holds the resources that time will change, soonest first, so that
// moving the world on costs nothing for those at rest. An entry is never
// withdrawn: whoever takes it checks that it still applies.
type schedule struct {
	entries entries
	added   int
}

type entry struct {
	at time.Time
	// order settles ties, which keeps a seeded run repeatable.
	order int
	id    string
}

func (s *schedule) add(at time.Time, id string) {
	s.added++
	heap.Push(&s.entries, entry{at, s.added, id})
}

// due removes the entries up to a time, and returns each of their ids once.
func (s *schedule) due(until time.Time) (ids []string) {
	seen := map[string]bool{}
	for len(s.entries) > 0 && !s.entries[0].at.After(until) {
		id := s.entries[0].id
		heap.Pop(&s.entries)
		if !seen[id] {
			seen[id], ids = true, append(ids, id)
		}
	}
	return ids
}

// entries is a heap.Interface.
type entries []entry

func (e *entries) Len() int       { return len(*e) }
func (e *entries) Swap(i, j int)  { (*e)[i], (*e)[j] = (*e)[j], (*e)[i] }
func (e *entries) Push(added any) { *e = append(*e, added.(entry)) }

func (e *entries) Less(i, j int) bool {
	a, b := &(*e)[i], &(*e)[j]
	return cmp.Or(a.at.Compare(b.at), a.order-b.order) < 0
}

func (e *entries) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
