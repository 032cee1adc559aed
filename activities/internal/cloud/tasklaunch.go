package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// TaskLaunch is all that a one-off task is started with. Making one changes nothing.
type TaskLaunch struct {
	// Base is the ARN of the task definition that the spec or its service names.
	Base string
	// Draft is that one, or the copy that the task needs.
	Draft Draft
	// LogGroup is empty if the container does not use the awslogs driver.
	LogGroup string

	// placement has the cluster, and what is taken from the service.
	placement ecs.RunTaskInput
}

// PrepareTask reads what a task is to be started with.
func (r *Region) PrepareTask(ctx context.Context, task config.MigrationTask) (TaskLaunch, error) {
	placement, err := r.Cluster(task.Cluster).placementOf(ctx, task.Service)
	if err != nil {
		return TaskLaunch{}, err
	}
	name := cmp.Or(task.TaskDefinition, aws.ToString(placement.TaskDefinition))
	if name == "" {
		return TaskLaunch{}, invalidTask("the service %s has no task definition", task.Service)
	}
	base, err := r.taskDefinition(ctx, name)
	if err != nil {
		return TaskLaunch{}, err
	}
	if base == nil && task.TaskDefinition == "" {
		return TaskLaunch{}, unanswered("ECS DescribeTaskDefinition") // The service's own can only be too new to show.
	}
	if base == nil {
		return TaskLaunch{}, invalidTask("there is no task definition %s", name)
	}
	i, err := base.essentialContainer(task.Container)
	if err != nil {
		return TaskLaunch{}, err
	}

	container := base.ContainerDefinitions[i]
	launch := TaskLaunch{Base: base.arn(), Draft: base.draft(), LogGroup: awslogsOf(container)[logGroup], placement: placement}
	switch changes := base.changesForTask(i, task.Image); {
	case len(changes) > 0:
		launch.Draft, err = r.draftForTask(ctx, base, changes)
	case base.Status != types.TaskDefinitionStatusActive:
		err = invalidTask("the task definition %s is %s, so ECS starts no task of it", path.Base(base.arn()), base.Status)
	}
	return launch, err
}

// Runnable reports whether a task definition that was once registered can still start a task.
func (r *Region) Runnable(ctx context.Context, arn string) (bool, error) {
	stored, err := r.inUse(ctx, arn)
	return err == nil && stored.Status == types.TaskDefinitionStatusActive, err
}

func invalidTask(format string, args ...any) error {
	return core.Blockedf(core.InvalidRevision, format, args...).
		WithRemedy("No task was started. Correct the spec's `task`, or correct the task definition and retry.").Err()
}

// essentialContainer returns a container's index. The task of one that is not essential would run on after its exit.
func (d *storedDefinition) essentialContainer(name string) (int, error) {
	var names []string
	for i, container := range d.ContainerDefinitions {
		names = append(names, aws.ToString(container.Name))
		switch {
		case names[i] != name:
		case !isEssential(container):
			return 0, invalidTask("the container %s of %s is not essential, so the task would not stop when it exits", name, path.Base(d.arn()))
		default:
			return i, nil
		}
	}
	return 0, invalidTask("%s has no container %s, only %s", path.Base(d.arn()), name, core.Some(names))
}

func isEssential(container types.ContainerDefinition) bool {
	return container.Essential == nil || *container.Essential
}

// changesForTask gives the migrating container its image, and leaves no other container essential. ECS does not say
// which essential container exited first, so a sidecar's death could otherwise pass for the migration's own end.
func (d *storedDefinition) changesForTask(migrating int, image string) map[int]jsonObject {
	changes := map[int]jsonObject{}
	for i, container := range d.ContainerDefinitions {
		switch {
		case i != migrating && isEssential(container):
			changes[i] = jsonObject{"essential": rawJSON(false)}
		case i == migrating && image != "" && image != aws.ToString(container.Image):
			changes[i] = jsonObject{"image": rawJSON(image)}
		}
	}
	return changes
}

// draftForTask gives the copy a family of its own. In the service's family, whatever deploys
// the latest revision would ship the new image before its migration had run.
func (r *Region) draftForTask(ctx context.Context, base *storedDefinition, changes map[int]jsonObject) (Draft, error) {
	const suffix, longestFamily = "-migration", 255
	family := aws.ToString(base.Family)
	family = family[:min(len(family), longestFamily-len(suffix))] + suffix

	var fields jsonObject
	definition, err := base.withContainers(changes)
	if err == nil {
		err = json.Unmarshal(definition, &fields)
	}
	if err != nil {
		return Draft{}, fmt.Errorf("copy %s: %w", base.arn(), err)
	}
	fields["family"] = rawJSON(family)
	return r.DraftDefinition(ctx, base.arn(), rawJSON(fields))
}

// placementOf returns a request for a task like those of a service.
func (c *Cluster) placementOf(ctx context.Context, name string) (ecs.RunTaskInput, error) {
	service, err := c.activeService(ctx, name)
	if err != nil {
		return ecs.RunTaskInput{}, err
	}
	input := ecs.RunTaskInput{
		Cluster: &c.name, TaskDefinition: service.TaskDefinition, PlacementConstraints: service.PlacementConstraints,
		LaunchType: service.LaunchType, CapacityProviderStrategy: service.CapacityProviderStrategy,
		PlatformVersion: service.PlatformVersion, NetworkConfiguration: service.NetworkConfiguration,
	}
	// With CodeDeploy or an external controller, the task set has the settings that are in use.
	for _, set := range service.TaskSets {
		if aws.ToString(set.Status) == "PRIMARY" {
			input.TaskDefinition, input.PlatformVersion = set.TaskDefinition, set.PlatformVersion
			input.LaunchType, input.CapacityProviderStrategy = set.LaunchType, set.CapacityProviderStrategy
			input.NetworkConfiguration = set.NetworkConfiguration
		}
	}
	switch providers := providersOf(input); {
	// A service outlives an interruption, and a migration does not.
	case slices.Contains(providers, "FARGATE_SPOT"):
		input.LaunchType, input.CapacityProviderStrategy = types.LaunchTypeFargate, nil
	case len(providers) > 0:
		input.LaunchType = "" // ECS refuses a request that has both.
	default:
		input.CapacityProviderStrategy = nil
	}
	return input, nil
}

func providersOf(input ecs.RunTaskInput) []string {
	return convert(input.CapacityProviderStrategy, func(item types.CapacityProviderStrategyItem) string {
		return aws.ToString(item.CapacityProvider)
	})
}

func (c *Cluster) activeService(ctx context.Context, name string) (types.Service, error) {
	reply, err := c.ecs.DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: &c.name, Services: []string{name}})
	switch {
	case IsClusterMissing(err):
	case err != nil:
		return types.Service{}, err
	case len(reply.Services)+missing(reply.Failures) == 0:
		return types.Service{}, unanswered("ECS DescribeServices")
	case len(reply.Services) > 0 && aws.ToString(reply.Services[0].Status) == "ACTIVE":
		return reply.Services[0], nil
	}
	return types.Service{}, core.Blockedf(core.ServiceNotFound, "ECS has no service %s in the cluster %s", name, c.name).
		WithRemedy("No task was started. Check the spec's `region`, `task.cluster` and `task.service`.").Err()
}

// Placement says in words where the task would run.
func (l TaskLaunch) Placement() string {
	words := "on the cluster's default capacity"
	if launchType := l.placement.LaunchType; launchType != "" {
		words = "with the launch type " + string(launchType)
	}
	if providers := providersOf(l.placement); len(providers) > 0 {
		words = "on the capacity providers " + strings.Join(providers, ", ")
	}
	network := l.placement.NetworkConfiguration
	if network == nil || network.AwsvpcConfiguration == nil {
		return words
	}
	groups := cmp.Or(core.Some(network.AwsvpcConfiguration.SecurityGroups), "the VPC's default security group")
	return fmt.Sprintf("%s, in %s, with %s", words, core.Some(network.AwsvpcConfiguration.Subnets), groups)
}
