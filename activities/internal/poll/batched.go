package poll

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/interlock-ops/interlock/internal/panics"
)

// memory is how long a Batched keeps what nobody has read again.
const memory = 2 * time.Minute

// Batched is [Shared] for reads by key. One read runs at a time, and the next
// takes every key that was asked for meanwhile.
type Batched[V any] struct {
	// Read leaves out the keys that have no value.
	Read func(ctx context.Context, keys []string) (map[string]V, error)
	// PollTimeout, if set, is how long a read may hold up the next.
	PollTimeout time.Duration

	mu            sync.Mutex
	known         map[string]reading[V]
	current, next *round[V]
	pruned        time.Time
}

type reading[V any] struct {
	began time.Time
	value V
	found bool
}

type round[V any] struct {
	flight[map[string]V]
	keys map[string]bool
}

// Since returns the keys' values from reads that began at t or later. They are shared, and must not be changed.
func (b *Batched[V]) Since(ctx context.Context, keys []string, t time.Time) (map[string]V, error) {
	values := map[string]V{}
	for r, keys := range b.ask(ctx, keys, t, values) {
		select {
		case <-r.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if r.err != nil {
			return nil, r.err
		}
		for _, key := range keys {
			if value, found := r.value[key]; found {
				values[key] = value
			}
		}
	}
	return values, nil
}

// Len is how many keys have been read of late.
func (b *Batched[V]) Len() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.known)
}

// ask fills in the values that are recent enough, and returns the rounds that will bring the rest.
func (b *Batched[V]) ask(ctx context.Context, keys []string, t time.Time, values map[string]V) map[*round[V]][]string {
	b.mu.Lock()
	defer b.mu.Unlock()
	rounds := map[*round[V]][]string{}
	for _, key := range keys {
		switch known, read := b.known[key]; {
		case read && !known.began.Before(t):
			if known.found {
				values[key] = known.value
			}
		case b.current != nil && b.current.keys[key] && !b.current.began.Before(t):
			rounds[b.current] = append(rounds[b.current], key)
		default:
			if b.next == nil {
				b.next = &round[V]{flight[map[string]V]{done: make(chan struct{})}, map[string]bool{}}
			}
			b.next.keys[key], rounds[b.next] = true, append(rounds[b.next], key)
		}
	}
	// Others may join, so the read outlives the caller that began it.
	b.advance(context.WithoutCancel(ctx))
	return rounds
}

// advance starts the next round, if there is one and none is running.
func (b *Batched[V]) advance(ctx context.Context) {
	r := b.next
	if r == nil || b.current != nil {
		return
	}
	b.current, b.next, r.began = r, nil, time.Now()
	go func() {
		defer close(r.done)
		if b.PollTimeout > 0 {
			defer time.AfterFunc(b.PollTimeout, func() {
				b.mu.Lock()
				defer b.mu.Unlock()
				b.moveOn(ctx, r)
			}).Stop()
		}
		keys := slices.Sorted(maps.Keys(r.keys))
		r.value, r.err = panics.Call(func() (map[string]V, error) { return b.Read(ctx, keys) })
		b.mu.Lock()
		defer b.mu.Unlock()
		if r.err == nil {
			b.remember(r)
		}
		b.moveOn(ctx, r)
	}()
}

// moveOn lets the next round start, unless that has happened already.
func (b *Batched[V]) moveOn(ctx context.Context, r *round[V]) {
	if b.current == r {
		b.current = nil
		b.advance(ctx)
	}
}

func (b *Batched[V]) remember(r *round[V]) {
	if b.known == nil {
		b.known = map[string]reading[V]{}
	}
	if time.Since(b.pruned) > memory {
		b.pruned = time.Now()
		maps.DeleteFunc(b.known, func(_ string, known reading[V]) bool { return time.Since(known.began) > memory })
	}
	for key := range r.keys {
		if value, found := r.value[key]; !b.known[key].began.After(r.began) {
			b.known[key] = reading[V]{r.began, value, found}
		}
	}
}
