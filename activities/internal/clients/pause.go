package clients

import (
	"context"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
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

// Unpaused is what an activity asks before it disrupts something by choice. A pause that cannot be read holds it too.
func (s *Set) Unpaused(ctx context.Context) error {
	hold, err := s.Hold(ctx, time.Now())
	if hold != nil {
		return hold.Err()
	}
	return err
}
