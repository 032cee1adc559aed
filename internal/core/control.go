package core

import (
	"encoding/json"

	"github.com/interlock-ops/interlock/config"
)

// Signals that an operation takes.
const (
	SignalApply    = "apply"
	SignalRetry    = "retry"
	SignalOverride = "override"
	SignalAbort    = "abort"
	SignalScale    = "scale"
	SignalAdopt    = "adopt"
	SignalDestroy  = "destroy"
	SignalApprove  = "approve"
	SignalReject   = "reject"
	SignalPause    = "pause"
	SignalResume   = "resume"
	// SignalObserve has a long-running operation look again, and leaves no trace in its audit trail.
	SignalObserve = "look"
)

// Controls lists the signals that people send. Each is an update too.
func Controls() []string {
	return []string{
		SignalApply, SignalRetry, SignalOverride, SignalAbort, SignalScale, SignalAdopt, SignalDestroy,
		SignalApprove, SignalReject, SignalPause, SignalResume,
	}
}

// Queries that an operation answers.
const (
	QueryStatus = "status"
	// QueryHistory takes the last Seq that the caller has, and returns a Trail.
	QueryHistory = "history"
	// QueryFleet returns a Fleet operation's FleetRecord.
	QueryFleet = "fleet"
	// QueryDrainPolicy returns a Fleet operation's config.DrainPolicy.
	QueryDrainPolicy = "drainPolicy"
	// QueryRevision returns a word for the state in which a ScaleDown or a Deploy last saw its resource.
	QueryRevision = "revision"
)

// Where an operation shows its status to Temporal's own tools.
const (
	AttributeKind   = "InterlockKind"
	AttributePhase  = "InterlockPhase"
	AttributeReason = "InterlockReason"
	MemoSummary     = "interlock"
)

// Attributes lists the search attributes, all of which are keywords.
func Attributes() []string { return []string{AttributeKind, AttributePhase, AttributeReason} }

// Workflow types that are not kinds of spec.
const (
	// WorkflowDrainShard is the type of the first release's shards, which hand over to WorkflowDrainShardV2.
	WorkflowDrainShard    = "DrainShard"
	WorkflowDrainShardV2  = "DrainShardV2"
	WorkflowWorld         = "World"
	WorkflowBudget        = "Budget"
	WorkflowUnreadable    = "UnreadableMessages"
	WorkflowWebhook       = "Webhook"
	WorkflowPause         = "Pause"
	WorkflowPresence      = "Presence"
	WorkflowAudit         = "Audit"
	WorkflowReleaseRecord = "ReleaseRecord"
	WorkflowPlan          = "Plan"
	WorkflowDoctor        = "Doctor"
	WorkflowFindFleets    = "FindFleets"
	WorkflowFindLeaks     = "FindLeaks"
	WorkflowExportFleet   = "ExportFleet"
)

// WaitQueue names the task queue for waits, which are kept apart so that they
// cannot starve an urgent step.
func WaitQueue(taskQueue string) string { return taskQueue + "-waits" }

// DrainQueueSuffix makes the task queue of the drain's shards and budgets from the installation's. There a
// deadline queues behind no other operation, and no worker of the first release, which cannot run them, takes their tasks.
const DrainQueueSuffix = "-drains"

// Control is the payload of every signal but apply, which carries a spec.
type Control struct {
	// RequestID makes a repeat harmless, and earns a Receipt.
	RequestID string `json:"requestId,omitempty"`

	HaltID string `json:"haltId,omitempty"` // retry, override
	Proof  Proof  `json:"proof,omitempty"`  // override
	Reason string `json:"reason,omitempty"` // override, approve, reject, pause
	By     string `json:"by,omitempty"`

	// Version, if set, has an approve or a reject refused unless that version of a Release is asking.
	Version string `json:"version,omitempty"`

	// Operation, if set, narrows a pause or a resume that is sent to the Pause workflow.
	Operation string `json:"operation,omitempty"`

	// Allow adds to the escalation steps of a Deploy that is retried.
	Allow []config.EscalationStep `json:"allow,omitempty"`

	// UnlessBegun has an abort refused once the operation has changed something.
	UnlessBegun bool `json:"unlessBegun,omitempty"`

	Capacity *int   `json:"capacity,omitempty"` // scale
	FleetID  string `json:"fleetId,omitempty"`  // adopt
	Name     string `json:"name,omitempty"`     // destroy
}

// Request names one control sent to one operation.
type Request struct {
	ID        string `json:"id"`
	RequestID string `json:"requestId,omitempty"`
}

// Apply is a spec on its way to the operation that it names.
type Apply struct {
	Request
	Kind string          `json:"kind"`
	Spec json.RawMessage `json:"spec"`
	Requester
}
