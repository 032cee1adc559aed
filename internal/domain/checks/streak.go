package checks

import (
	"time"

	"github.com/interlock-ops/interlock/internal/core"
)

// LongestGap is how far apart two readings of one streak may be. Nobody saw what the checks said in between.
const LongestGap = time.Minute

// Streak is for how long checks have given the same answer. It is part of a runbook's memory.
type Streak struct {
	// Verdict is the latest. The first of the streak was read at Since, and the latest at Until.
	Verdict core.Verdict `json:"verdict,omitzero"`
	Since   time.Time    `json:"since,omitzero"`
	Until   time.Time    `json:"until,omitzero"`
}

// Add takes the next reading. Another answer, or a long gap, begins a new streak.
func (s *Streak) Add(verdict core.Verdict, at time.Time) {
	same := verdict.State == s.Verdict.State && verdict.Reason == s.Verdict.Reason
	if !same || at.Sub(s.Until) > LongestGap {
		s.Since = at
	}
	s.Verdict, s.Until = verdict, at
}

// PassedFor reports whether every check has passed for so long.
func (s Streak) PassedFor(d time.Duration) bool {
	return s.Verdict.State == core.Met && s.Until.Sub(s.Since) >= d
}

// FailedFor reports whether a failure has lasted so long. A Job that has failed stays so, and counts at once.
func (s Streak) FailedFor(d time.Duration) bool {
	return s.Verdict.Reason == Failing && (s.Verdict.State == core.Blocked || s.Until.Sub(s.Since) >= d)
}

// NextReading is when to read again, to keep the streak going and to see it reach a length.
func (s Streak) NextReading(length time.Duration) time.Time {
	next := s.Until.Add(LongestGap / 3)
	if reached := s.Since.Add(length); reached.After(s.Until) {
		return core.Earliest(next, reached)
	}
	return next
}
