package config

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// Drain says how an instance is emptied before it is terminated.
type Drain struct {
	// Commands run on the instance through SSM, and must succeed.
	Commands []string `json:"commands,omitempty"`
	// Timeout bounds the commands. The default is 1h.
	Timeout Duration `json:"timeout,omitempty"`
	// Budget is 10% by default.
	Budget Budget `json:"budget,omitempty"`
}

// WithDefaults returns d with every unset field at its default.
func (d Drain) WithDefaults() Drain {
	d.Timeout = cmp.Or(d.Timeout, Duration(time.Hour))
	d.Budget = cmp.Or(d.Budget, defaultBudget)
	return d
}

// Budget is how much of a pool may drain voluntarily at once: a share ("10%") or a count ("3").
type Budget string

const defaultBudget Budget = "10%"

// Of returns the budget for a pool of that size. A share rounds down, but never below one, so that
// a small pool can still be drained.
func (b Budget) Of(poolSize int) int {
	digits, isShare := strings.CutSuffix(string(cmp.Or(b, defaultBudget)), "%")
	n, err := strconv.Atoi(digits)
	if err != nil {
		return 1
	}
	if isShare {
		n = poolSize * n / 100
	}
	return max(n, 1)
}
