package core

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// The query and the memo of the Pause workflow, each of which has its [Pauses].
const (
	QueryPauses = "pauses"
	MemoPauses  = "interlockPauses"
)

const pausePrefix = "pause/"

// PausesID is the id of the workflow that keeps a task queue's pauses. It is open only while there are any.
func PausesID(taskQueue string) string { return pausePrefix + taskQueue }

// IsPauseID reports whether an id is that of a pause's row in a listing.
func IsPauseID(id string) bool { return strings.HasPrefix(id, pausePrefix) }

// Pause holds voluntary disruption until somebody resumes it.
type Pause struct {
	// Operation is the id of the one operation that it holds, or empty for all of them.
	Operation string    `json:"operation,omitempty"`
	By        string    `json:"by"`
	Reason    string    `json:"reason"`
	Since     time.Time `json:"since"`
}

// Scope says what it holds.
func (p Pause) Scope() string { return cmp.Or(p.Operation, "all voluntary disruption") }

func (p Pause) String() string { return p.Scope() + " is paused by " + p.By + ": " + p.Reason }

// Summary is the pause as a row of a listing.
func (p Pause) Summary(taskQueue string) Summary {
	id := pausePrefix + cmp.Or(p.Operation, taskQueue)
	return Summary{ID: id, Kind: WorkflowPause, Phase: Waiting, Reason: Paused, Message: p.String(), Since: p.Since, Pause: p}
}

// Pauses has at most one for each scope.
type Pauses []Pause

// Of returns the pause of one operation, or with "" that of all.
func (ps Pauses) Of(operation string) (Pause, bool) {
	i := slices.IndexFunc(ps, func(p Pause) bool { return p.Operation == operation })
	if i < 0 {
		return Pause{}, false
	}
	return ps[i], true
}

// Without leaves that pause out.
func (ps Pauses) Without(operation string) Pauses {
	return slices.DeleteFunc(slices.Clone(ps), func(p Pause) bool { return p.Operation == operation })
}

// Verdict is Met unless a pause holds any of some operations.
func (ps Pauses) Verdict(operations ...string) Verdict {
	for _, p := range ps {
		if p.Operation != "" && !slices.Contains(operations, p.Operation) {
			continue
		}
		verdict := Pendingf(Paused, "%s", p)
		verdict.Awaits = "To go on: `" + strings.TrimSpace("interlock resume "+p.Operation) + "`."
		return verdict
	}
	return Metf("nothing is paused")
}
