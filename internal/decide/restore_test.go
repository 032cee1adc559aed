package decide

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/model"
)

func TestAnInstanceIsBackOnceNoCallCanTakeItOutAndEveryReadShowsIt(t *testing.T) {
	const lag = time.Minute
	unanswered := model.StageResult{Verdict: model.Pendingf(model.AWSUnavailable, "timeout"), Acted: true}
	for name, test := range map[string]struct {
		stage  model.Stage
		result model.StageResult
		want   time.Duration
	}{
		"answered":          {model.StageDrainHost, model.StageResult{Verdict: model.Metf(""), Acted: true}, lag},
		"refused":           {model.StageDrainHost, model.StageResult{Verdict: model.Pendingf(model.Throttled, "slow down")}, lag},
		"unanswered by ECS": {model.StageDrainHost, unanswered, 2 * lag},
		"unanswered by ELB": {model.StageDeregister, unanswered, 2 * lag},
		"unanswered by SSM": {model.StageSend, unanswered, lag},
	} {
		t.Run(name, func(t *testing.T) {
			began := time.Now()
			d := &model.Drain{Subject: model.Subject{Container: &model.ContainerHost{}}}
			timeWrites(d, test.stage, test.result, began)
			now := began
			for range 5 {
				result, waits := Rejoined(d.Subject, Clock{Now: now, Lag: lag})
				if !waits {
					break
				}
				timeWrites(d, model.StageRestore, result, now)
				now = now.Add(result.Again)
			}
			assert.Equal(t, test.want, now.Sub(began))
		})
	}
}
