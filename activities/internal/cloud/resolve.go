package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
)

const parameterPrefix = "resolve:ssm:"

// references are the parts of either API's request that point at something else.
type references struct {
	LaunchSpecifications  []types.SpotFleetLaunchSpecification
	LaunchTemplateConfigs []struct {
		LaunchTemplateSpecification types.FleetLaunchTemplateSpecification
		Overrides                   []override
	}
}

type override struct {
	SubnetID           *string `json:"SubnetId"`
	AvailabilityZone   string
	AvailabilityZoneID string `json:"AvailabilityZoneId"`
	InstanceType       types.InstanceType
	WeightedCapacity   *float64
}

// Resolve looks up everything that can move under a request, and where its
// instances would start. It leaves the hashes to the caller.
func (r *Region) Resolve(ctx context.Context, request fleet.Request) (fleet.ResolvedVersions, error) {
	var refs references
	if err := json.Unmarshal(request.JSON(), &refs); err != nil {
		return fleet.ResolvedVersions{}, fmt.Errorf("read the request: %w", err)
	}
	resolved := fleet.ResolvedVersions{Images: map[string]string{}}
	for _, spec := range refs.LaunchSpecifications {
		if _, err := r.pinImage(ctx, resolved.Images, aws.ToString(spec.ImageId)); err != nil {
			return fleet.ResolvedVersions{}, err
		}
		place(&resolved, specPlacement(spec), override{SubnetID: spec.SubnetId})
	}
	for _, config := range refs.LaunchTemplateConfigs {
		version, err := r.templateVersion(ctx, config.LaunchTemplateSpecification)
		if err != nil {
			return fleet.ResolvedVersions{}, err
		}
		pin := fleet.TemplateVersion{ID: aws.ToString(version.LaunchTemplateId), Version: aws.ToInt64(version.VersionNumber)}
		if pin.Image, err = r.pinImage(ctx, resolved.Images, aws.ToString(version.LaunchTemplateData.ImageId)); err != nil {
			return fleet.ResolvedVersions{}, err
		}
		resolved.Templates = append(resolved.Templates, pin)
		place(&resolved, templatePlacement(version.LaunchTemplateData), config.Overrides...)
	}
	return resolved, nil
}

// pinImage returns the AMI that an SSM reference stands for, or "" for a plain AMI.
func (r *Region) pinImage(ctx context.Context, pinned map[string]string, image string) (string, error) {
	name, isReference := strings.CutPrefix(image, parameterPrefix)
	if !isReference || pinned[image] != "" {
		return pinned[image], nil
	}
	reply, err := r.ssm.GetParameter(ctx, &ssm.GetParameterInput{Name: &name})
	switch {
	case HasCode(err, "ParameterNotFound", "ParameterVersionNotFound"):
		return "", unresolved("SSM has no parameter %s", name)
	case err != nil:
		return "", err
	case reply.Parameter == nil:
		return "", core.Pendingf(core.AWSUnavailable, "SSM answered without the parameter %s", name).Err()
	case !strings.HasPrefix(aws.ToString(reply.Parameter.Value), "ami-"):
		// The value is not quoted: the wrong parameter may hold a secret.
		return "", unresolved("the SSM parameter %s does not hold an AMI id", name)
	}
	pinned[image] = strings.TrimSpace(*reply.Parameter.Value)
	return pinned[image], nil
}

func unresolved(format string, args ...any) error {
	return core.Blockedf(core.ConfigUnresolved, format, args...).WithRemedy("Create what the request names, or apply a spec that names something else.").Err()
}

// place adds where instances start, given a launch's own placement and its overrides.
func place(resolved *fleet.ResolvedVersions, base observed.Placement, overrides ...override) {
	if len(overrides) == 0 {
		overrides = []override{{}}
	}
	for _, o := range overrides {
		subnets := subnetList(o.SubnetID)
		if len(subnets) == 0 {
			subnets = []string{base.SubnetID}
		}
		for _, subnet := range subnets {
			for zone := range strings.SplitSeq(cmp.Or(o.AvailabilityZone, o.AvailabilityZoneID, base.Zone), ",") {
				placement := observed.Placement{SubnetID: subnet, Zone: strings.TrimSpace(zone), PublicAddress: base.PublicAddress}
				if !slices.Contains(resolved.Placements, placement) {
					resolved.Placements = append(resolved.Placements, placement)
				}
			}
		}
	}
}

func specPlacement(spec types.SpotFleetLaunchSpecification) (placement observed.Placement) {
	if spec.Placement != nil {
		placement.Zone = aws.ToString(spec.Placement.AvailabilityZone)
	}
	for _, nic := range spec.NetworkInterfaces {
		if number(nic.DeviceIndex) == 0 {
			placement.SubnetID, placement.PublicAddress = aws.ToString(nic.SubnetId), nic.AssociatePublicIpAddress
		}
	}
	return placement
}

func templatePlacement(data *types.ResponseLaunchTemplateData) (placement observed.Placement) {
	if data.Placement != nil {
		placement.Zone = aws.ToString(data.Placement.AvailabilityZone)
	}
	for _, nic := range data.NetworkInterfaces {
		if number(nic.DeviceIndex) == 0 {
			placement.SubnetID, placement.PublicAddress = aws.ToString(nic.SubnetId), nic.AssociatePublicIpAddress
		}
	}
	return placement
}
