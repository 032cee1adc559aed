package deploy

import (
	"errors"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

const definitionPrefix = "arn:aws:ecs:us-east-1:1:task-definition/"

// historyOf reads revisions, oldest first. One whose deployment did not succeed has a status after a slash.
// A question mark is one that ECS does not describe.
func historyOf(text string) (history []observed.PastDeployment) {
	for word := range strings.FieldsSeq(text) {
		revision, status, stated := strings.Cut(word, "/")
		entry := observed.PastDeployment{Status: status, Created: noon}
		if !stated {
			entry.Status = observed.DeploymentSuccessful
		}
		if revision != "?" {
			entry.TaskDefinition = definitionPrefix + revision
		}
		history = append(history, entry)
	}
	return history
}

func running(revision string, since time.Time) observed.Service {
	primary := observed.Deployment{ID: revision, TaskDefinition: definitionPrefix + revision, Primary: true, State: "COMPLETED", Created: since}
	return observed.Service{Deployments: []observed.Deployment{primary}}
}

func TestAnUndoFindsWhatServedAndNeverRollsForward(t *testing.T) {
	const refused = string(core.NoPreviousRevision)
	for name, test := range map[string]struct{ history, present, from, want string }{
		"not the revision minus one":       {"web:1 web:5", "web:5", "", "web:1"},
		"past a failed deployment":         {"web:1 web:2/STOPPED web:3", "web:3", "", "web:1"},
		"past a forced deployment":         {"web:1 web:2 web:2", "web:2", "", "web:1"},
		"before the history shows it":      {"web:1 web:2", "web:3", "", "web:2"},
		"a second time":                    {"web:1 web:2 web:1", "web:1", "", "web:1"},
		"while the first is under way":     {"web:1 web:2 web:1/IN_PROGRESS", "web:1", "", "web:1"},
		"before the history shows that":    {"web:1 web:2", "web:1", "", "web:1"},
		"after ECS rolled back":            {"web:1 web:2 web:3/ROLLBACK_SUCCESSFUL", "web:2", "", "web:2"},
		"after the bad one was sent again": {"web:2 web:1 web:2", "web:2", "", "web:1"},
		"to another family":                {"web:9 api:1", "api:1", "", "web:9"},
		"a second time, across families":   {"web:9 api:1 web:9", "web:9", "", "web:9"},
		"from a revision that it is on":    {"web:1 web:2 web:1", "web:1", "web:1", "web:2"},
		"from one that it has left":        {"web:1 web:2 web:3", "web:3", "web:2", "web:1"},
		"from one that it never had":       {"web:1 web:2", "web:2", "web:3", refused},
		"with no history":                  {"", "web:2", "", refused},
		"when nothing served":              {"web:1/STOPPED web:2", "web:2", "", refused},
		"when ECS has forgotten":           {"web:1 ? web:3", "web:3", "", refused},
		"after what may be a rollback":     {"web:2 web:1", "web:1", "", refused},
	} {
		way, err := WayBackIn(historyOf(test.history), UndoRequest{Undo: config.Undo{From: test.from}}, running(test.present, noon))
		got := path.Base(way.To)
		if problem, failed := errors.AsType[*core.Problem](err); failed {
			got = string(problem.Reason)
		}
		assert.Equal(t, test.want, got, name)
	}
}

func TestAnUndoIsNotFooledByAnOldReadOfItsService(t *testing.T) {
	_, err := WayBackIn(historyOf("web:1 web:2 web:3/IN_PROGRESS"), UndoRequest{}, running("web:2", noon.Add(-time.Hour)))
	require.ErrorContains(t, err, "newer deployment")

	// The deploy that it supersedes has sent its update, which the first read misses.
	before, after := ServiceState{Service: running("web:1", noon)}, ServiceState{Service: running("web:2", noon)}
	superseded := Rollout{Previous: definitionPrefix + "web:1", Target: definitionPrefix + "web:2"}
	way, known := KnownWayBack(UndoRequest{Unfinished: superseded.Unfinished(false)}, before.Service)
	require.True(t, known)
	undo := NewUndo(before, way)
	assert.False(t, Recognise(undo, before))
	assert.True(t, Recognise(undo, after))
}

func TestAWayBackLeavesAThirdRevisionAlone(t *testing.T) {
	deployed := Rollout{Previous: definitionPrefix + "web:1", Target: definitionPrefix + "web:2"}
	for revision, want := range map[string]core.State{"web:1": core.Met, "web:2": core.Met, "web:3": core.Blocked} {
		assert.Equal(t, want, MovedOn(*deployed.Reversed("why"), running(revision, noon)).State, revision)
	}
}

func TestOnlyARevisionThatTookOverHasServed(t *testing.T) {
	type deployments = []observed.Deployment
	failed := observed.Deployment{TaskDefinition: "bad", State: "FAILED", Running: 9}
	for want, listed := range map[string]deployments{
		"":          {{TaskDefinition: "half", State: "IN_PROGRESS", Primary: true, Running: 9}, failed},
		"completed": {failed, {TaskDefinition: "completed", State: "COMPLETED"}},
		"restored":  {{TaskDefinition: "restored", State: "IN_PROGRESS", Primary: true, Reason: "rolling back"}, failed},
		"classic":   {{TaskDefinition: "half", Primary: true, Running: 9, Created: noon}, {TaskDefinition: "classic", Running: 1}},
	} {
		assert.Equal(t, want, serving(observed.Service{Desired: 9, Deployments: listed}))
	}
}

func TestAHotfixDoesNotGoBackToARevisionThatFailedItsChecks(t *testing.T) {
	for unchecked, want := range map[bool]string{true: "web:1", false: "web:2"} {
		superseded := Rollout{Previous: "web:1", Target: "web:2"}
		for _, target := range []string{"web:3", "web:4"} {
			hotfix := NewRollout(ServiceState{Serving: "web:2"}, target, false)
			hotfix.Follow(superseded.Unfinished(unchecked && target == "web:3"), "web:2")
			assert.Equal(t, want, hotfix.Previous, target)
			superseded = *hotfix
		}
	}
}
