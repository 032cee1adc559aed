// Package checks has the payloads and the rules of the checks that several kinds take.
// It makes no calls, and reads no clock.
package checks

import (
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// ReadChecks asks every source once, and starts any Job that has not run in this round.
const ReadChecks core.Activity[Request, core.Verdict] = "ReadChecks"

// Request asks how some checks stand.
type Request struct {
	// Region is that of the alarms. If it is empty, the worker's is meant.
	Region string         `json:"region,omitempty"`
	Checks []config.Check `json:"checks,omitempty"`
	// Round names the occasion. A Job runs once in each round, and its result holds for the rest of that round.
	Round string `json:"round,omitempty"`
}

// WithoutJobs is for a plan, which starts nothing. It tells the plan what it leaves out.
func WithoutJobs(plan *core.Plan, checks []config.Check) []config.Check {
	var kept []config.Check
	for _, check := range checks {
		if check.Job == nil {
			kept = append(kept, check)
		} else {
			plan.Sees = append(plan.Sees, "the check "+check.Name+" is not checked, since a plan starts no Job")
		}
	}
	return kept
}

func passing(format string, args ...any) core.Verdict { return core.Metf(format, args...) }

func failing(format string, args ...any) core.Verdict { return core.Pendingf(Failing, format, args...) }

func unknown(format string, args ...any) core.Verdict { return core.Pendingf(Unknown, format, args...) }

// Unanswered is the verdict on a check whose source could not be read. It halts at once only if waiting cannot help.
func Unanswered(why core.Verdict) core.Verdict {
	verdict := unknown("%s", why.Message)
	if why.State == core.Blocked {
		verdict.State = core.Blocked
	}
	return verdict
}

// Sum gives one verdict for the checks, whose own verdicts are in the same order. It is Met only if each of them is.
// A check that fails is shown before one that is unknown.
func Sum(checks []config.Check, verdicts []core.Verdict) core.Verdict {
	var passed, notPassed []string
	var problems []core.Verdict
	for i, check := range checks {
		verdict := verdicts[i]
		if verdict.State == core.Met {
			passed = append(passed, check.Name+" ("+verdict.Message+")")
			continue
		}
		notPassed = append(notPassed, check.Name)
		problems = append(problems, named(check.Name, verdict))
	}
	if len(problems) == 0 {
		return core.Metf("every check passes: %s", core.Some(passed))
	}

	worst := core.MostSevere(problems)
	if i := slices.IndexFunc(problems, func(v core.Verdict) bool { return v.Reason == Failing }); i >= 0 {
		worst = problems[i]
	}
	if len(notPassed) > 1 {
		worst.Message += " (not passing: " + strings.Join(notPassed, ", ") + ")"
	}
	return worst
}

func named(name string, verdict core.Verdict) core.Verdict {
	const longest = 400
	detail := core.Clip(core.OneLine(verdict.Message), longest)
	if verdict.Reason == Failing {
		verdict.Message = "the check " + name + " fails: " + detail
		return verdict.WithRemedy("Fix what the check reports.", Proof)
	}
	verdict.Message = "the check " + name + " has no result: " + detail
	return Unanswered(verdict).WithRemedy("Fix the check, or the worker's access to its source.", Proof)
}
