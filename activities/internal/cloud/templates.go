package cloud

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
)

var templateNotFound = []string{
	"InvalidLaunchTemplateId.NotFound", "InvalidLaunchTemplateName.NotFoundException", "InvalidLaunchTemplateId.VersionNotFound",
}

func (r *Region) templateVersion(ctx context.Context, spec types.FleetLaunchTemplateSpecification) (version types.LaunchTemplateVersion, err error) {
	name, wanted := aws.ToString(cmp.Or(spec.LaunchTemplateId, spec.LaunchTemplateName)), cmp.Or(aws.ToString(spec.Version), "$Default")
	reply, err := r.ec2.DescribeLaunchTemplateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{
		LaunchTemplateId: spec.LaunchTemplateId, LaunchTemplateName: spec.LaunchTemplateName, Versions: []string{wanted},
	})
	switch {
	case HasCode(err, templateNotFound...):
		return version, unresolved("EC2 has no version %s of the launch template %s", wanted, name)
	case err != nil:
		return version, err
	case len(reply.LaunchTemplateVersions) != 1 || reply.LaunchTemplateVersions[0].LaunchTemplateData == nil:
		return version, core.Pendingf(core.AWSUnavailable, "EC2 answered without version %s of the launch template %s", wanted, name).Err()
	}
	return reply.LaunchTemplateVersions[0], nil
}

func (r *Region) pinnedVersion(ctx context.Context, pin fleet.TemplateVersion) (types.LaunchTemplateVersion, error) {
	version := strconv.FormatInt(pin.Version, 10)
	return r.templateVersion(ctx, types.FleetLaunchTemplateSpecification{LaunchTemplateId: &pin.ID, Version: &version})
}

// Contents reads the launch templates of a resolved request.
func (r *Region) Contents(ctx context.Context, request fleet.Request, resolved fleet.ResolvedVersions) (fleet.Contents, error) {
	contents := fleet.Contents{Request: request, Resolved: resolved}
	for _, pin := range resolved.Templates {
		version, err := r.pinnedVersion(ctx, pin)
		if err != nil {
			return contents, err
		}
		data, err := canonical(version.LaunchTemplateData)
		if err != nil {
			return contents, err
		}
		contents.Templates = append(contents.Templates, data)
	}
	return contents, nil
}

// CopyTemplate makes a launch template like a pinned one, with the pinned AMI.
// A new version of the user's own would move their $Latest. A repeat finds the copy by its name.
func (r *Region) CopyTemplate(ctx context.Context, pin fleet.TemplateVersion, name string, tags map[string]string) (fleet.TemplateVersion, error) {
	source, err := r.pinnedVersion(ctx, pin)
	if err != nil {
		return pin, err
	}
	// The SDK has one type to read a template and another to write it, with the same fields.
	var data types.RequestLaunchTemplateData
	if err := recast(source.LaunchTemplateData, &data); err != nil {
		return pin, fmt.Errorf("copy the launch template %s: %w", pin.ID, err)
	}
	data.ImageId = &pin.Image
	reply, err := r.ec2.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: &name, ClientToken: &name, LaunchTemplateData: &data,
		TagSpecifications: withTags(nil, types.ResourceTypeLaunchTemplate, tags),
	})
	if err != nil && !HasCode(err, "InvalidLaunchTemplateName.AlreadyExistsException") {
		return pin, err
	}
	if err == nil && reply.LaunchTemplate != nil {
		return fleet.TemplateVersion{ID: aws.ToString(reply.LaunchTemplate.LaunchTemplateId), Version: 1}, nil
	}
	copies, err := r.templates(ctx, filter("launch-template-name", name))
	if err != nil || len(copies) == 0 {
		return pin, cmp.Or(err, core.Pendingf(core.AWSUnavailable, "EC2 does not list the launch template %s yet", name).Err())
	}
	return fleet.TemplateVersion{ID: copies[0].ID, Version: 1}, nil
}

// Template is a launch template.
type Template struct {
	ID, Name string
	Tags     map[string]string
}

// TemplatesOf lists the launch templates that were made for one launch.
func (r *Region) TemplatesOf(ctx context.Context, token string) ([]Template, error) {
	return r.templates(ctx, filter("tag:"+observed.TagLaunch, token))
}

func (r *Region) templates(ctx context.Context, filters []types.Filter) ([]Template, error) {
	pages := ec2.NewDescribeLaunchTemplatesPaginator(r.ec2, &ec2.DescribeLaunchTemplatesInput{Filters: filters})
	return all(ctx, pages, func(page *ec2.DescribeLaunchTemplatesOutput) []Template {
		return convert(page.LaunchTemplates, func(t types.LaunchTemplate) Template {
			return Template{ID: aws.ToString(t.LaunchTemplateId), Name: aws.ToString(t.LaunchTemplateName), Tags: tagMap(t.Tags)}
		})
	})
}

// DeleteTemplate succeeds if the template is gone already.
func (r *Region) DeleteTemplate(ctx context.Context, id string) error {
	_, err := r.ec2.DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: &id})
	if HasCode(err, templateNotFound...) {
		return nil
	}
	return err
}
