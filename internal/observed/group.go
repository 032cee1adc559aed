package observed

import (
	"slices"
	"strings"
	"time"
)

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

// Group is an Auto Scaling group. Its Name is empty if it does not exist.
type Group struct {
	Name              string
	Desired, Min, Max int
	// Members has the weight of each instance that is InService.
	Members map[string]float64
	// Instances are all that it lists, in any state.
	Instances []GroupInstance
	// TargetGroups are those that it registers its instances in, as a Registration names them.
	TargetGroups []string
	Zones        []string
	// Suspended names its suspended processes.
	Suspended []string
	Tags      map[string]string
	// Sources are what it launches from, as it names them. A mixed instances policy may have several.
	Sources []LaunchSource

	// Weighted is set if its capacity is not counted in instances, and MixesPurchases if it has both On-Demand and Spot.
	Weighted, MixesPurchases bool
	// ELBHealthChecks is set if it replaces the instances that a load balancer finds unhealthy.
	ELBHealthChecks bool
	WarmPool        bool
	// Operator is the AWS service, if any, that manages it.
	Operator string
}

// The processes of a group that Interlock looks at.
const (
	ProcessLaunch            = "Launch"
	ProcessTerminate         = "Terminate"
	ProcessAddToLoadBalancer = "AddToLoadBalancer"
	ProcessAZRebalance       = "AZRebalance"
	ProcessHealthCheck       = "HealthCheck"
)

// Instance returns how the group lists an instance. It is zero if the group does not.
func (g Group) Instance(id string) GroupInstance {
	if i := slices.IndexFunc(g.Instances, func(instance GroupInstance) bool { return instance.ID == id }); i >= 0 {
		return g.Instances[i]
	}
	return GroupInstance{}
}

// Launched counts the instances that make up its desired capacity.
func (g Group) Launched() (n int) {
	for _, instance := range g.Instances {
		if instance.Counted() {
			n++
		}
	}
	return n
}

// GroupInstance is an instance as its group lists it.
type GroupInstance struct {
	ID, Zone string
	// State is its lifecycle state.
	State  string
	Source LaunchSource
}

// InService reports whether its launch is complete, hooks and all.
func (i GroupInstance) InService() bool { return i.State == "InService" }

// Counted reports whether it counts towards the desired capacity.
func (i GroupInstance) Counted() bool { return i.InService() || strings.HasPrefix(i.State, "Pending") }

// Terminating reports whether the group has begun to terminate it.
func (i GroupInstance) Terminating() bool { return strings.HasPrefix(i.State, "Terminat") }

// LaunchSource is a launch configuration, or a version of a launch template.
type LaunchSource struct {
	Configuration            string
	TemplateID, TemplateName string
	Version                  string
	// Image is the AMI that it stands for, if that is known.
	Image string
}

func (s LaunchSource) String() string {
	switch {
	case s.Configuration != "":
		return "the launch configuration " + s.Configuration
	case s.TemplateName != "":
		return "version " + s.Version + " of " + s.TemplateName
	case s.TemplateID != "":
		return "version " + s.Version + " of " + s.TemplateID
	}
	return "no launch template"
}
