package decide

import (
	"maps"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/model"
)

// MayBeNews returns the ids of the operations that a listing shows otherwise than the webhook was told.
// A listing lags, so each has to be looked at by itself.
func MayBeNews(told model.Told, open []model.Summary) (ids []string) {
	unseen := maps.Clone(told)
	for _, operation := range open {
		if operation.Phase != model.Halted {
			continue
		}
		if delete(unseen, operation.ID); told[operation.ID] != operation.Reason {
			ids = append(ids, operation.ID)
		}
	}
	return append(ids, slices.Sorted(maps.Keys(unseen))...)
}

// IsNews reports whether the webhook should hear how an operation stands. One that is halted may run
// for a moment to try again, so it has not recovered until it has settled or kept going for some time.
func IsNews(told model.Told, operation model.Summary, now time.Time, keptGoing time.Duration) bool {
	reason, wasHalted := told[operation.ID]
	if operation.Phase == model.Halted {
		return reason != operation.Reason
	}
	return wasHalted && (operation.Phase.Settled() || now.Sub(operation.Since) >= keptGoing)
}
