package poll

import (
	"context"
	"sync"
	"time"

	"github.com/interlock-ops/interlock/internal/panics"
)

// Shared is one read that many callers need. It never gives a caller a result
// whose read began before the time that the caller names, so it can serve a proof.
type Shared[T any] struct {
	Read func(context.Context) (T, error)

	mu     sync.Mutex
	latest *flight[T]
}

type flight[T any] struct {
	began time.Time
	done  chan struct{}
	value T
	err   error
}

// Since returns the result of a read that began at t or later, and when that was.
// The value is shared, and must not be changed.
func (s *Shared[T]) Since(ctx context.Context, t time.Time) (value T, began time.Time, err error) {
	for {
		f := s.join(ctx, t)
		select {
		case <-f.done:
		case <-ctx.Done():
			return value, began, ctx.Err()
		}
		if !f.began.Before(t) {
			return f.value, f.began, f.err
		}
	}
}

// join returns the read that is under way, a finished one that is recent enough, or else a new one.
func (s *Shared[T]) join(ctx context.Context, t time.Time) *flight[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.latest; f != nil {
		select {
		case <-f.done:
			if f.err == nil && !f.began.Before(t) {
				return f
			}
		default:
			return f
		}
	}
	f := &flight[T]{began: time.Now(), done: make(chan struct{})}
	s.latest = f
	go func() {
		defer close(f.done)
		defer panics.Recover(&f.err)
		// Others may join, so the read outlives the caller that began it.
		f.value, f.err = s.Read(context.WithoutCancel(ctx))
	}()
	return f
}
