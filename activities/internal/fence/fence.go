// Package fence keeps a worker from acting on proofs that it no longer has the
// right to use. A process can be frozen for any time between its reads and its
// write, and wake after another has taken over and the world has moved on.
//
// Neither AWS nor Kubernetes can check a token of ours, so the check is the
// last thing that happens before a write is handed to the network.
package fence

import (
	"context"
	"sync"
	"time"
)

// Guard returns an error if a write may not be sent now.
type Guard func(context.Context) error

type guardKey struct{}

// With has a guard decide on each write that is made with a context.
func With(ctx context.Context, guard Guard) context.Context {
	return context.WithValue(ctx, guardKey{}, guard)
}

// Also adds a guard to the context's own. That one is still asked last, since the new one may be slow.
func Also(ctx context.Context, guard Guard) context.Context {
	return With(ctx, func(write context.Context) error {
		if err := guard(write); err != nil {
			return err
		}
		if own, guarded := ctx.Value(guardKey{}).(Guard); guarded {
			return own(write)
		}
		return nil
	})
}

// Check asks the context's guard, if it has one.
func Check(ctx context.Context) error {
	if guard, guarded := ctx.Value(guardKey{}).(Guard); guarded {
		return guard(ctx)
	}
	return nil
}

// Lease returns a guard that lets writes pass for a term from each renewal. It
// starts without one, since a task may have waited in a frozen worker's socket.
func Lease(term time.Duration, renew func(context.Context) error) Guard {
	var (
		mu      sync.Mutex
		renewed time.Time
	)
	return func(ctx context.Context) error {
		mu.Lock()
		defer mu.Unlock()
		// The term runs from the request, and is checked again, because the answer can be as stale as any other.
		for !Within(term, renewed) {
			asked := time.Now()
			if err := renew(ctx); err != nil {
				return err
			}
			renewed = asked
		}
		return nil
	}
}

// Within reports whether less than a term has passed since a time, by both clocks:
// the monotonic one stands still while a machine is suspended, and the other can be set back.
func Within(term time.Duration, since time.Time) bool {
	return time.Since(since) < term && time.Since(since.Round(0)) < term
}
