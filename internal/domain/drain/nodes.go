package drain

import (
	"regexp"
	"strings"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// WorkflowFindNodes is the type of the workflow that answers a NodeQuery.
const WorkflowFindNodes = "FindNodes"

// NodeQuery names what a person wants to drain, or to put back.
type NodeQuery struct {
	// Names are nodes' names, or instance ids.
	Names []string `json:"names,omitempty"`
	// Selector is a label selector for nodes.
	Selector string `json:"selector,omitempty"`
	// Region, if set, overrides what a node or the worker says.
	Region string `json:"region,omitempty"`
}

// FoundNodes answers a NodeQuery. If there is a Refusal, nothing may be done to any of the instances.
type FoundNodes struct {
	Instances []FoundInstance `json:"instances,omitempty"`
	Refusal   string          `json:"refusal,omitempty"`
}

// FoundInstance is an instance, with its node if it was named by that.
type FoundInstance struct {
	Region     string `json:"region"`
	InstanceID string `json:"instanceId"`
	Node       string `json:"node,omitempty"`
	Cordoned   bool   `json:"cordoned,omitempty"`
	// Down is set if it was named by its id, and EC2 shows it as stopped or terminated.
	Down bool `json:"down,omitempty"`
}

func (f FoundInstance) String() string {
	if f.Node == "" {
		return f.InstanceID
	}
	return f.InstanceID + " (node " + f.Node + ")"
}

// regionOfZone matches the front of a zone's name, which may be that of a Local Zone.
var regionOfZone = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+`)

// InstanceOfNode reads a node's provider id. An address would not do: an instance in another VPC may have the same.
func InstanceOfNode(name, providerID string) (FoundInstance, core.Verdict) {
	parts := strings.Split(strings.TrimPrefix(providerID, "aws://"), "/")
	id := parts[len(parts)-1]
	if !strings.HasPrefix(providerID, "aws://") || !config.IsInstanceID(id) {
		return FoundInstance{}, core.Blockedf(core.InvalidSpec, "the node %s does not name an EC2 instance in its providerID; if it is one, give its instance id", name)
	}
	found := FoundInstance{InstanceID: id, Node: name}
	if len(parts) > 1 {
		found.Region = regionOfZone.FindString(parts[len(parts)-2])
	}
	return found, core.Metf("")
}
