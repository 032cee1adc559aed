package core

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
)

// State is the gist of a Verdict. The zero State is none of these, so a
// verdict that nobody reached never reads as Met.
type State string

const (
	// Met means that the condition was seen to hold.
	Met State = "Met"
	// Pending means that it may come to hold by itself.
	Pending State = "Pending"
	// Blocked means that somebody has to act.
	Blocked State = "Blocked"
	// Stale means that the world has moved on, and it should be observed again.
	Stale State = "Moot"
)

// Verdict is a judgement on a condition, with its reason.
type Verdict struct {
	State   State  `json:"state"`
	Reason  Reason `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Remedy is what a person can do, should the verdict become a halt. It is
	// Markdown, so it never holds text from outside.
	Remedy string `json:"remedy,omitempty"`
	// Awaits is set for a wait that does not end by itself, and says what ends it. It is Markdown too.
	Awaits string `json:"awaits,omitempty"`
	// Waivable lists the proofs that an override of that halt may waive.
	Waivable []Proof `json:"waivable,omitempty"`
	// Subjects are the resources that such an override would cover.
	Subjects []string `json:"subjects,omitempty"`
}

// Metf returns a verdict that the condition holds.
func Metf(format string, args ...any) Verdict {
	return Verdict{State: Met, Message: fmt.Sprintf(format, args...)}
}

// Pendingf returns a verdict that the condition may yet hold.
func Pendingf(reason Reason, format string, args ...any) Verdict {
	return Verdict{State: Pending, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Blockedf returns a verdict that the condition will not hold by itself.
func Blockedf(reason Reason, format string, args ...any) Verdict {
	return Verdict{State: Blocked, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Stalef returns a verdict that the step no longer applies.
func Stalef(format string, args ...any) Verdict {
	return Verdict{State: Stale, Reason: Changing, Message: fmt.Sprintf(format, args...)}
}

// Forbidden makes a *Problem of an objection by config.Limits, if there is one.
func Forbidden(objection error) error {
	if objection == nil {
		return nil
	}
	return Blockedf(NotAllowed, "%s", OneLine(objection.Error())).WithRemedy("Change the spec, or the worker's `limits`.").Err()
}

// HeldBack is the error of a write that a dry run does not send.
func HeldBack(write string) error {
	return Blockedf(DryRun, "the worker makes a dry run, so it does not send %s", write).Err()
}

// WithRemedy adds what a person can do about the verdict, and what they may waive.
func (v Verdict) WithRemedy(remedy string, waivable ...Proof) Verdict {
	v.Remedy, v.Waivable = remedy, waivable
	return v
}

// Overdue turns a verdict that stayed pending for too long into a blocked one.
func (v Verdict) Overdue(limit time.Duration) Verdict {
	v.State = Blocked
	v.Message = fmt.Sprintf("after %s, %s", config.Duration(limit), v.Message)
	return v
}

// Unsure reports whether a step that failed so may have taken effect all the same.
func (v Verdict) Unsure() bool {
	return slices.Contains([]Reason{AWSUnavailable, KubernetesUnavailable, TemporalUnavailable, WorkerLost, InternalError}, v.Reason)
}

// Err returns nil for a verdict that is Met, and the verdict as a *Problem otherwise.
func (v Verdict) Err() error {
	if v.State == Met {
		return nil
	}
	return &Problem{Verdict: v}
}

// Judgement implements Judged, also for a type that embeds a Verdict.
func (v Verdict) Judgement() Verdict { return v }

// Fingerprint implements core.Fingerprinted.
func (v Verdict) Fingerprint() Fingerprint {
	return Fingerprint{Facts: string(v.State) + "/" + string(v.Reason), Detail: Digest(v.Message)}
}

// Problem is a verdict used as an error. A Pending one is transient.
type Problem struct{ Verdict } //nolint:errname // It reads as the domain's word.

func (p *Problem) Error() string { return p.Message }

// ProblemType is the type of the Temporal failure that carries a Problem.
const ProblemType = "Problem"

// Fingerprint stands for something seen, so that a wait can tell a change
// without being sent all that was seen before.
type Fingerprint struct {
	// Facts changes when the workflow may have something to decide.
	Facts string `json:"facts,omitempty"`
	// Detail changes with the mere wording of progress.
	Detail string `json:"detail,omitempty"`
}

// Fingerprinted is the result of a wait.
type Fingerprinted interface{ Fingerprint() Fingerprint }

// Judged is the result of a wait for a condition.
type Judged interface {
	Fingerprinted
	Judgement() Verdict
}

// Wait is the argument of an activity that polls. It returns when what it sees
// differs from Last, or when PollTimeout runs out.
type Wait[T any] struct {
	For         T             `json:"for"`
	Last        Fingerprint   `json:"last,omitzero"`
	PollTimeout time.Duration `json:"patience,omitempty"`
	// Idle is set if nobody is waiting for the answer, so that reads can be far apart.
	Idle bool `json:"idle,omitempty"`
}

// Act is the result of an activity that destroys: what it did, and on what evidence.
type Act struct {
	Message  string     `json:"message"`
	Evidence []Evidence `json:"evidence"`
}

// Digest returns a short word that stands for some plain data.
func Digest[T any](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("core: %T is not plain data: %v", value, err))
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

// Combine returns the fingerprint of a list.
func Combine(parts []Fingerprint) Fingerprint {
	facts, details := make([]string, len(parts)), make([]string, len(parts))
	for i, part := range parts {
		facts[i], details[i] = part.Facts, part.Detail
	}
	return Fingerprint{Facts: Digest(facts), Detail: Digest(details)}
}
