package checks

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
)

func TestOnlyAnUnbrokenStreakLasts(t *testing.T) {
	pass, fail, none := passing(""), failing(""), unknown("")
	for name, test := range map[string]struct {
		readings       []core.Verdict
		apart          time.Duration
		passed, failed bool
	}{
		"no reading":                 {},
		"passing":                    {readings: []core.Verdict{pass, pass, pass}, apart: 30 * time.Second, passed: true},
		"failing":                    {readings: []core.Verdict{fail, fail, fail}, apart: 30 * time.Second, failed: true},
		"unknown":                    {readings: []core.Verdict{none, none, none}, apart: 30 * time.Second},
		"too short":                  {readings: []core.Verdict{pass, fail, fail}, apart: 30 * time.Second},
		"failing, but once unknown":  {readings: []core.Verdict{fail, fail, none, fail}, apart: 30 * time.Second},
		"passing, but once unknown":  {readings: []core.Verdict{pass, pass, none, pass}, apart: 30 * time.Second},
		"passing, with none between": {readings: []core.Verdict{pass, pass}, apart: time.Hour},
		"a Job has failed":           {readings: []core.Verdict{core.Blockedf(Failing, "")}, failed: true},
		"a source is forbidden":      {readings: []core.Verdict{core.Blockedf(Unknown, "")}},
	} {
		var streak Streak
		at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		for _, verdict := range test.readings {
			at = at.Add(test.apart)
			streak.Add(verdict, at)
			assert.True(t, streak.NextReading(time.Minute).After(at), name)
		}
		assert.Equal(t, test.passed, streak.PassedFor(time.Minute), name)
		assert.Equal(t, test.failed, streak.FailedFor(time.Minute), name)
	}
}
