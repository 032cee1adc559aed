package observed

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
)

// TagStuckAllow lists the escalation steps that watch mode may use on an ECS service.
const TagStuckAllow = "interlock:stuck-allow"

// TagAborted holds the deployment during which a watched service's operation was aborted.
const TagAborted = "interlock:aborted"

// DefaultStopTimeout is how long a container gets to stop, unless its definition or its host says otherwise.
const DefaultStopTimeout = 30 * time.Second

// ServiceName names an ECS service.
type ServiceName struct {
	Region  string `json:"region"`
	Cluster string `json:"cluster"`
	Name    string `json:"name"`
}

func (n ServiceName) String() string { return n.Cluster + "/" + n.Name }

// ServiceOf returns the service that a spec is about.
func ServiceOf(spec config.Deploy) ServiceName {
	return ServiceName{spec.Region, spec.Cluster, spec.Service}
}

// Service is an ECS service as ECS describes it. Its Name is empty if there is none that is active.
type Service struct {
	Name       string `json:"name,omitempty"`
	Controller string `json:"controller,omitempty"`
	Desired    int    `json:"desired"`
	MinPercent int    `json:"minPercent"`
	// Allow is the tag TagStuckAllow, or nil.
	Allow       *string      `json:"allow,omitempty"`
	Deployments []Deployment `json:"deployments,omitempty"`

	// AbortedAt is the tag TagAborted.
	AbortedAt string `json:"-"`
	ARN       string `json:"-"`

	Balancers []Balancer `json:"-"`
	// Staged is set if its deployments shift traffic, bake or have lifecycle hooks.
	Staged bool `json:"-"`
	// Breaker is set if ECS's circuit breaker is on.
	Breaker bool `json:"-"`
	// Events are those since the primary deployment began, newest first.
	Events []string `json:"-"`
}

// Groups returns the groups of all its load balancers.
func (s Service) Groups() (groups []string) {
	for _, balancer := range s.Balancers {
		groups = append(groups, balancer.Groups...)
	}
	return groups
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

// Balancer is one of a service's load balancers.
type Balancer struct {
	// Groups are its target group and any alternate, or the ClassicPrefix and a name. A task is in one of them.
	Groups []string
	// Port is the container's.
	Port int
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
	// Failed is ECS's count of the tasks that have failed in a row.
	Failed  int       `json:"-"`
	Created time.Time `json:"-"`
}

// Revision is what matters of a task definition to the tasks that run it.
type Revision struct {
	// StopTimeout is how long the containers that state a timeout may take to stop, all told. Unstated counts the others.
	StopTimeout time.Duration
	Unstated    int
	// InTurn is set if its containers depend on each other, and so stop one after another.
	InTurn        bool
	HealthChecked bool
}

// TimeToStop is how long its containers may take to stop, on a host that gives each so long by default.
func (r Revision) TimeToStop(byDefault time.Duration) time.Duration {
	if r.InTurn || r.Unstated == 0 {
		return r.StopTimeout + time.Duration(r.Unstated)*byDefault
	}
	return max(r.StopTimeout, byDefault)
}

// Stage is how far a service's open deployment has got.
type Stage struct {
	DeploymentARN string `json:"deploymentArn"`
	Name          string `json:"name"`
	RollingBack   bool   `json:"rollingBack,omitempty"`
	// Bakes is set if ECS lets time pass in this stage, for up to Length if that is known.
	Bakes  bool          `json:"bakes,omitempty"`
	Length time.Duration `json:"length,omitempty"`
	// Hook is the id of a lifecycle hook that ECS waits for, until HookExpires.
	Hook        string    `json:"hook,omitempty"`
	HookExpires time.Time `json:"hookExpires,omitzero"`
}

// Allowance is the longest that ECS means to stay in the stage, from a time at which it is there.
func (s Stage) Allowance(at time.Time) time.Duration {
	return s.Length + max(s.HookExpires.Sub(at), 0).Round(time.Minute)
}

// ServiceView is all that one observation reads about a service.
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
	// Targets are those of its load balancers, by group and then by instance id or address.
	Targets map[string]map[string][]Registration
	// Stage is nil unless the service is staged, and has a deployment open.
	Stage *Stage
	// Blind is set if no agent of the cluster is connected.
	Blind bool
}
