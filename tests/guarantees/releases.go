package guarantees

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// Release is one version of a product, whose services each have a family of their own.
type Release struct {
	// Migration is the version of the migration that comes first, if there is one.
	Migration string
	// Steps has the task definitions of each later step, as family:revision.
	Steps [][]string
}

// history is what the order of a release depends on.
type history struct {
	// claims has the version of each real run, by its place in the ledger. Another checker holds the ledger to the truth.
	claims   map[string]string
	migrated set
	// primary has the task definition that each service is on or is going to, and completed those that have ever been.
	primary   map[serviceKey]string
	completed set
}

// inOrder: a call deploys a service only after the release's migration and its earlier
// steps have succeeded, and takes it back only after the later steps have been.
func inOrder(record sandbox.Record, releases []Release) (details []string) {
	h := history{claims: map[string]string{}, migrated: set{}, primary: map[serviceKey]string{}, completed: set{}}
	for _, change := range record.Changes {
		if inLedger(change.Parameter) {
			h.applyParameter(*change.Parameter)
		}
		if change.Service == nil {
			continue
		}
		key, deployment := keyOf(*change.Service), change.Service.Deployments[0]
		from, to := h.primary[key], path.Base(deployment.TaskDefinition)
		for _, release := range releases {
			if detail := h.outOfOrder(release, from, to); detail != "" && change.By != "" {
				details = append(details, detail)
			}
		}
		h.primary[key] = to
		h.completed[to] = h.completed[to] || deployment.RolloutState == "COMPLETED"
	}
	return details
}

func (h history) applyParameter(parameter sandbox.Parameter) {
	switch e, err := readEntry(parameter); {
	case err != nil:
	case e.isClaim && !e.DryRun:
		h.claims[e.attempt] = e.Version
	case e.Result == "succeeded":
		h.migrated[h.claims[e.attempt]] = true
	}
}

func (h history) outOfOrder(release Release, from, to string) string {
	for i, step := range release.Steps {
		switch {
		case slices.Contains(step, to) && revisionOf(to) > revisionOf(from):
			return h.tooEarly(release, i, to)
		case slices.Contains(step, from) && revisionOf(to) < revisionOf(from):
			return h.stillNeeded(slices.Concat(release.Steps[i+1:]...), from)
		}
	}
	return ""
}

func (h history) tooEarly(release Release, step int, definition string) string {
	if release.Migration != "" && !h.migrated[release.Migration] {
		return fmt.Sprintf("%s was deployed before the migration %s had succeeded", definition, release.Migration)
	}
	for _, earlier := range slices.Concat(release.Steps[:step]...) {
		if !h.completed[earlier] {
			return fmt.Sprintf("%s was deployed before %s was complete", definition, earlier)
		}
	}
	return ""
}

func (h history) stillNeeded(later []string, definition string) string {
	for _, running := range h.primary {
		if slices.Contains(later, running) {
			return fmt.Sprintf("%s was taken back before %s, which came after it", definition, running)
		}
	}
	return ""
}

func revisionOf(definition string) int {
	_, number, _ := strings.Cut(definition, ":")
	revision, _ := strconv.Atoi(number) // A service that is only being created has none.
	return revision
}
