package deploy

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// UndoRequest asks where an undo leads.
type UndoRequest struct {
	observed.ServiceName
	Undo       config.Undo `json:"undo"`
	Unfinished Unfinished  `json:"unfinished,omitzero"`
}

// WayBack is an undo with nothing left out. It has the ARNs of task definitions.
type WayBack struct {
	// From are those that the service may be taken off. There is none if it has gone back already.
	From []string `json:"from,omitempty"`
	To   string   `json:"to"`
}

// KnownWayBack returns the way back where it takes no deployment history to find it.
func KnownWayBack(request UndoRequest, service observed.Service) (way WayBack, known bool) {
	present := service.Primary().TaskDefinition
	from := cmp.Or(arnLike(present, request.Undo.From), present)
	unfinished, served := request.Unfinished, serving(service)
	interrupts := request.Undo == config.Undo{} && unfinished.Previous != ""
	switch {
	case request.Undo.To != "":
		return WayBack{From: []string{from}, To: arnLike(present, request.Undo.To)}, true
	// The superseded deploy may not have updated the service yet, or ECS may not show that.
	case interrupts && (present == unfinished.Previous || slices.Contains(unfinished.Revisions, present)):
		return WayBack{From: unfinished.Revisions, To: unfinished.Previous}, true
	case from == present && registeredBefore(served, present):
		return WayBack{From: []string{from}, To: served}, true
	}
	return WayBack{}, false
}

// WayBackIn finds the way back in a service's deployment history. The error is a *core.Problem.
func WayBackIn(history []observed.PastDeployment, request UndoRequest, service observed.Service) (WayBack, error) {
	primary := service.Primary()
	present := primary.TaskDefinition
	from := cmp.Or(arnLike(present, request.Undo.From), present)
	if len(history) > 0 {
		latest := history[len(history)-1]
		if latest.TaskDefinition != present && latest.Stands() && latest.Created.After(primary.Created) {
			return WayBack{}, core.Stalef("%s has a newer deployment than it shows", request.ServiceName).Err()
		}
	}
	earlier := historyBefore(history, from, present)
	if len(earlier) == 0 {
		return WayBack{}, unknownWayBack(request, "ECS's deployment history has nothing before "+path.Base(from))
	}

	// To undo a rollback would be to deploy the bad revision again, as a retried command would.
	left := earlier[len(earlier)-1].TaskDefinition
	if request.Undo.From == "" && wentBack(earlier, left, present) {
		if !hasServed(earlier, present) {
			return WayBack{}, unknownWayBack(request, path.Base(present)+" replaced the newer "+path.Base(left)+", which may have been a rollback")
		}
		return WayBack{To: present}, nil
	}
	served := LastServed(slices.DeleteFunc(earlier, func(d observed.PastDeployment) bool { return d.TaskDefinition == from }))
	if served == "" {
		return WayBack{}, unknownWayBack(request, "ECS's deployment history shows no revision that served before "+path.Base(from))
	}
	return WayBack{From: []string{from}, To: served}, nil
}

func unknownWayBack(request UndoRequest, why string) error {
	return core.Blockedf(core.NoPreviousRevision, "it is not known what to return %s to: %s", request.ServiceName, why).
		WithRemedy("Name the task definition in the spec's `undo.to`.").Err()
}

// historyBefore returns a copy of the entries before a revision last came to the service.
// The present one may have none of its own, since a rollback by ECS is part of the deployment that it stops.
func historyBefore(history []observed.PastDeployment, revision, present string) []observed.PastDeployment {
	end := len(history)
	for revision != present && end > 0 && history[end-1].TaskDefinition != revision {
		end--
	}
	for end > 0 && history[end-1].TaskDefinition == revision {
		end--
	}
	return slices.Clone(history[:end])
}

// wentBack reports whether a move between two revisions was to the older one.
func wentBack(history []observed.PastDeployment, from, to string) bool {
	if registeredBefore(from, to) || registeredBefore(to, from) {
		return registeredBefore(to, from)
	}
	first := slices.IndexFunc(history, func(d observed.PastDeployment) bool { return d.TaskDefinition == from || d.TaskDefinition == to })
	return history[first].TaskDefinition == to
}

func hasServed(history []observed.PastDeployment, revision string) bool {
	return slices.ContainsFunc(history, func(d observed.PastDeployment) bool { return d.Served() && d.TaskDefinition == revision })
}

// LastServed returns the revision of the latest deployment that succeeded, or "" if that is not known.
func LastServed(history []observed.PastDeployment) string {
	for _, deployment := range slices.Backward(history) {
		if deployment.Served() {
			return deployment.TaskDefinition
		}
	}
	return ""
}

// registeredBefore reports whether two task definitions are of one family, and the first is the older.
func registeredBefore(a, b string) bool {
	familyA, numberA, _ := strings.Cut(path.Base(a), ":")
	familyB, numberB, _ := strings.Cut(path.Base(b), ":")
	revisionA, errA := strconv.Atoi(numberA)
	revisionB, errB := strconv.Atoi(numberB)
	return errA == nil && errB == nil && familyA == familyB && revisionA < revisionB
}

// arnLike makes an ARN of family:revision, in the account and region of another ARN.
func arnLike(other, name string) string {
	if name == "" || strings.HasPrefix(name, "arn:") {
		return name
	}
	return path.Join(path.Dir(other), name)
}

// NewUndo begins a way back.
func NewUndo(state ServiceState, way WayBack) *Rollout {
	rollout := NewRollout(state, way.To, false)
	rollout.Leaves, rollout.LeavesOnly = way.From, true
	return rollout
}

// MovedOn is Blocked if a way back finds the service on a revision that it knows nothing of, and may not take it off.
func MovedOn(rollout Rollout, service observed.Service) core.Verdict {
	present := service.Primary().TaskDefinition
	if !rollout.LeavesOnly || rollout.Begun() || present == rollout.Target || slices.Contains(rollout.Leaves, present) {
		return core.Metf("")
	}
	return core.Blockedf(core.Superseded, "the service has moved on to %s, so it is not returned to %s", path.Base(present), path.Base(rollout.Target))
}
