package client

import (
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// These types have the fields that `interlock status -o json` and `interlock history -o json` print.
type (
	// Status is where an operation stands. If it is halted, Reason and Message say why, and Next has the remedy.
	Status = core.Status
	// Summary is the part of a [Status] that listings show.
	Summary = core.Summary
	// Listed is the [Summary] of an operation, with the TaskQueue of its installation.
	Listed = remote.Listed
	// Phase is the coarse state of an operation.
	Phase = core.Phase
	// Reason is a stable word for why an operation is in its phase, such as "NoEgress".
	Reason = core.Reason
	// HaltRef names a halt, and the proofs that an override may waive.
	HaltRef = core.HaltRef
	// Proof names something that must be shown before a step goes ahead, such as "Drained".
	Proof = core.Proof
	// FleetSize is a fleet's target, and how much of it is ready.
	FleetSize = core.FleetSize
	// Sizing is what a fleet's target comes from.
	Sizing = core.Sizing
	// Progress is how far a roll has got, with a [ZoneProgress] for each Availability Zone.
	Progress = core.Progress
	// ZoneProgress counts the instances of one zone.
	ZoneProgress = core.ZoneProgress
	// Revisions has the task definitions between which a deploy moves its service.
	Revisions = core.Revisions
	// Resource is something in AWS or Kubernetes that an operation holds or reports on.
	Resource = core.Resource
	// Step is one of the latest steps of an operation.
	Step = core.Step
	// Receipt is an operation's answer to a request.
	Receipt = core.Receipt
	// Event is one entry of an operation's audit trail.
	Event = core.Event
	// EventType sorts the entries of an audit trail.
	EventType = core.EventType
	// AuditEntry is one request, change or outcome in the audit log.
	AuditEntry = core.AuditEntry
	// Requester is who has asked for something, and who has approved it.
	Requester = core.Requester
	// Origin says which installation an entry comes from.
	Origin = core.Origin
	// Pause holds voluntary disruption.
	Pause = core.Pause
	// Evidence is what was read to establish a proof.
	Evidence = core.Evidence
)

// The phases. An operation that is Halted or Steady is still open.
const (
	Running   = core.Running
	Waiting   = core.Waiting
	Halted    = core.Halted
	Steady    = core.Steady
	Succeeded = core.Succeeded
	Failed    = core.Failed
	Aborted   = core.Aborted
)

// The sizings of a fleet.
const (
	SizedByHand   = core.SizedByHand
	SizedByDemand = core.SizedByDemand
	SizeHeld      = core.SizeHeld
)

// The types of event.
const (
	EventControl   = core.EventControl
	EventDone      = core.EventDone
	EventDestroyed = core.EventDestroyed
	EventNoticed   = core.EventNoticed
	EventWaiting   = core.EventWaiting
	EventHalted    = core.EventHalted
	EventSettled   = core.EventSettled
)
