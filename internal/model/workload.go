package model

import "time"

// Node is a Kubernetes node, with what runs on it.
type Node struct {
	Name  string
	Ready bool
	// Closed is set if it is both cordoned and tainted by us.
	Closed bool
	// Mark is nil unless it carries ours.
	Mark *NodeMark
	// DoNotDisrupt is Karpenter's annotation.
	DoNotDisrupt bool
	Pods         []Pod
	// Volumes are those attached that no pod which stays is using.
	Volumes []string
}

// NodeMark is the annotation on a node that we have closed. It outlives any workflow.
type NodeMark struct {
	Owner      string    `json:"owner"`
	Region     string    `json:"region"`
	InstanceID string    `json:"instanceId"`
	Since      time.Time `json:"since"`
	Deadline   time.Time `json:"deadline,omitzero"`
	// WasCordoned and WasExcluded say what somebody else had done already, and is not ours to undo.
	WasCordoned bool `json:"wasCordoned,omitempty"`
	WasExcluded bool `json:"wasExcluded,omitempty"`
}

// Pod is a Kubernetes pod.
type Pod struct {
	Namespace, Name, UID string
	Created, Started     time.Time
	Grace                time.Duration
	// Stays marks one that belongs to the node itself, or has finished.
	Stays bool
	// Tolerant marks one that can be scheduled on a closed node.
	Tolerant           bool
	Critical, Deleting bool
	// DoNotDisrupt is the value of Karpenter's annotation.
	DoNotDisrupt string
	Claims       []string
	// Refusal says why its last eviction failed.
	Refusal string
}

func (p Pod) String() string { return p.Namespace + "/" + p.Name }

// ContainerHost is an ECS container instance.
type ContainerHost struct {
	Cluster string `json:"cluster"`
	ARN     string `json:"arn"`
	// Status is, on a drain's record, what it was before the drain.
	Status string `json:"status"`
	// Running counts its tasks, apart from those that have been told to stop.
	Running    int    `json:"-"`
	InstanceID string `json:"-"`
	Connected  bool   `json:"-"`
}

// Task is an ECS task.
type Task struct {
	ARN, Group, Desired, Last string
	// StartedBy is, for a service's task, the id of its deployment.
	Definition, StartedBy, HostARN, Health string
	Protected, Fargate                     bool
	CPU, Memory                            int
	// Told is when it began to stop, if ECS says. Failed is set if that was not just the scheduler's wish.
	Told       time.Time
	Failed     bool
	StopReason string
}

// Stopping reports whether it has been told to stop. Such a task is in none of ECS's counts.
func (t Task) Stopping() bool { return t.Desired == "STOPPED" }

// Stopped reports whether it has.
func (t Task) Stopped() bool { return t.Last == "STOPPED" || t.Last == "DELETED" }

// Registration is an instance's place in a load balancer's target group.
type Registration struct {
	Group string `json:"group"`
	Port  int    `json:"port"`
	// Draining is, on a drain's record, set if somebody else had deregistered it.
	Draining bool `json:"draining,omitempty"`
	// Unwell is set if it fails its health checks, or has yet to pass them.
	Unwell bool `json:"-"`
}

// HookTerms are a lifecycle hook's settings.
type HookTerms struct {
	Name      string
	Launching bool
	// Target is the ARN that it notifies, if it does not rely on EventBridge alone.
	Target             string
	Heartbeat, Overall time.Duration
}

// GroupMember is an instance of an Auto Scaling group.
type GroupMember struct{ InstanceID, Group, State string }

// ECSManagedHook is the lifecycle hook that ECS installs, and completes itself.
const ECSManagedHook = "ecs-managed-draining-termination-hook"
