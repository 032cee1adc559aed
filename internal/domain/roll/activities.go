package roll

import (
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// The activities of a Roll.
const (
	ObserveRoll        core.Activity[core.Wait[Request], Observation] = "ObserveRoll"
	PlanRoll           core.Activity[config.Roll, core.Plan]          = "PlanRoll"
	MarkNodes          core.Activity[MarkRequest, core.Act]           = "MarkNodes"
	PrepareGroup       core.Activity[GroupRequest, core.Act]          = "PrepareGroup"
	RestoreGroup       core.Activity[GroupRequest, core.Act]          = "RestoreGroup"
	LaunchReplacements core.Activity[Launch, Launched]                = "LaunchReplacements"
	CancelLaunches     core.Activity[CancelRequest, core.Act]         = "CancelLaunches"
	PatchInstances     core.Activity[PatchRequest, Sent]              = "PatchInstances"
)

// Request asks for a roll's next step.
type Request struct {
	Spec   config.Roll `json:"spec"`
	Record Record      `json:"record"`
	// Run is the id of the workflow's run.
	Run string `json:"run"`
	// Rewound repeats it if an operator has made that run by a reset, so that it may have done more than it remembers.
	Rewound string `json:"rewound,omitempty"`
}

// Choice is part of every change to a group.
type Choice struct {
	// Run is that of the Request whose observation chose the change.
	Run string `json:"run"`
}

// ChosenIn proves that a change is still due. A reset hands a new run an old observation, though the group has changed since.
func (c Choice) ChosenIn(run string) core.Verdict {
	if c.Run != run {
		return core.Stalef("the workflow was reset after this step was chosen")
	}
	return core.Metf("this run chose the step")
}

// MarkRequest changes a roll's marks on nodes.
type MarkRequest struct {
	Roll  string     `json:"roll"`
	Nodes []NodeMark `json:"nodes,omitempty"`
	// LiftAll stands for every node that has one of its marks.
	LiftAll bool `json:"liftAll,omitempty"`
}

// NodeMark is how one node should be. With neither flag, it is as the roll found it.
type NodeMark struct {
	Name    string `json:"name"`
	Tainted bool   `json:"tainted,omitempty"`
	Pinned  bool   `json:"pinned,omitempty"`
}

// GroupRequest changes a group for a roll, or changes it back.
type GroupRequest struct {
	Choice
	Region string `json:"region"`
	Group  string `json:"group"`
	Tag    Tag    `json:"tag"`
	// ResumeLaunches ends a suspension of Launch that the group's present tag records, and Tag does not.
	ResumeLaunches bool `json:"resumeLaunches,omitempty"`
}

// Launch asks a group for more instances. It is repeated until it has an answer.
type Launch struct {
	Choice
	Region string `json:"region"`
	Group  string `json:"group"`
	Count  int    `json:"count"`
	// Zone and Token are empty if the group has to choose the zone. Its desired capacity is then raised from From.
	Zone  string `json:"zone,omitempty"`
	Token string `json:"token,omitempty"`
	From  int    `json:"from"`
	// Unanswered is set once an attempt may have had its effect.
	Unanswered bool `json:"unanswered,omitempty"`
}

// Launched answers a Launch.
type Launched struct {
	// Count is how far the desired capacity has risen. The instances are not always known yet.
	Count       int      `json:"count"`
	InstanceIDs []string `json:"instanceIds,omitempty"`
	// Failure says why that is less than was asked for.
	Failure *core.Verdict `json:"failure,omitempty"`
}

// CancelRequest takes back capacity that a group has failed to launch.
type CancelRequest struct {
	Choice
	Region string `json:"region"`
	Group  string `json:"group"`
	From   int    `json:"from"`
	To     int    `json:"to"`
}

// PatchRequest runs a roll's commands on drained instances, or with no commands reboots them.
type PatchRequest struct {
	Region string `json:"region"`
	Name   string `json:"name"`
	// Request is the key of the drains that have to hold the instances out of service.
	Request     string        `json:"request"`
	InstanceIDs []string      `json:"instanceIds"`
	Commands    []string      `json:"commands,omitempty"`
	Timeout     time.Duration `json:"timeout"`
	// Run names the attempt. An instance runs each only once, however often it is sent.
	Run string `json:"run"`
}

// Marker is the comment of the SSM command.
func (r PatchRequest) Marker() string {
	if len(r.Commands) == 0 {
		return RebootMarker(r.Request)
	}
	return CommandsMarker(r.Request)
}

// CommandsMarker is the comment of the commands that are sent under one request's drains.
func CommandsMarker(request string) string { return "interlock patch " + request }

// RebootMarker is that of the reboots.
func RebootMarker(request string) string { return "interlock reboot " + request }

// Sent answers a PatchRequest.
type Sent struct {
	CommandID string `json:"commandId"`
	// InstanceIDs are those that it went to. Instances of another platform need a call of their own.
	InstanceIDs []string `json:"instanceIds"`
}

// Inspector makes the reads that only some steps need. A read that fails gives a verdict that is not Met.
type Inspector interface {
	// Checks reads the spec's checks. A Job runs once in each round.
	Checks(round string) core.Verdict
	// Gates judges, by instance id, the gates that need an instance's agent or its subnet.
	Gates(instances []observed.Instance, gates config.Gates, token string) map[string]core.Verdict
	// Commands returns the runs on an instance of the SSM commands that have a comment, newest first. One that SSM does not show yet is zero.
	Commands(instanceID, marker string) ([]observed.Invocation, error)
	// Invocation is the same for one command.
	Invocation(instanceID, commandID string) (observed.Invocation, error)
	// Judge gives the verdict for such an error.
	Judge(err error) core.Verdict
}
