package scaledown

import (
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Record is what a ScaleDown remembers between its observations.
type Record struct {
	// Seen is the revision of the last observation.
	Seen observed.SetRevision `json:"seen,omitzero"`
	// Lowest is the fewest replicas seen since the spec changed, or a ReplicasReverted was retried. To have more is a scale-up.
	Lowest *int `json:"lowest,omitempty"`
	// Lowered is the generation at which the replicas may have been lowered, until an observation shows that they were.
	Lowered int64 `json:"lowered,omitempty"`
	// Job is the ordinal in hand.
	Job *OrdinalJob `json:"job,omitempty"`
	// Kept are the ordinals that need no other drain, and Deleted the latest claims to go.
	Kept    []KeptOrdinal   `json:"kept,omitempty"`
	Deleted []core.Resource `json:"deleted,omitempty"`
}

// OrdinalJob is the drain of one ordinal.
type OrdinalJob struct {
	Ordinal int             `json:"ordinal"`
	Ticket  observed.Ticket `json:"ticket"`
	// Recipe and Claims are the digest and the UIDs that it is for.
	Recipe string   `json:"recipe"`
	Claims []string `json:"claims"`
	// Started is set once the ticket's pod has existed.
	Started bool `json:"started,omitempty"`
	// DrainLog is the tail of the log of this attempt's drain, once that has passed.
	DrainLog string `json:"drainLog,omitempty"`
	// Spared counts the attempts that did not count, because the receivers went away.
	Spared int `json:"spared,omitempty"`
	// Failure is how the last attempt ended. The next begins at NotBefore, unless it is Blocked.
	Failure   *core.Verdict `json:"failure,omitempty"`
	NotBefore time.Time     `json:"notBefore,omitzero"`
	// Deleted is set once the claims' deletion has been accepted.
	Deleted bool `json:"deleted,omitempty"`
}

// Wants reports whether a lock is the one that the job is at.
func (j *OrdinalJob) Wants(lock observed.Lock) bool {
	return j != nil && !j.Deleted && j.Failure == nil && j.Ticket == lock.Ticket
}

// KeptOrdinal is an ordinal whose claims stay.
type KeptOrdinal struct {
	Number int      `json:"number"`
	Claims []string `json:"claims"`
	// Recipe is the digest of the one that it was drained by. Another may do better.
	Recipe string `json:"recipe"`
	// How is shown in brackets after the claims.
	How string `json:"how"`
	// PassedOver is set if an override kept them, and Retained if their own annotation did.
	PassedOver bool `json:"passedOver,omitempty"`
	Retained   bool `json:"retained,omitempty"`
	// HeldUntil is set if they stay only for a time. With HoldOver they are due for their last drain.
	HeldUntil time.Time `json:"heldUntil,omitzero"`
	HoldOver  bool      `json:"holdOver,omitempty"`
}
