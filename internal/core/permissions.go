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

// Checks names each missing permission. An optional job that has none of its own was withheld on purpose, which is no failure.
func (a Access) Checks(system string) (checks []Check) {
	name := system + " permissions for " + a.Job
	switch {
	case len(a.Missing) == 0:
		return []Check{{Name: name, Result: CheckPassed, Detail: "all " + Count(len(a.Needed), "action") + " allowed"}}
	case a.Optional && slices.Equal(a.Missing, a.Needed):
		return []Check{{Name: name, Result: CheckSkipped, Detail: "none is granted: " + strings.Join(a.Missing, ", ")}}
	}
	for _, missing := range a.Missing {
		checks = append(checks, Check{Name: missing, Result: CheckFailed, Detail: "not allowed, and needed for " + a.Job})
	}
	return checks
}
