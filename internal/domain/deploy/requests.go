package deploy

import (
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// ObserveRequest asks how a service stands.
type ObserveRequest struct {
	observed.ServiceName
	Stuck config.Stuck `json:"stuck"`
	// AwaitsScaleIn has surplus tasks of the current revision count as well. For a busy service there are always some.
	AwaitsScaleIn bool `json:"awaitsScaleIn,omitempty"`
	// FirstSeen is that of the last observation.
	FirstSeen map[string]time.Time `json:"firstSeen,omitempty"`
	// Draining are instances whose drains the operation has ordered.
	Draining []string `json:"draining,omitempty"`
	// StopTimeouts are the defaults of the hosts that have been asked, by instance id. One that did not answer has 0.
	StopTimeouts map[string]time.Duration `json:"stopTimeouts,omitempty"`
	// Scripts are those whose results are wanted.
	Scripts []SentScript `json:"scripts,omitempty"`
	// FailuresSince, if set, asks whether the tasks have kept failing since then.
	FailuresSince time.Time `json:"failuresSince,omitzero"`
	// Checks are read too. Deployment is the one that they judge, once it is known.
	Checks     checks.Request `json:"checks,omitzero"`
	Deployment string         `json:"deployment,omitempty"`
}

// ServiceState is a ServiceView, cut down to what a workflow needs, however many tasks there are.
type ServiceState struct {
	observed.Service
	// Serving is the task definition that last took over the work. It is empty if no deployment shows that.
	Serving string `json:"serving,omitempty"`
	// Traces are the ids of all the deployments that the service, its events or its stopped tasks tell of.
	Traces []string `json:"traces,omitempty"`
	// Progress is Met once only the primary deployment's tasks are left, all of them, and healthy.
	Progress  core.Verdict    `json:"progress"`
	Resources []core.Resource `json:"resources,omitempty"`
	// Whole is set once that deployment itself is complete and healthy, whatever else is left.
	Whole bool `json:"whole,omitempty"`
	// Failing is set if its tasks keep failing, so that there is no use in waiting.
	Failing *core.Verdict `json:"failing,omitempty"`
	// PlannedWait is set while ECS holds a sound deployment on purpose.
	PlannedWait *observed.Stage `json:"plannedWait,omitempty"`
	// Scripts are the results of the request's, by command id.
	Scripts map[string]ScriptResult `json:"scripts,omitempty"`
	// Stuck are the tasks that have been so the longest.
	Stuck []StuckTask `json:"stuck,omitempty"`
	// Silent are hosts of the service whose agents are disconnected.
	Silent []SilentHost `json:"silent,omitempty"`
	Blind  bool         `json:"blind,omitempty"`
	// FirstSeen has, by ARN, the times that ECS does not keep: since when an agent is disconnected, or a task that lacks one is stopping.
	FirstSeen map[string]time.Time `json:"firstSeen,omitempty"`
	// Drainable is set if the worker's drains search the cluster.
	Drainable bool `json:"drainable,omitempty"`
	// Lag is how long a read may miss a write.
	Lag time.Duration `json:"lag"`
	At  time.Time     `json:"at"`
}

// Fingerprint implements core.Fingerprinted. Counts of tasks change all the time, and are mere detail.
func (s ServiceState) Fingerprint() core.Fingerprint {
	detail := core.Digest(s.Progress.Message)
	s.Progress, s.Resources, s.Serving, s.At = core.Verdict{State: s.Progress.State}, nil, "", time.Time{}
	if s.Failing != nil {
		s.Failing = &core.Verdict{State: s.Failing.State}
	}
	return core.Fingerprint{Facts: core.Digest(s), Detail: detail}
}

// HostRef names a container instance both ways. It is zero on Fargate, and has no instance once the host is deregistered.
type HostRef struct {
	InstanceID string `json:"instanceId,omitempty"`
	HostARN    string `json:"hostArn,omitempty"`
}

// StuckTask has outlasted its deregistration delay, its stop timeout and the margin.
type StuckTask struct {
	ARN string `json:"arn"`
	HostRef
	Since       time.Time     `json:"since"`
	StopTimeout time.Duration `json:"stopTimeout"`
	Protected   bool          `json:"protected,omitempty"`
	// Managed is set if its host is not an EC2 instance that the user runs.
	Managed bool `json:"managed,omitempty"`
	// AskHost is set if its host may give it longer to stop, and has not been asked.
	AskHost bool `json:"askHost,omitempty"`
}

// SilentHost has an agent that is disconnected. It is Lost once that has lasted.
type SilentHost struct {
	HostRef
	Lost    bool `json:"lost,omitempty"`
	Managed bool `json:"managed,omitempty"`
}

// UpdateRequest has a service given a task definition, if its primary deployment is still the one named.
type UpdateRequest struct {
	observed.ServiceName
	From           string `json:"from"`
	TaskDefinition string `json:"taskDefinition"`
	// Force starts a deployment even if the service has that task definition.
	Force bool `json:"force,omitempty"`
	// Restores is set for a rollback, which no pause holds, and Undoes for one that ECS can make by itself.
	Restores bool `json:"restores,omitempty"`
	Undoes   bool `json:"undoes,omitempty"`
}

// RevisionPreview is what a plan finds out about the task definition that a spec asks for.
type RevisionPreview struct {
	// ARN is empty if it has yet to be registered.
	ARN             string   `json:"arn,omitempty"`
	UnpassableRoles []string `json:"unpassableRoles,omitempty"`
	// RolesUnchecked says why those are not known, if they are not.
	RolesUnchecked string `json:"rolesUnchecked,omitempty"`
	// Differences are from the service's present task definition.
	Differences []core.Difference `json:"differences,omitempty"`
}

// HostsRequest names some hosts.
type HostsRequest struct {
	Region      string   `json:"region"`
	InstanceIDs []string `json:"instanceIds"`
}

// EscalationRequest has one step used on those of some tasks that are still stuck.
type EscalationRequest struct {
	ObserveRequest
	Step  config.EscalationStep `json:"rung"`
	Tasks []string              `json:"tasks"`
}

// EscalationResult is what a step did.
type EscalationResult struct {
	core.Act
	// Commands are the ids of its scripts by instance id. A host that SSM cannot reach has an empty one.
	Commands map[string]string `json:"commands,omitempty"`
	// Left are the ARNs of the tasks that an error kept it from, after it had dealt with others.
	Left []string `json:"left,omitempty"`
}

// SentScript is a step's SSM command to one host.
type SentScript struct {
	CommandID  string `json:"commandId,omitempty"`
	InstanceID string `json:"instanceId,omitempty"`
}

// ScriptState is how far a script has got.
type ScriptState string

// The states of a script.
const (
	ScriptUndelivered ScriptState = "Undelivered"
	ScriptRunning     ScriptState = "Running"
	ScriptSucceeded   ScriptState = "Succeeded"
	ScriptFailed      ScriptState = "Failed"
)

// ScriptResult is how a script has gone.
type ScriptResult struct {
	State   ScriptState `json:"state"`
	Failure string      `json:"failure,omitempty"`
}

// DeregisterRequest has ECS forget a host whose instance is terminated.
type DeregisterRequest struct {
	observed.ServiceName
	HostRef
}

// Observation is the state of a service, with the drains of the hosts that it or its request names.
type Observation struct {
	ServiceState
	Drains map[string]drain.Report `json:"drains,omitempty"`
	// Checks is nil if the request has none.
	Checks *ChecksReading `json:"checks,omitempty"`
}

// Fingerprint implements core.Fingerprinted.
func (s Observation) Fingerprint() core.Fingerprint {
	parts := []core.Fingerprint{s.ServiceState.Fingerprint(), {Facts: core.Digest(s.Drains)}}
	if s.Checks != nil {
		// A query's value changes all the time, so it is not even detail.
		reading := ChecksReading{core.Verdict{State: s.Checks.Verdict.State, Reason: s.Checks.Verdict.Reason}, s.Checks.Deployed}
		parts = append(parts, core.Fingerprint{Facts: core.Digest(reading)})
	}
	return core.Combine(parts)
}
