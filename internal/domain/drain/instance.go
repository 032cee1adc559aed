package drain

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Instance is the part of a drain that its activities are given.
type Instance struct {
	ID string `json:"id"`
	// Causes are, in an activity's argument, only those that ask for something.
	Causes Causes `json:"causes,omitempty"`
	// Since is when the drain began. In an activity's argument it is when the step did.
	Since     time.Time              `json:"since"`
	State     observed.InstanceState `json:"state,omitzero"`
	Placement Placement              `json:"placement,omitzero"`
	// UnlistedSince is set while EC2 answers a request for the instance with nothing at all.
	UnlistedSince time.Time `json:"unlistedSince,omitzero"`

	Sources map[SourceName]Progress `json:"sources,omitempty"`
	// Node, Host, Targets and Command say what there is to restore.
	Node    string                  `json:"node,omitempty"`
	Host    *observed.ContainerHost `json:"host,omitempty"`
	Targets []observed.Registration `json:"targets,omitempty"`
	Command Command                 `json:"command,omitzero"`
	// Vacated is when its ECS host was first seen to be draining, with every task told to stop.
	Vacated time.Time `json:"vacated,omitzero"`

	// Termination is empty until a call to terminate it may have been sent.
	Termination Termination `json:"termination,omitempty"`

	Slots  []Slot `json:"slots,omitempty"`
	Served Served `json:"served,omitzero"`

	Waivers []core.Waiver `json:"waivers,omitempty"`
	// Lost is the work that was cut short.
	Lost []string `json:"lost,omitempty"`
}

// Placement is where an instance belongs.
type Placement struct {
	// Pool is its fleet or its Auto Scaling group, if it has one.
	Pool string `json:"pool,omitempty"`
	// Partial is set until its fleet, which may have a policy for it, has been read.
	Partial bool   `json:"partial,omitempty"`
	Type    string `json:"type,omitempty"`
	Zone    string `json:"zone,omitempty"`
	VPCID   string `json:"vpcId,omitempty"`
	Windows bool   `json:"windows,omitempty"`
	// Address and Hostname find a node that has no provider id of AWS's.
	Address  string `json:"address,omitempty"`
	Hostname string `json:"hostname,omitempty"`
	// Joining is set if it was launched so lately that it may be on its way into ECS or a load balancer.
	Joining bool `json:"joining,omitempty"`
	// NodeTag and ECSTag are the tags, if any, by which it looks like a member of a cluster.
	NodeTag string `json:"nodeTag,omitempty"`
	ECSTag  string `json:"ecsTag,omitempty"`
	// ClusterNames are the Kubernetes clusters that its tags name.
	ClusterNames     []string `json:"clusterNames,omitempty"`
	WorkerHasCluster bool     `json:"workerHasCluster,omitempty"`
}

// Command is the run of drain.commands on an instance.
type Command struct {
	// Marker is the comment on the SSM command, by which a lost reply is found.
	Marker string `json:"marker,omitempty"`
	ID     string `json:"id,omitempty"`
	// Script stands for the commands that were sent.
	Script string    `json:"script,omitempty"`
	SentAt time.Time `json:"sentAt,omitzero"`
}

// Served is what an instance did before its drain, and so what has to be done again before its slots are free.
type Served struct {
	// Since is when it was first granted a slot.
	Since time.Time `json:"since,omitzero"`
	observed.Roles
	Workloads []observed.Workload `json:"workloads,omitempty"`
	// CommandsRan is set once it has been put back after its commands, which nothing undoes.
	CommandsRan bool `json:"commandsRan,omitempty"`
	// Spared is set if its group was shown not to need it, so that only its workloads have to recover.
	Spared bool `json:"spared,omitempty"`
}

// NodeKey is what its node is found by.
func (in Instance) NodeKey() observed.NodeKey {
	return observed.NodeKey{InstanceID: in.ID, Address: in.Placement.Address, Hostname: in.Placement.Hostname, Name: in.Node}
}

// Waiver returns the operator's waiver of a proof, if there is one.
func (in Instance) Waiver(proof core.Proof) (core.Waiver, bool) {
	for _, waiver := range in.Waivers {
		if waiver.Proof == proof {
			return waiver, true
		}
	}
	return core.Waiver{}, false
}

// request returns the request that asks for something, or the zero Cause.
func (in Instance) request() Cause {
	request, _ := in.Causes.Latest(CauseRequest)
	if request.Outcome != "" || request.Halt != nil {
		return Cause{}
	}
	return request
}

// Stranded returns the tasks that a request lets the drain leave behind, or nil.
func (in Instance) Stranded() *Stranded { return in.request().Stranded }

// poolWithPolicy is the fleet that ordered the drain, or else the instance's own pool.
func (in Instance) poolWithPolicy() string {
	ordered, _ := in.Causes.Latest(CauseFleet)
	return cmp.Or(ordered.Key, in.Placement.Pool)
}

// CopyPools copies the pools that bear on the instance.
func (in Instance) CopyPools(into, all map[string]Pool) {
	for _, id := range []string{in.Placement.Pool, in.poolWithPolicy()} {
		if pool, known := all[id]; known {
			into[id] = pool
		}
	}
}

// Policy is the pool's, with what a request overrides.
func (in Instance) Policy(pools map[string]Pool) config.DrainPolicy {
	policy, override := pools[in.poolWithPolicy()].Policy, in.request().Policy
	policy.Timeout = cmp.Or(override.Timeout, policy.Timeout)
	if len(override.Commands) > 0 {
		policy.Commands = override.Commands
	}
	policy.Evict = slices.Concat(policy.Evict, override.Evict)
	return policy.WithDefaults()
}
