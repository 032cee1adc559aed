package fleet

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// ComparisonRequest asks how a resolved request differs from the one that a live fleet runs.
type ComparisonRequest struct {
	observed.FleetRef
	Request  Request          `json:"request"`
	Resolved ResolvedVersions `json:"resolved"`
}

// Contents are all that decides what a request launches.
type Contents struct {
	Request  Request
	Resolved ResolvedVersions
	// Templates have the data of each of the resolved launch template versions.
	Templates []json.RawMessage
}

// poolKey names an override while it is compared, since it has no name of its own.
const poolKey = "Pool"

var requests = core.Comparison{
	Names:  []string{poolKey, "Key", "DeviceName", "ResourceType"},
	Secret: []string{"UserData"},
	// These change in place, or EC2 does not give them back.
	Ignored: []string{"TargetCapacity", "OnDemandTargetCapacity", "Type", "ExcessCapacityTerminationPolicy", "ValidFrom"},
	// EC2 fills these in when it describes a fleet.
	Defaults: map[string][]string{
		"AllocationStrategy":               {`"lowestPrice"`, `"lowest-price"`},
		"OnDemandAllocationStrategy":       {`"lowestPrice"`},
		"InstanceInterruptionBehavior":     {`"terminate"`},
		"InstancePoolsToUseCount":          {"1"},
		"EbsOptimized":                     {"false"},
		"ReplaceUnhealthyInstances":        {"false"},
		"TerminateInstancesWithExpiration": {"false"},
	},
}

// Compare returns the differences between two requests, and between the launch templates that they name.
func Compare(from, to Contents) ([]core.Difference, error) {
	before, err := spelledOut(from, to.Resolved.CopiesTemplates())
	if err != nil {
		return nil, err
	}
	after, err := spelledOut(to, to.Resolved.CopiesTemplates())
	if err != nil {
		return nil, err
	}
	return requests.Compare(before, after)
}

// spelledOut puts each launch template's data into the request. Where Interlock copies templates, their ids say nothing.
func spelledOut(contents Contents, copied bool) (json.RawMessage, error) {
	doc, err := pinned(contents.Request, contents.Resolved)
	if err != nil {
		return nil, err
	}
	dropTargets(doc)
	for i, config := range children(doc, "LaunchTemplateConfigs") {
		data := object{}
		if err := json.Unmarshal(contents.Templates[i], &data); err != nil {
			return nil, fmt.Errorf("read the launch template: %w", err)
		}
		if image := contents.Resolved.Templates[i].Image; image != "" {
			data["ImageId"] = image
		}
		config["LaunchTemplateData"] = data
		if copied {
			delete(config, "LaunchTemplateSpecification")
		}
		for _, override := range children(config, "Overrides") {
			namePool(override)
		}
	}
	return json.Marshal(doc)
}

// namePool keeps an override that is added or removed from showing as a change to all those after it.
func namePool(override object) {
	var parts []string
	for _, key := range []string{"InstanceType", "SubnetId", "AvailabilityZone", "AvailabilityZoneId"} {
		if part, set := override[key].(string); set {
			parts = append(parts, part)
		}
	}
	if len(parts) > 0 {
		override[poolKey] = strings.Join(parts, " ")
	}
}
