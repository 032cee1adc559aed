package release

import "github.com/interlock-ops/interlock/internal/core"

// Reasons of a Release.
const (
	Released         core.Reason = "Released"
	AlreadyReleased  core.Reason = "AlreadyReleased"
	NotValidated     core.Reason = "NotValidated"
	StepRunning      core.Reason = "StepRunning"
	StepInterrupted  core.Reason = "StepInterrupted"
	StepFailed       core.Reason = "StepFailed"
	ApprovalTimedOut core.Reason = "ApprovalTimedOut"
	Stopping         core.Reason = "Stopping"
	RollbackFailed   core.Reason = "RollbackFailed"
)

// ProofApproved is a person's word that a release may go on.
const ProofApproved core.Proof = "Approved"
