package drainv1

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
)

// This file has what the released shard took from packages that go on changing.

// State is that of a verdict.
type State string

// Reason is why a verdict is as it is.
type Reason string

// Proof is what an override may waive.
type Proof string

// The states.
const (
	Met     State = "Met"
	Pending State = "Pending"
	Blocked State = "Blocked"
	Moot    State = "Moot"
)

// The reasons that the shard gives, or decides by.
const (
	CommandFailed Reason = "CommandFailed"
	Confirming    Reason = "Confirming"
	InternalError Reason = "InternalError"
	LeftBehind    Reason = "LeftBehind"
	NotOwned      Reason = "NotOwned"
	Watching      Reason = "Watching"
	WorkerLost    Reason = "WorkerLost"
)

// The proofs that it decides by.
const (
	ProofDeregistered Proof = "Deregistered"
	ProofDrained      Proof = "Drained"
	ProofGone         Proof = "Gone"
	ProofIdle         Proof = "Idle"
	ProofNodeEmpty    Proof = "NodeEmpty"
	ProofTasksStopped Proof = "TasksStopped"
)

// PoolOfECS starts the id of an ECS cluster's pool.
const PoolOfECS = "ecs/"

// Duration is written as time.Duration prints it.
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// Policy says how an instance is emptied.
type Policy struct {
	Commands []string `json:"commands,omitempty"`
	Timeout  Duration `json:"timeout,omitempty"`
	Budget   string   `json:"budget,omitempty"`
}

// WithDefaults returns p with a timeout.
func (p Policy) WithDefaults() Policy {
	p.Timeout = cmp.Or(p.Timeout, Duration(time.Hour))
	return p
}

// Pool is the instances that share a policy and a budget.
type Pool struct {
	Policy Policy `json:"policy"`
	Size   int    `json:"size,omitempty"`
}

// FleetRef names a fleet, and the operation that has it.
type FleetRef struct {
	Region string `json:"region"`
	Name   string `json:"name"`
	ID     string `json:"id"`
}

// ContainerHost is an ECS container instance, with its status from before the drain.
type ContainerHost struct {
	Cluster string `json:"cluster"`
	ARN     string `json:"arn"`
	Status  string `json:"status"`
}

// Registration is an instance's place in a target group.
type Registration struct {
	Group    string `json:"group"`
	Port     int    `json:"port"`
	Draining bool   `json:"draining,omitempty"`
}

// DrainAction is what a DrainOrder asks for.
type DrainAction string

// The actions.
const (
	DrainSubmit DrainAction = "submit"
	DrainRecall DrainAction = "recall"
	DrainAbort  DrainAction = "abort"
	DrainResume DrainAction = "resume"
)

// DrainOrder is a word to the drain shards of a region.
type DrainOrder struct {
	Action DrainAction `json:"action"`
	Region string      `json:"region"`
	// Fleet is the name of the Fleet operation that it comes from, if any.
	Fleet string `json:"fleet,omitempty"`
	// Request, if set, is the key of the one cause that an abort takes back.
	Request string `json:"request,omitempty"`
	// Notices go with a submit, as does the Pool of a fleet. InstanceIDs go with the other actions.
	Notices     []Notice `json:"notices,omitempty"`
	Pool        *Pool    `json:"pool,omitempty"`
	InstanceIDs []string `json:"instanceIds,omitempty"`
	Waiver      *Waiver  `json:"waiver,omitempty"`
}

// Notice is a cause for one instance.
type Notice struct {
	InstanceID string `json:"instanceId"`
	Cause      Cause  `json:"cause"`
}

// Verdict is a judgement on a condition, with its reason.
type Verdict struct {
	State   State  `json:"state"`
	Reason  Reason `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Remedy is what a person can do, should the verdict become a halt. It is
	// Markdown, so it never holds text from outside.
	Remedy string `json:"remedy,omitempty"`
	// Waivable lists the proofs that an override of that halt may waive.
	Waivable []Proof `json:"waivable,omitempty"`
	// Subjects are the resources that such an override would cover.
	Subjects []string `json:"subjects,omitempty"`
}

// Blockedf returns a verdict that the condition will not hold by itself.
func Blockedf(reason Reason, format string, args ...any) Verdict {
	return Verdict{State: Blocked, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// WithRemedy adds what a person can do about the verdict, and what they may waive.
func (v Verdict) WithRemedy(remedy string, waivable ...Proof) Verdict {
	v.Remedy, v.Waivable = remedy, waivable
	return v
}

// Overdue turns a verdict that stayed pending for too long into a blocked one.
func (v Verdict) Overdue(limit time.Duration) Verdict {
	v.State = Blocked
	v.Message = fmt.Sprintf("after %s, %s", limit, v.Message)
	return v
}

// Evidence is what was read to establish a proof.
type Evidence struct {
	Proof  Proof  `json:"proof"`
	Detail string `json:"detail"`
}

// Waiver is an operator's word in place of a proof.
type Waiver struct {
	Proof  Proof  `json:"proof"`
	By     string `json:"by"`
	Reason string `json:"reason"`
}

// Evidence is how the waiver stands in the audit trail.
func (w Waiver) Evidence() Evidence {
	return Evidence{Proof: w.Proof, Detail: "waived by " + w.By + ": " + w.Reason}
}

// VerdictOf sorts an activity's failure into its class.
func VerdictOf(err error) (verdict Verdict) {
	var failure *temporal.ApplicationError
	failed := errors.As(err, &failure)
	switch {
	case temporal.IsTimeoutError(err), temporal.IsCanceledError(err),
		failed && (failure.Message() == context.Canceled.Error() || failure.Type() == "ActivityNotRegisteredError"):
		return Verdict{State: Pending, Reason: WorkerLost, Message: "the worker stopped answering in the middle of a step"}
	case failed && failure.Type() == "Problem" && failure.Details(&verdict) == nil:
		return verdict
	}
	return Blockedf(InternalError, "%s", err.Error()).WithRemedy("See the worker's log.")
}

// Backoff is the pause after so many failures in a row.
func Backoff(failures int) time.Duration {
	return min(250*time.Millisecond<<min(failures-1, 8), 30*time.Second)
}

// LastOf returns the last n of a list, or all of a shorter one.
func LastOf[T any](list []T, n int) []T { return list[max(len(list)-n, 0):] }

// gravestVerdict returns what most holds a drain up. The verdict is zero if nothing has been said to.
func gravestVerdict(d *Drain) (verdict Verdict) {
	if d.Halt != nil {
		return *d.Halt
	}
	rank := func(v Verdict) int {
		switch {
		case v.State == Blocked:
			return 2
		case v.State == Pending && v.Reason != Watching:
			return 1
		}
		return 0
	}
	for _, step := range d.Steps {
		if rank(step.Verdict) > rank(verdict) && (!step.Stage.Passive() || step.Verdict.State == Blocked) {
			verdict = step.Verdict
		}
	}
	return verdict
}

// Halted reports whether a drain needs a person, or a change in the world.
func Halted(d *Drain) bool {
	verdict := gravestVerdict(d)
	return verdict.State == Blocked
}

// threatens reports whether a cause leaves a fleet an instance short, sooner or later.
func threatens(c Cause) bool {
	return c.Admitted && c.Outcome != DrainWithdrawn && (c.Kind == CauseSpot || c.Kind == CauseRebalance && !c.CordonOnly)
}

func onRecord(s Subject, target Registration) bool {
	return slices.ContainsFunc(s.Targets, func(t Registration) bool { return t.Group == target.Group && t.Port == target.Port })
}

var fleetIDPattern = regexp.MustCompile(`^(sfr|fleet)-[0-9a-z-]{1,64}$`)

func isFleetID(text string) bool { return fleetIDPattern.MatchString(text) }
