package core

import "slices"

// Reason is a stable word for why an operation is in its phase.
type Reason string

// Reasons of any kind of operation.
const (
	InvalidSpec         Reason = "InvalidSpec"
	InternalError       Reason = "InternalError"
	AbortRequested      Reason = "AbortRequested"
	WorkflowEnded       Reason = "WorkflowEnded"
	ForwardRefused      Reason = "ForwardRefused"
	Changing            Reason = "Changing"
	NotAllowed          Reason = "NotAllowed"
	AccessDenied        Reason = "AccessDenied"
	RequestRefused      Reason = "RequestRefused"
	Throttled           Reason = "Throttled"
	AWSUnavailable      Reason = "AWSUnavailable"
	TemporalUnavailable Reason = "TemporalUnavailable"
	WebhookUnavailable  Reason = "WebhookUnavailable"
	WorkerLost          Reason = "WorkerLost"
	WorkflowStuck       Reason = "WorkflowStuck"
	WrongAccount        Reason = "WrongAccount"
	WrongCluster        Reason = "WrongCluster"
	NothingSelected     Reason = "NothingSelected"
	Unsupported         Reason = "Unsupported"
	Paused              Reason = "Paused"
	Resumed             Reason = "Resumed"
	DryRun              Reason = "DryRun"
)

// Reasons that several kinds share.
const (
	AwaitingApproval Reason = "AwaitingApproval"
	Rejected         Reason = "Rejected"
	Baking           Reason = "Baking"
)

// RollingBack is the reason of a Release while it takes its deploys back.
const RollingBack Reason = "RollingBack"

// Reasons of the egress gate.
const (
	EgressReady       Reason = "EgressReady"
	SubnetNotFound    Reason = "SubnetNotFound"
	NoRoute           Reason = "NoRoute"
	RouteBlackhole    Reason = "RouteBlackhole"
	NATPending        Reason = "NatPending"
	NATFailed         Reason = "NatFailed"
	NoPublicAddress   Reason = "NoPublicAddress"
	AttachmentPending Reason = "AttachmentPending"
	EndpointMissing   Reason = "EndpointMissing"
	EgressUnknown     Reason = "EgressUnknown"
)

// Reasons of a Fleet.
const (
	FleetReady         Reason = "FleetReady"
	Destroyed          Reason = "Destroyed"
	AdoptionRequired   Reason = "AdoptionRequired"
	ConfigUnresolved   Reason = "ConfigUnresolved"
	UnknownHashVersion Reason = "UnknownHashVersion"
	FleetUnconfirmed   Reason = "FleetUnconfirmed"
	FleetModifying     Reason = "FleetModifying"
	CapacityPending    Reason = "CapacityPending"
	ChecksPending      Reason = "ChecksPending"
	FleetNotReady      Reason = "FleetNotReady"
	RelaunchBackoff    Reason = "RelaunchBackoff"
	RelaunchLimit      Reason = "RelaunchLimit"
	NotOwned           Reason = "NotOwned"
	WeightUnknown      Reason = "WeightUnknown"
	FleetRetiring      Reason = "FleetRetiring"
	Draining           Reason = "Draining"
	Unverified         Reason = "Unverified"
	OnDemandFallback   Reason = "OnDemandFallback"
	DemandUnavailable  Reason = "DemandUnavailable"
	DemandStale        Reason = "DemandStale"
	OutsideWindow      Reason = "OutsideWindow"
	MakingRoom         Reason = "MakingRoom"
	FleetUnhealthy     Reason = "FleetUnhealthy"
	FleetContested     Reason = "FleetContested"
	StoppedInstances   Reason = "StoppedInstances"
	NotServing         Reason = "NotServing"
)

// Reasons of one instance's drain.
const (
	InstanceNotListed     Reason = "InstanceNotListed"
	InstanceProtected     Reason = "InstanceProtected"
	InstanceBusy          Reason = "InstanceBusy"
	BudgetFull            Reason = "BudgetFull"
	AgentUnreachable      Reason = "AgentUnreachable"
	CommandRunning        Reason = "CommandRunning"
	CommandFailed         Reason = "CommandFailed"
	InstanceTerminating   Reason = "InstanceTerminating"
	InstanceNotFound      Reason = "InstanceNotFound"
	KubernetesUnavailable Reason = "KubernetesUnavailable"
	ClusterNotVisible     Reason = "ClusterNotVisible"
	PodsRemain            Reason = "PodsRemain"
	PodsProtected         Reason = "PodsProtected"
	VolumesAttached       Reason = "VolumesAttached"
	LocalVolumes          Reason = "LocalVolumes"
	Recovering            Reason = "Recovering"
	CommandsRan           Reason = "CommandsRan"
	TasksRemain           Reason = "TasksRemain"
	TargetsDraining       Reason = "TargetsDraining"
	TargetGroupNotFound   Reason = "TargetGroupNotFound"
	Confirming            Reason = "Confirming"
	NodeNotReady          Reason = "NodeNotReady"
	LeftBehind            Reason = "LeftBehind"
	Scheduled             Reason = "Scheduled"
	Watching              Reason = "Watching"
	Cordoned              Reason = "Cordoned"
	Drained               Reason = "Drained"
	InService             Reason = "InService"
	NoticeIgnored         Reason = "NoticeIgnored"
	InstanceGone          Reason = "InstanceGone"
	WorkLost              Reason = "WorkLost"
	DrainUnknown          Reason = "DrainUnknown"
)

// Reasons of a ScaleDown.
const (
	ScaledDown          Reason = "ScaledDown"
	ClaimsKept          Reason = "ClaimsKept"
	ClaimsHeld          Reason = "ClaimsHeld"
	ScaledUp            Reason = "ScaledUp"
	Unwatched           Reason = "Unwatched"
	NoCluster           Reason = "NoCluster"
	StatefulSetNotFound Reason = "StatefulSetNotFound"
	ClaimsAutoDeleted   Reason = "ClaimsAutoDeleted"
	WouldScaleUp        Reason = "WouldScaleUp"
	InvalidPod          Reason = "InvalidPod"
	ReplicasReverted    Reason = "ReplicasReverted"
	NoReceiver          Reason = "NoReceiver"
	ClaimAmbiguous      Reason = "ClaimAmbiguous"
	ClaimMissing        Reason = "ClaimMissing"
	ClaimInUse          Reason = "ClaimInUse"
	ClaimDeleting       Reason = "ClaimDeleting"
	PodStopping         Reason = "PodStopping"
	ForeignPod          Reason = "ForeignPod"
	PodRunning          Reason = "PodRunning"
	PodTimedOut         Reason = "PodTimedOut"
	DrainFailed         Reason = "DrainFailed"
	VerifyFailed        Reason = "VerifyFailed"
	SnapshotPending     Reason = "SnapshotPending"
)

// Reasons of an instance's gates.
const (
	InstanceReady      Reason = "InstanceReady"
	InstanceAmbiguous  Reason = "InstanceAmbiguous"
	InstanceNotRunning Reason = "InstanceNotRunning"
	VolumePending      Reason = "VolumePending"
	AgentOffline       Reason = "AgentOffline"
	CloudInitRunning   Reason = "CloudInitRunning"
	CloudInitFailed    Reason = "CloudInitFailed"
	CloudInitAbsent    Reason = "CloudInitAbsent"
	ProbePending       Reason = "ProbePending"
)

// Reasons of a Migration.
const (
	Applied            Reason = "Applied"
	AlreadyApplied     Reason = "AlreadyApplied"
	ContentChanged     Reason = "ContentChanged"
	CommandUnconfirmed Reason = "CommandUnconfirmed"
	MigrationRunning   Reason = "MigrationRunning"
	MigrationFailed    Reason = "MigrationFailed"
	OutcomeUnknown     Reason = "OutcomeUnknown"
	SnapshotFailed     Reason = "SnapshotFailed"
	LedgerDamaged      Reason = "LedgerDamaged"
	OutOfOrder         Reason = "OutOfOrder"
)

// Reasons of a Deploy.
const (
	Deployed           Reason = "Deployed"
	AlreadyDeployed    Reason = "AlreadyDeployed"
	Deploying          Reason = "Deploying"
	Undone             Reason = "Undone"
	AlreadyUndone      Reason = "AlreadyUndone"
	NoPreviousRevision Reason = "NoPreviousRevision"
	RolledBack         Reason = "RolledBack"
	Superseded         Reason = "Superseded"
	DeploymentFailed   Reason = "DeploymentFailed"
	ServiceNotFound    Reason = "ServiceNotFound"
	ServiceUnsupported Reason = "ServiceUnsupported"
	InvalidRevision    Reason = "InvalidRevision"
	InvalidTag         Reason = "InvalidTag"
	NoCapacity         Reason = "NoCapacity"
	ImagePull          Reason = "ImagePull"
	HealthChecks       Reason = "HealthChecks"
	TasksFailing       Reason = "TasksFailing"
	TaskProtected      Reason = "TaskProtected"
	TasksStuck         Reason = "TasksStuck"
	AgentDisconnected  Reason = "AgentDisconnected"
	AgentsDisconnected Reason = "AllAgentsDisconnected"
	BelowMinimum       Reason = "BelowMinimum"
)

// Refusal reports whether an operation that failed for this reason was given input that cannot work.
func (r Reason) Refusal() bool {
	return slices.Contains([]Reason{
		InvalidSpec, NotAllowed, NoCluster, StatefulSetNotFound, ClaimsAutoDeleted, WouldScaleUp, InvalidPod, ContentChanged,
		ServiceNotFound, ServiceUnsupported, InvalidRevision, NoPreviousRevision, NothingSelected, Unsupported, DryRun,
	}, r)
}

// Proof names something that must be shown before a step may go ahead.
type Proof string

// The proofs. A halt lists those that an override may waive.
const (
	ProofOwned        Proof = "Owned"
	ProofEgress       Proof = "Egress"
	ProofSuccessor    Proof = "SuccessorReady"
	ProofPredecessor  Proof = "PredecessorLive"
	ProofUnused       Proof = "Unused"
	ProofUnprotected  Proof = "Unprotected"
	ProofWithinBudget Proof = "WithinBudget"
	ProofDrained      Proof = "Drained"
	ProofIdle         Proof = "Idle"
	ProofNodeEmpty    Proof = "NodeEmpty"
	ProofNoLocalData  Proof = "NoLocalData"
	ProofRecovered    Proof = "Recovered"
	ProofTasksStopped Proof = "TasksStopped"
	ProofDeregistered Proof = "Deregistered"
	ProofReady        Proof = "Ready"
	ProofServing      Proof = "Serving"
	ProofHook         Proof = "HookCompleted"
	ProofRestored     Proof = "Restored"
	ProofGone         Proof = "Gone"
	ProofReceiver     Proof = "Receiver"
	ProofLocked       Proof = "Locked"
	ProofVerified     Proof = "Verified"
	ProofSnapshot     Proof = "SnapshotReady"
	ProofAgent        Proof = "AgentOnline"
	ProofCloudInit    Proof = "CloudInit"
	ProofProbes       Proof = "Probes"
	ProofClaimed      Proof = "Claimed"
	ProofApplied      Proof = "Applied"
	ProofNotRun       Proof = "NotRun"
	ProofInOrder      Proof = "InOrder"
	ProofStuck        Proof = "Stuck"
)

// Evidence is what was read to establish a proof.
type Evidence struct {
	Proof  Proof  `json:"proof"`
	Detail string `json:"detail"`
	// NotChecked is set if the settings opted out of the read, or a dry run could not make it.
	NotChecked bool `json:"notChecked,omitempty"`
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
