package decide

import (
	"time"

	"github.com/interlock-ops/interlock/internal/model"
)

// timeWrites notes when a stage wrote to ECS, a target group or SSM, where a write may land, and show, late.
func timeWrites(d *model.Drain, stage model.Stage, result model.StageResult, ended time.Time) {
	switch stage {
	case model.StageDrainHost, model.StageDeregister:
		if result.Acted && !result.Passed() {
			d.Unanswered = ended
		}
	case model.StageSend:
		if result.Acted && !result.Passed() {
			d.SendUnanswered = ended
		}
	case model.StageRestore:
		if !d.Restored && (d.Container != nil || len(d.Targets) > 0) {
			d.Rejoined, d.Restored = ended, result.Restored
		}
	default:
	}
}

// Rejoined waits until every read shows an instance back in ECS and its target groups. A drain that
// began sooner could read its targets as gone, or its host as drained by somebody else.
// Unless the subject is Restored already, the clock is that of just before the calls that put it back.
func Rejoined(s model.Subject, clock Clock) (result model.StageResult, waits bool) {
	if !clock.shows(s.Unanswered) {
		return confirming(s.Unanswered, clock, "%s will be put back once more, since a call that takes it out got no answer and may still land", s.InstanceID), true
	}
	rejoined := clock.Now
	if s.Restored {
		rejoined = s.Rejoined
	}
	result = confirming(rejoined, clock, "%s is back in service, once every read shows it", s.InstanceID)
	result.Restored = true
	return result, !clock.shows(rejoined)
}
