package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// DrainPolicy says how an instance is emptied.
type DrainPolicy struct {
	// Commands run on the instance through SSM, and must succeed.
	Commands []string `json:"commands,omitempty"`
	// Timeout bounds each wait for work to leave: pods, tasks, connections, the commands. The default is 1h.
	Timeout Duration `json:"timeout,omitempty"`
	// Budget is 10% by default.
	Budget Budget `json:"budget,omitempty"`
	// Evict lists the work that a voluntary drain may give up, although it cannot move.
	Evict []Evictable `json:"evict,omitempty"`
}

// Evictable is a kind of work that cannot move to another node.
type Evictable string

// The work that [DrainPolicy.Evict] can name.
const (
	EvictBarePods     Evictable = "barePods"
	EvictJobs         Evictable = "jobs"
	EvictLocalVolumes Evictable = "localVolumes"
)

// Evictables lists them all.
func Evictables() []Evictable { return []Evictable{EvictBarePods, EvictJobs, EvictLocalVolumes} }

func validateEvictable(text string) error {
	if !slices.Contains(Evictables(), Evictable(text)) {
		return fmt.Errorf("must be barePods, jobs or localVolumes, not %.60q", text)
	}
	return nil
}

// WithDefaults returns d with every unset field at its default.
func (d DrainPolicy) WithDefaults() DrainPolicy {
	d.Timeout = cmp.Or(d.Timeout, Duration(time.Hour))
	d.Budget = cmp.Or(d.Budget, defaultBudget)
	return d
}

func (d DrainPolicy) check(v decode.Value) {
	checkCommands(v.Get("commands"))
	checkCommandTimeout(v.Get("timeout"), d.Timeout)
	if budget := v.Get("budget"); budget.Present() {
		if err := validateBudget(string(d.Budget)); err != nil {
			budget.Faultf("%v", err)
		}
	}
	for _, item := range v.Get("evict").Items() {
		item.OneOf(string(EvictBarePods), string(EvictJobs), string(EvictLocalVolumes))
	}
}

// checkOverride is check for a policy that only overrides that of a pool.
func (d DrainPolicy) checkOverride(v decode.Value) {
	forbid(v, "belongs to the instance's pool; set it in the Fleet, or as the worker's drain.budget", "budget")
	d.check(v)
}

func validateBudget(text string) error {
	if !budgetPattern.MatchString(text) {
		return fmt.Errorf("must be a count of at least 1, or a share from 1%% to 100%%, not %.60q", text)
	}
	return nil
}

// Budget is how much of a pool may drain voluntarily at once: a share ("10%") or a count ("3").
type Budget string

const defaultBudget Budget = "10%"

var budgetPattern = regexp.MustCompile(`^([1-9]\d{0,8}|[1-9]\d?%|100%)$`)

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
