package tests

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/internal/sandbox"
)

const (
	oldImage, newImage, thirdImage = "ami-old", "ami-new", "ami-third"
	role                           = "arn:aws:iam::111122223333:role/spot-fleet"
)

// spec is a spec's top-level fields, as YAML.
type spec map[string]string

func (s spec) String() string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if s[key] != "" {
			fmt.Fprintf(&text, "%s: %s\n", key, s[key])
		}
	}
	return text.String()
}

// with returns a copy that has a field set, or with "" left out.
func (s spec) with(key, value string) spec {
	changed := maps.Clone(s)
	changed[key] = value
	return changed
}

// spot is a Spot Fleet with a drain command.
func (r *rig) spot(image string, capacity int) spec {
	return r.spotOf(fmt.Sprintf("LaunchSpecifications: [{ImageId: %q, InstanceType: c5.large}]", image), capacity)
}

func (r *rig) spotOf(request string, capacity int) spec {
	return spec{
		"kind": "Fleet", "name": "render", "region": r.region, "capacity": fmt.Sprint(capacity),
		"spotFleet": fmt.Sprintf("{IamFleetRole: %q, %s}", role, request), "drain": "{commands: [finish-frame]}",
	}
}

// ec2 is the same as an EC2 Fleet, whose image is in a launch template named after it.
func (r *rig) ec2(image string, capacity int) spec {
	if _, exists := r.cloud.Templates()[image]; !exists {
		r.cloud.AddTemplateVersion(image, sandbox.TemplateData{Image: image})
	}
	return r.ec2Of(image, "$Latest", capacity)
}

func (r *rig) ec2Of(template, version string, capacity int) spec {
	return r.spot("", capacity).with("spotFleet", "").with("ec2Fleet", fmt.Sprintf(
		`{TargetCapacitySpecification: {DefaultTargetCapacityType: spot}, LaunchTemplateConfigs: [{LaunchTemplateSpecification: {LaunchTemplateName: %s, Version: %q}}]}`,
		template, version))
}

// api is one of the two fleet APIs.
type api struct {
	name                   string
	fleet                  func(r *rig, image string, capacity int) spec
	launch, modify, cancel string
}

var apis = []api{
	{"SpotFleet", (*rig).spot, "RequestSpotFleet", "ModifySpotFleetRequest", "CancelSpotFleetRequests"},
	{"EC2Fleet", (*rig).ec2, "CreateFleet", "ModifyFleet", "DeleteFleets"},
}

// subnets is a Ready spec, and makes its operation the rig's.
func (r *rig) subnets(subnet, gates string) spec {
	r.id = "ready/" + r.region + "/network"
	return spec{"kind": "Ready", "name": "network", "region": r.region, "subnetIds": "[" + subnet + "]", "ready": gates}
}

func templatedSpotFleet(r *rig, image string, offers []string) spec {
	return r.spotOf(templateConfigs(image, offers), 0)
}

func templatedEC2Fleet(r *rig, image string, offers []string) spec {
	return r.spot("", 0).with("spotFleet", "").
		with("ec2Fleet", "{TargetCapacitySpecification: {DefaultTargetCapacityType: spot}, "+templateConfigs(image, offers)+"}")
}

// templateConfigs launches from the template that is named after an image.
func templateConfigs(image string, offers []string) string {
	return fmt.Sprintf(`LaunchTemplateConfigs: [{LaunchTemplateSpecification: {LaunchTemplateName: %s, Version: "1"}, Overrides: [{%s}]}]`,
		image, strings.Join(offers, "}, {"))
}
