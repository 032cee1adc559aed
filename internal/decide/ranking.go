package decide

import (
	"github.com/interlock-ops/interlock/internal/model"
)

// Gravest returns the first blocked verdict, else the first that is not met, else the first.
func Gravest(verdicts []model.Verdict) model.Verdict {
	worst := verdicts[0]
	for _, verdict := range verdicts {
		if verdict.State == model.Blocked {
			return verdict
		}
		if worst.State == model.Met && verdict.State != model.Met {
			worst = verdict
		}
	}
	return worst
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
