// Package op is the kernel that every kind of operation runs on. It owns
// status, controls, retries, deadlines and continue-as-new, so that a kind is
// only its runbook.
//
// A runbook is a function that can be entered again at any time. One reconcile observes
// the world, takes at most one step, and returns. Controls are read between
// reconciles, so a runbook never has to think about concurrency.
package op

import (
	"encoding/json"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// Runbook is one kind of operation. Its exported fields outlive continue-as-new.
type Runbook[S config.Spec] interface {
	// Apply hands it a spec: at the start of each run, and whenever one is applied.
	Apply(o *Op, spec S, changed bool)
	// Reconcile takes the next step. It returns a verb's error, or nil after Settle.
	Reconcile(o *Op) error
	// Control takes a signal that is not the kernel's. An error refuses it.
	Control(o *Op, signal string, control core.Control) error
	// Resume tells it of a retry, or with a waiver of an override.
	Resume(halt Halt, waiver *core.Waiver)
	// OnAbort undoes what is reversible, and says what is left. It is called
	// again until it succeeds.
	OnAbort(o *Op) (left string, err error)
}

// HaltWatcher is a one-shot runbook that has to give way to others even while it is halted.
type HaltWatcher interface {
	// WatchesWhileHalted reports whether there is anything to keep an eye on.
	WatchesWhileHalted() bool
	// WhileHalted is its reconcile meanwhile. It may undo, end the operation, or halt it for another
	// reason. It goes on only through [Op.EndHalt].
	WhileHalted(o *Op) error
}

// Delegator is a runbook whose steps only pass its work to another workflow, which alone knows whether it has begun.
type Delegator interface {
	Begun(o *Op) bool
}

// Guarded is a runbook that cannot always be given another spec.
type Guarded interface {
	// MayReplace says why not.
	MayReplace() error
}

// Selective is a runbook that takes only some other specs.
type Selective[S config.Spec] interface {
	// Accepts says why not.
	Accepts(spec S) error
}

// Reapplied is a runbook whose goal lies partly outside its spec. An unchanged spec
// may then ask for something new, so it counts as a retry of a halt.
type Reapplied interface {
	RetriesOnApply()
}

// Queried is a runbook that answers queries of its own.
type Queried interface {
	AnswerQueries(ctx workflow.Context) error
}

// Runtime is the worker that a workflow runs on. It may be another at the next decision, so nothing is decided by it off the record.
type Runtime struct {
	Env
	Limits config.Limits
	// Ended may be nil.
	Ended func(kind, phase string)
}

// Env is what a worker knows and a workflow cannot find out. Each run keeps the one that it began with.
type Env struct {
	// Region serves a spec that names none.
	Region string `json:"region,omitempty"`
	// SearchAttributes is set if the namespace has Interlock's.
	SearchAttributes bool `json:"searchAttributes,omitempty"`
	// DryRun is set if operations only record their plans.
	DryRun bool `json:"dryRun,omitempty"`
}

// carried is an operation's memory, passed from each run to the next.
type carried[R any] struct {
	State   State `json:"state"`
	Runbook R     `json:"runbook"`
}

// State is the kernel's part of that memory.
type State struct {
	Status core.Status `json:"status"`
	// Halts numbers the latest halt.
	Halts int `json:"halts"`
	// Halt is the latest halt that nobody has answered. It keeps its id if it comes back.
	Halt *Halt `json:"halt,omitempty"`
	// Deadlines, Waivers and Failing are by step.
	Deadlines map[string]time.Time     `json:"deadlines,omitempty"`
	Waivers   map[string][]core.Waiver `json:"waivers,omitempty"`
	Failing   map[string]failures      `json:"failures,omitempty"`
	// Begun is set once anything may have been changed.
	Begun bool `json:"begun,omitempty"`
	// AbortedBy is set once an abort has been accepted.
	AbortedBy string `json:"abortedBy,omitempty"`
	// Forwarded is set once the spec has been sent to the workflow with the right id, and Started if that started it.
	Forwarded bool `json:"forwarded,omitempty"`
	Started   bool `json:"started,omitempty"`
	// Request is the control that the operation is carrying out, in words, and Requester who stands behind it.
	Request   string         `json:"request,omitempty"`
	Requester core.Requester `json:"requester,omitzero"`
	// Audits is set once its events go to the audit log.
	Audits bool `json:"audits,omitempty"`
	// Rehearsed stands for the last plan that a dry run has recorded.
	Rehearsed string `json:"rehearsed,omitempty"`
}

// Halt is a stop that needs a person, or a change in the world.
type Halt struct {
	ID      string       `json:"id"`
	Step    string       `json:"step"`
	Verdict core.Verdict `json:"verdict"`
	Since   time.Time    `json:"since"`
}

// Op is a running operation, as its runbook sees it.
type Op struct {
	// AbortDoes completes "To stop, and", for a runbook whose abort undoes something.
	AbortDoes string
	// Afterwards is Markdown for the page of an operation that has succeeded, and has left something to do.
	Afterwards string
	// Follows is set by a runbook that only shows another workflow's work, whose end that workflow puts in the audit log.
	Follows bool
	// IdlesAfter, if set, is how long a status may stay the same before its wait becomes an idle one.
	IdlesAfter time.Duration

	// ctx is never cancelled: a cancel is read from the inbox, as an abort.
	ctx         workflow.Context
	runtime     Runtime
	env         Env
	inbox       *Inbox
	state       State
	spec        json.RawMessage
	longRunning bool
	events      []core.Event
	unaudited   []core.AuditEntry
	// asking may be nil. lastRefusal is zero unless the latest control was refused.
	asking      Asking
	lastRefusal core.Event

	published core.Summary
	// observedAt is when the latest observation was asked for.
	observedAt time.Time
	// seen is what the last Watch saw. The next may wait for a change until pollUntil.
	seen      core.Fingerprint
	pollUntil time.Time
}

// Context is for the few things that a runbook asks of Temporal itself.
func (o *Op) Context() workflow.Context { return o.ctx }

// Now is the workflow's time.
func (o *Op) Now() time.Time { return workflow.Now(o.ctx).UTC() }

// Begun reports whether the operation may have changed anything.
func (o *Op) Begun() bool { return o.state.Begun }

// Rewound reports whether an operator reset the workflow, so that this run may have done more than it
// remembers. It holds while the history before the reset is replayed too, so it may choose only an activity's input.
func (o *Op) Rewound() bool {
	info := workflow.GetInfo(o.ctx)
	return info.OriginalRunID != info.WorkflowExecution.RunID
}

// Waivers returns the overrides that have been given for a step.
func (o *Op) Waivers(step string) []core.Waiver { return o.state.Waivers[step] }

// ResetDeadlines is for when the operation comes to wait for something else.
func (o *Op) ResetDeadlines() { o.state.Deadlines = nil }

// ResetDeadline is the same for one step.
func (o *Op) ResetDeadline(step string) { delete(o.state.Deadlines, step) }

// EndHalt is for a halt that shows another operation's, once a person has answered that one.
func (o *Op) EndHalt() {
	o.state.Halt = nil
	o.withdrawStatus()
}

// NewGeneration is for a control that changes what the operation is to do.
func (o *Op) NewGeneration() {
	o.state.Status.Generation++
	o.forgetTrouble()
}

// forgetTrouble gives every step a fresh start.
func (o *Op) forgetTrouble() {
	o.state.Halt, o.state.Deadlines, o.state.Waivers, o.state.Failing = nil, nil, nil, nil
}
