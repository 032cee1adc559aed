package core

// MostSevere returns the first blocked verdict, else the first that is not met, else the first.
func MostSevere(verdicts []Verdict) Verdict {
	worst := verdicts[0]
	for _, verdict := range verdicts {
		if verdict.State == Blocked {
			return verdict
		}
		if worst.State == Met && verdict.State != Met {
			worst = verdict
		}
	}
	return worst
}

// TrueFirst compares two booleans for a sort in which true comes first.
func TrueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
