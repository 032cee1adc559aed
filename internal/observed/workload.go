package observed

import "time"

// Node is a Kubernetes node, with what runs on it.
type Node struct {
	// Hostname is its label of that name.
	Name, Hostname string
	Ready          bool
	// Deleted is set if the node object has gone, and pods are still bound to its name.
	Deleted bool
	// Closed is set if it is both cordoned and tainted by us.
	Closed bool
	// Outdated is set if it has the taint of a node that is to be replaced.
	Outdated bool
	// Mark is nil unless it carries ours.
	Mark *NodeMark
	// Roll is zero unless a roll has marked it.
	Roll RollMark
	// BootID changes each time its instance boots.
	BootID string
	// DoNotDisrupt is Karpenter's annotation.
	DoNotDisrupt bool
	Pods         []Pod
	// Volumes are those attached that no pod which stays is using.
	Volumes []string
	// LocalVolumes are the bound persistent volumes that live on its own disks.
	LocalVolumes []string
	// Workers are Interlock's own pods, on any node.
	Workers []Worker
}

// NodeKey is what an instance's node is found by. Only InstanceID is always set.
type NodeKey struct {
	InstanceID, Address, Hostname string
	// Name is the one that the node was last seen with.
	Name string
}

// Worker is a pod that runs Interlock.
type Worker struct {
	UID, Name string
	// Installation is the same for pods that can stand in for each other.
	Installation string
	// Ready is false of one that is terminating. Cordoned is about its node.
	Ready, Cordoned bool
}

// Workload is a pod's controller, or an ECS service.
type Workload struct {
	Kind string `json:"kind"`
	// Namespace is the cluster of an ECS service.
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid,omitempty"`
	// Ready and Wanted count pods or tasks.
	Ready  int `json:"ready"`
	Wanted int `json:"-"`
}

// KindECSService is the Kind of a workload that is not in Kubernetes.
const KindECSService = "ECS service"

// Same reports whether two are counts of one workload.
func (w Workload) Same(other Workload) bool {
	return w.Kind == other.Kind && w.Namespace == other.Namespace && w.Name == other.Name
}

func (w Workload) String() string { return "the " + w.Kind + " " + w.Namespace + "/" + w.Name }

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

// RollMark is the annotation on a node that a roll has changed. It outlives any workflow.
type RollMark struct {
	// Roll is the id of the operation.
	Roll  string `json:"roll"`
	Owner string `json:"owner"`
	// Tainted keeps new pods off it where possible, and Pinned keeps Cluster Autoscaler from removing it.
	Tainted bool `json:"tainted,omitempty"`
	Pinned  bool `json:"pinned,omitempty"`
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
	Critical, EmptyDir bool
	// DeleteBy is the end of its grace period, once it has been told to go.
	DeleteBy time.Time
	// Controller is zero for a bare pod. Its counts are not set.
	Controller Workload
	// DoNotDisrupt and SafeToEvict are the values of Karpenter's and Cluster Autoscaler's annotations.
	DoNotDisrupt, SafeToEvict string
	IP                        string
	// EphemeralClaims are made for the pod, and deleted with it.
	Claims, EphemeralClaims []string
	// Refusal says why its last eviction failed.
	Refusal string
}

func (p Pod) String() string { return p.Namespace + "/" + p.Name }

// Deleting reports whether the pod has been told to go.
func (p Pod) Deleting() bool { return !p.DeleteBy.IsZero() }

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
	// Managed is set if its host is one of ECS's Managed Instances, or is outside EC2.
	Managed bool
	// A load balancer knows it by one of its own Addresses, or else by one of its HostPorts.
	Addresses []string
	HostPorts []int
	// StartedAt is when it began to run.
	StartedAt time.Time
	// StoppingAt is when it began to stop, if ECS says. Failed is set if that was not just the scheduler's choice.
	StoppingAt time.Time
	Failed     bool
	StopReason string
	// HostDied is set if it was stopped by the end of its instance.
	HostDied bool
	// NeverExited is set if it ran, and stopped with no exit code. A task that
	// was told to stop keeps that reason if its host then dies, so only this shows it.
	NeverExited bool
}

// Stopping reports whether it has been told to stop. Such a task is in none of ECS's counts.
func (t Task) Stopping() bool { return t.Desired == "STOPPED" }

// Stopped reports whether it has.
func (t Task) Stopped() bool { return t.Last == "STOPPED" || t.Last == "DELETED" }
