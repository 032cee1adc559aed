package core

import (
	"slices"
	"strings"
)

// Access is whether the worker has each permission that one of its jobs needs.
type Access struct {
	// Job completes "It is needed for".
	Job string
	// Optional is set for a job that an installation may do without.
	Optional        bool
	Needed, Missing []string
}

// Only returns the part of the job whose permissions pass a test.
func (a Access) Only(keep func(permission string) bool) Access {
	drop := func(permission string) bool { return !keep(permission) }
	a.Needed, a.Missing = slices.DeleteFunc(slices.Clone(a.Needed), drop), slices.DeleteFunc(slices.Clone(a.Missing), drop)
	return a
}

// CheckAccess names each missing permission once, with the jobs that need it.
func CheckAccess(system string, jobs []Access) (checks []Check) {
	for _, job := range jobs {
		name := system + " permissions for " + job.Job
		switch {
		case len(job.Missing) == 0:
			checks = append(checks, Check{Name: name, Result: CheckPassed, Detail: "all " + Count(len(job.Needed), "action") + " allowed"})
		case job.withheld(jobs):
			checks = append(checks, Check{Name: name, Result: CheckSkipped, Detail: "none is granted: " + strings.Join(job.Missing, ", ")})
		default:
			checks = job.addFailures(checks)
		}
	}
	return checks
}

// withheld reports whether an optional job has none of the permissions that only it needs. That is on purpose, and no failure.
func (a Access) withheld(jobs []Access) bool {
	return a.Optional && !slices.ContainsFunc(a.Needed, func(action string) bool {
		shares := func(other Access) bool { return other.Job != a.Job && slices.Contains(other.Needed, action) }
		return !slices.Contains(a.Missing, action) && !slices.ContainsFunc(jobs, shares)
	})
}

func (a Access) addFailures(checks []Check) []Check {
	for _, missing := range a.Missing {
		if i := slices.IndexFunc(checks, func(check Check) bool { return check.Name == missing }); i >= 0 {
			checks[i].Detail += " and for " + a.Job
		} else {
			checks = append(checks, Check{Name: missing, Result: CheckFailed, Detail: "not allowed, and needed for " + a.Job})
		}
	}
	return checks
}
