package clients

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/activities/internal/fence"
	"github.com/interlock-ops/interlock/internal/core"
)

// Pauses returns all that were made before some time.
func (s *Set) Pauses(ctx context.Context, since time.Time) (core.Pauses, error) {
	s.pausesOnce.Do(func() { s.pauses.Read = s.Temporal.Pauses })
	pauses, _, err := s.pauses.Since(ctx, since)
	return pauses, err
}

// Hold returns why the operation that an activity works for may not disrupt anything, or nil if it may.
func (s *Set) Hold(ctx context.Context, since time.Time) (*core.Verdict, error) {
	pauses, err := s.Pauses(ctx, since)
	if verdict := pauses.Verdict(cloud.Caller(ctx)); verdict.State != core.Met {
		return &verdict, nil
	}
	return nil, err
}

// BeginDisruption is what an activity calls before it disrupts something by choice. The context that it returns
// looks for a pause again as the first write leaves, which may be long after. The rest follow, since half a step is no safe point.
func (s *Set) BeginDisruption(ctx context.Context) (context.Context, error) {
	var begun atomic.Bool
	return fence.Also(ctx, func(ctx context.Context) error {
		if begun.Load() {
			return nil
		}
		if err := s.unpaused(ctx); err != nil {
			// Unjudged, a failure of Temporal would be put down to the call that it holds back.
			return failure.Judge(err).Err()
		}
		begun.Store(true)
		return nil
	}), s.unpaused(ctx)
}

// unpaused returns an error if a pause holds the activity's operation, or if the pauses cannot be read.
func (s *Set) unpaused(ctx context.Context) error {
	hold, err := s.Hold(ctx, time.Now())
	if hold != nil {
		return hold.Err()
	}
	return err
}
