// Package poll turns repeated reads into waits, so that a workflow's history
// holds changes and not polls.
package poll

import (
	"context"
	"encoding/json"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
)

const (
	// tolerated is how many reads in a row may fail before the workflow hears of it.
	tolerated = 2
	// dwell is how many intervals a change in mere wording waits for a real one.
	dwell = 5
)

// Pace says how often to read.
type Pace struct {
	Interval time.Duration
	// OnBeat has even the first read wait for the beat.
	OnBeat bool
	// Transient tells the errors that another read may not meet.
	Transient func(error) bool
}

// UntilBeat is the time to the next read. All waits of one pace read together, so that they can share.
func (p Pace) UntilBeat() time.Duration {
	return time.Until(time.Now().Truncate(p.Interval).Add(p.Interval))
}

// ForChange reads until it sees something other than wait.Last, or until the
// wait's poll timeout runs out. Each read may use shared results from the time given.
func ForChange[Q any, R core.Fingerprinted](ctx context.Context, pace Pace, wait core.Wait[Q], read func(since time.Time) (R, error)) (R, error) {
	if pace.OnBeat {
		if err := Sleep(ctx, pace.UntilBeat()); err != nil {
			var none R
			return none, err
		}
	}
	began := time.Now()
	since, failures := began, 0
	for {
		result, err := read(since)
		waited := time.Since(began)
		if err != nil {
			if failures++; failures > tolerated || waited >= wait.PollTimeout || !pace.Transient(err) {
				return result, err
			}
		} else {
			failures = 0
			seen := result.Fingerprint()
			if seen != wait.Last && waited < wait.PollTimeout {
				seen = asReceived(result).Fingerprint()
			}
			if waited >= wait.PollTimeout || seen.Facts != wait.Last.Facts || seen != wait.Last && waited >= dwell*pace.Interval {
				return result, nil
			}
		}
		since = time.Now()
		if err := Sleep(ctx, min(pace.UntilBeat(), wait.PollTimeout-waited)); err != nil {
			return result, err
		}
	}
}

// asReceived returns a result as its workflow would have it, which is what wait.Last is the fingerprint of.
// JSON makes nil of an empty field, for one, and to take that for a change would have the workflow spin.
func asReceived[R core.Fingerprinted](result R) (received R) {
	text, err := json.Marshal(result)
	if err != nil || json.Unmarshal(text, &received) != nil {
		return result // Returning it will report that.
	}
	return received
}

// Sleep pauses, unless the context ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
