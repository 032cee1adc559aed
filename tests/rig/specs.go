package rig

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

// What the rig's fleets launch.
const (
	OldImage   = "ami-old"
	NewImage   = "ami-new"
	ThirdImage = "ami-third"
	Role       = "arn:aws:iam::111122223333:role/spot-fleet"
)

// Spec is a spec's top-level fields, as YAML.
type Spec map[string]string

func (s Spec) String() string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if s[key] != "" {
			fmt.Fprintf(&text, "%s: %s\n", key, s[key])
		}
	}
	return text.String()
}

// With returns a copy that has a field set, or with "" left out.
func (s Spec) With(key, value string) Spec {
	changed := maps.Clone(s)
	changed[key] = value
	return changed
}

// Spot is a Spot Fleet with a drain command.
func (r *Rig) Spot(image string, capacity int) Spec {
	return r.SpotOf(fmt.Sprintf("LaunchSpecifications: [{ImageId: %q, InstanceType: c5.large}]", image), capacity)
}

// SpotOf is a Fleet with a Spot Fleet request of the caller's.
func (r *Rig) SpotOf(request string, capacity int) Spec {
	return Spec{
		"kind": "Fleet", "name": "render", "region": r.Region, "capacity": fmt.Sprint(capacity),
		"spotFleet": fmt.Sprintf("{IamFleetRole: %q, %s}", Role, request), "drain": "{commands: [finish-frame]}",
	}
}

// EC2 is the same as an EC2 Fleet, whose image is in a launch template named after it.
func (r *Rig) EC2(image string, capacity int) Spec {
	if _, exists := r.Cloud.Templates()[image]; !exists {
		r.Cloud.AddTemplateVersion(image, sandbox.TemplateData{Image: image})
	}
	return r.EC2Of(image, "$Latest", capacity)
}

// EC2Of is a Fleet whose EC2 Fleet uses a version of a launch template.
func (r *Rig) EC2Of(template, version string, capacity int) Spec {
	return r.Spot("", capacity).With("spotFleet", "").With("ec2Fleet", fmt.Sprintf(
		`{TargetCapacitySpecification: {DefaultTargetCapacityType: spot}, LaunchTemplateConfigs: [{LaunchTemplateSpecification: {LaunchTemplateName: %s, Version: %q}}]}`,
		template, version))
}

// API is one of the two fleet APIs.
type API struct {
	Name                   string
	Fleet                  func(r *Rig, image string, capacity int) Spec
	Launch, Modify, Cancel string
}

// APIs are Spot Fleet and EC2 Fleet.
var APIs = []API{
	{"SpotFleet", (*Rig).Spot, "RequestSpotFleet", "ModifySpotFleetRequest", "CancelSpotFleetRequests"},
	{"EC2Fleet", (*Rig).EC2, "CreateFleet", "ModifyFleet", "DeleteFleets"},
}

// Subnets is a Ready spec, and makes its operation the rig's.
func (r *Rig) Subnets(subnet, gates string) Spec {
	r.ID = "ready/" + r.Region + "/network"
	return Spec{"kind": "Ready", "name": "network", "region": r.Region, "subnetIds": "[" + subnet + "]", "ready": gates}
}

// TemplatedSpotFleet is a Fleet whose Spot Fleet has a launch template, with an override for each offer.
func TemplatedSpotFleet(r *Rig, image string, offers []string) Spec {
	return r.SpotOf(templateConfigs(image, offers), 0)
}

// TemplatedEC2Fleet is TemplatedSpotFleet for an EC2 Fleet.
func TemplatedEC2Fleet(r *Rig, image string, offers []string) Spec {
	return r.Spot("", 0).With("spotFleet", "").
		With("ec2Fleet", "{TargetCapacitySpecification: {DefaultTargetCapacityType: spot}, "+templateConfigs(image, offers)+"}")
}

// templateConfigs launches from the template that is named after an image.
func templateConfigs(image string, offers []string) string {
	return fmt.Sprintf(`LaunchTemplateConfigs: [{LaunchTemplateSpecification: {LaunchTemplateName: %s, Version: "1"}, Overrides: [{%s}]}]`,
		image, strings.Join(offers, "}, {"))
}
