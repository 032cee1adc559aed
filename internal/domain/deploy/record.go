package deploy

import (
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Rollout is a Deploy's memory of the deployment that it asks for.
type Rollout struct {
	// Target is the task definition's ARN, and Previous that of the one to go back to, if there is one.
	Target   string `json:"target"`
	Previous string `json:"previous,omitempty"`
	// Replaces is a deployment of the same task definition, if the rollout has to start another.
	Replaces string `json:"replaces,omitempty"`
	// Already is set if the service had finished deploying the target before the rollout began.
	Already bool `json:"already,omitempty"`
	// Before are the deployments as they were when the update may last have been sent, at SentAt, and Traces likewise.
	// An update that got no answer counts as sent at the latest time at which it may take effect.
	Before []observed.Deployment `json:"before,omitempty"`
	Traces []string              `json:"traces,omitempty"`
	SentAt time.Time             `json:"sentAt,omitzero"`
	// ID is the deployment that is followed, once it is known.
	ID string `json:"id,omitempty"`
	// Undoes is set for a rollback, and says why there is one.
	Undoes string `json:"undoes,omitempty"`
	// Leaves are task definitions that the service is known to have been given. With LeavesOnly, it is taken off no other.
	Leaves     []string `json:"leaves,omitempty"`
	LeavesOnly bool     `json:"leavesOnly,omitempty"`
	// FollowsSuspect is set if one of those was completed, and is still not the one to go back to.
	FollowsSuspect bool `json:"followsSuspect,omitempty"`
}

// Begun reports whether the service may have the rollout's deployment.
func (r *Rollout) Begun() bool { return r != nil && (r.ID != "" || !r.SentAt.IsZero()) }

// TaskEscalation is what has been tried on one stuck task. The last step has until Until to work.
type TaskEscalation struct {
	Task  string                  `json:"task"`
	Tried []config.EscalationStep `json:"tried"`
	Until time.Time               `json:"until"`
	// Script has the last step's command, until that has ended.
	Script SentScript `json:"script,omitzero"`
	// Failed are the steps whose scripts did, and Failure says how the last of them went wrong.
	Failed  []config.EscalationStep `json:"failed,omitempty"`
	Failure string                  `json:"failure,omitempty"`
}

// Fail records that the last step's script did not work, so that the next need not wait for it.
func (e *TaskEscalation) Fail(why string) {
	step := e.Tried[len(e.Tried)-1]
	e.Failed = append(e.Failed, step)
	e.Failure = string(step) + " failed on " + e.Script.InstanceID + ": " + why
	e.Until, e.Script = time.Time{}, SentScript{}
}
