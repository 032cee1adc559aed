package model

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
)

// TagStuckAllow lists the rungs that watch mode may use on an ECS service.
const TagStuckAllow = "interlock:stuck-allow"

// ServiceName names an ECS service.
type ServiceName struct {
	Region  string `json:"region"`
	Cluster string `json:"cluster"`
	Name    string `json:"name"`
}

// ServiceOf returns the service that a spec is about.
func ServiceOf(spec config.Deploy) ServiceName {
	return ServiceName{spec.Region, spec.Cluster, spec.Service}
}

func (n ServiceName) String() string { return n.Cluster + "/" + n.Name }

// Service is an ECS service as ECS describes it. Its Name is empty if there is none that is active.
type Service struct {
	Name       string `json:"name,omitempty"`
	Controller string `json:"controller,omitempty"`
	Desired    int    `json:"desired"`
	MinPercent int    `json:"minPercent"`
	// Allow is the tag TagStuckAllow, or nil.
	Allow       *string      `json:"allow,omitempty"`
	Deployments []Deployment `json:"deployments,omitempty"`

	TargetGroups []string `json:"-"`
	Classic      bool     `json:"-"`
	// Events are those since the primary deployment began, newest first.
	Events []string `json:"-"`
}

// Primary returns the deployment that ECS is working towards.
func (s Service) Primary() Deployment {
	primary, _ := s.Find(func(d Deployment) bool { return d.Primary })
	return primary
}

// Find returns the first deployment that passes a test.
func (s Service) Find(test func(Deployment) bool) (Deployment, bool) {
	if i := slices.IndexFunc(s.Deployments, test); i >= 0 {
		return s.Deployments[i], true
	}
	return Deployment{}, false
}

// Deployment is one of a service's deployments.
type Deployment struct {
	ID             string `json:"id"`
	TaskDefinition string `json:"taskDefinition"`
	Primary        bool   `json:"primary,omitempty"`
	// State is IN_PROGRESS, COMPLETED or FAILED, or empty behind a Classic Load Balancer.
	State   string `json:"state,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Running int    `json:"-"`
}

// Revision is what matters of a task definition to the tasks that run it.
type Revision struct {
	// StopTimeout is how long its containers may take to stop, all told.
	StopTimeout   time.Duration
	HealthChecked bool
}

// ServiceView is all that one look reads about a service.
type ServiceView struct {
	Service
	At time.Time
	// Tasks have not stopped, and Stopped have.
	Tasks, Stopped []Task
	// Hosts and Revisions are those of Tasks, by ARN.
	Hosts     map[string]ContainerHost
	Revisions map[string]Revision
	// Deregistration is the longest delay of its target groups. It is read only while a task is stopping.
	Deregistration time.Duration
	// Unwell is the most targets that any of those does not find healthy, leaving out the ones that drain.
	Unwell int
	// Blind is set if no agent of the cluster is connected.
	Blind bool
}

// ServiceQuestion asks how a service stands.
type ServiceQuestion struct {
	ServiceName
	Stuck config.Stuck `json:"stuck"`
	// AwaitsScaleIn has surplus tasks of the current revision count as well. For a busy service there are always some.
	AwaitsScaleIn bool `json:"awaitsScaleIn,omitempty"`
	// FirstSeen is that of the last survey.
	FirstSeen map[string]time.Time `json:"firstSeen,omitempty"`
	// Draining are instances whose drains the operation has ordered.
	Draining []string `json:"draining,omitempty"`
}

// ServiceSurvey is a ServiceView, cut down to what a workflow needs, however many tasks there are.
type ServiceSurvey struct {
	Service
	// Serving is the task definition that does most of the work.
	Serving string `json:"serving,omitempty"`
	// Traces are the ids of all the deployments that the service, its events or its stopped tasks tell of.
	Traces []string `json:"traces,omitempty"`
	// Progress is Met once only the primary deployment's tasks are left, all of them, and healthy.
	Progress  Verdict    `json:"progress"`
	Resources []Resource `json:"resources,omitempty"`
	// Whole is set once that deployment itself is complete and healthy, whatever else is left.
	Whole bool `json:"whole,omitempty"`
	// Stuck are the tasks that have been so the longest.
	Stuck []StuckTask `json:"stuck,omitempty"`
	// Silent are hosts of the service whose agents are disconnected.
	Silent []SilentHost `json:"silent,omitempty"`
	Blind  bool         `json:"blind,omitempty"`
	// FirstSeen has, by ARN, the times that ECS does not keep: since when an agent is disconnected, or a task that lacks one is stopping.
	FirstSeen map[string]time.Time `json:"firstSeen,omitempty"`
	// Drainable is set if the cluster is among the worker's, and Drains has those of the hosts above and of the question's.
	Drainable bool                   `json:"drainable,omitempty"`
	Drains    map[string]DrainReport `json:"drains,omitempty"`
	// Lag is how long a read may miss a write.
	Lag time.Duration `json:"lag"`
	At  time.Time     `json:"at"`
}

// Fingerprint implements Sighted. Counts of tasks change all the time, and are mere detail.
func (s ServiceSurvey) Fingerprint() Fingerprint {
	detail := Digest(s.Progress.Message)
	s.Progress, s.Resources, s.Serving, s.At = Verdict{State: s.Progress.State}, nil, "", time.Time{}
	return Fingerprint{Facts: Digest(s), Detail: detail}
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
}

// SilentHost has an agent that is disconnected. It is Lost once that has lasted.
type SilentHost struct {
	HostRef
	Lost bool `json:"lost,omitempty"`
}

// Stranded are stuck tasks that need not stop before their host is terminated.
type Stranded struct {
	Service ServiceName `json:"service"`
	Tasks   []string    `json:"tasks"`
}

// UpdateOrder has a service given a task definition, if its primary deployment is still the one named.
type UpdateOrder struct {
	ServiceName
	From           string `json:"from"`
	TaskDefinition string `json:"taskDefinition"`
}

// RungOrder has one rung used on those of some tasks that are still stuck.
type RungOrder struct {
	ServiceQuestion
	Rung  config.Rung `json:"rung"`
	Tasks []string    `json:"tasks"`
}

// DeregisterOrder has ECS forget a host whose instance is terminated.
type DeregisterOrder struct {
	ServiceName
	HostRef
}

// Rollout is a Deploy's memory of the deployment that it asks for.
type Rollout struct {
	// Target is the task definition's ARN, and Previous that of the one to go back to, if there is one.
	Target   string `json:"target"`
	Previous string `json:"previous,omitempty"`
	// Before are the deployments as they were when the update may last have been sent, at SentAt, and Traces likewise.
	Before []Deployment `json:"before,omitempty"`
	Traces []string     `json:"traces,omitempty"`
	SentAt time.Time    `json:"sentAt,omitzero"`
	// ID is the deployment that is followed, once it is known.
	ID string `json:"id,omitempty"`
	// Undoes is set for a rollback, and says why there is one.
	Undoes string `json:"undoes,omitempty"`
}

// Effort is what has been tried on one stuck task. The last rung has until Until to work.
type Effort struct {
	Task  string        `json:"task"`
	Tried []config.Rung `json:"tried"`
	Until time.Time     `json:"until"`
}
