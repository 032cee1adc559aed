package cloud

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Service describes one service. Its name is empty if ECS says that there is none.
func (c *Cluster) Service(ctx context.Context, name string) (observed.Service, error) {
	services, err := c.describeServices(ctx, []string{name})
	if len(services) == 0 {
		return observed.Service{}, err
	}
	return services[0], nil
}

// Workloads counts the tasks of some services. One that does not exist is left out.
func (c *Cluster) Workloads(ctx context.Context, names []string) ([]observed.Workload, error) {
	services, err := c.describeServices(ctx, names)
	return convert(services, func(service observed.Service) observed.Workload {
		workload := observed.Workload{Kind: observed.KindECSService, Namespace: c.name, Name: service.Name, Wanted: service.Desired}
		for _, deployment := range service.Deployments {
			workload.Ready += deployment.Running
		}
		return workload
	}), err
}

// Services describes all of the cluster's.
func (c *Cluster) Services(ctx context.Context) ([]observed.Service, error) {
	arns, err := all(ctx, ecs.NewListServicesPaginator(c.ecs, &ecs.ListServicesInput{Cluster: &c.name, MaxResults: aws.Int32(ecsLargeBatch)}),
		func(page *ecs.ListServicesOutput) []string { return page.ServiceArns })
	if err != nil {
		return nil, err
	}
	return c.describeServices(ctx, arns)
}

func (c *Cluster) describeServices(ctx context.Context, names []string) (services []observed.Service, err error) {
	for chunk := range slices.Chunk(names, ecsSmallBatch) {
		reply, err := c.ecs.DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: &c.name, Services: chunk, Include: []types.ServiceField{types.ServiceFieldTags}})
		switch {
		case IsClusterMissing(err):
			return nil, nil
		case err != nil:
			return nil, err
		case len(reply.Services)+missing(reply.Failures) < len(chunk):
			return nil, unanswered("ECS DescribeServices")
		}
		for _, described := range reply.Services {
			if aws.ToString(described.Status) == "ACTIVE" {
				services = append(services, serviceOf(described))
			}
		}
	}
	return services, nil
}

func serviceOf(described types.Service) observed.Service {
	service := observed.Service{Name: aws.ToString(described.ServiceName), Controller: "ECS", Desired: int(described.DesiredCount), MinPercent: 100}
	if controller := described.DeploymentController; controller != nil {
		service.Controller = string(controller.Type)
	}
	if terms := described.DeploymentConfiguration; terms != nil && terms.MinimumHealthyPercent != nil {
		service.MinPercent = int(*terms.MinimumHealthyPercent)
	}
	if terms := described.DeploymentConfiguration; terms != nil && terms.DeploymentCircuitBreaker != nil {
		service.Breaker = terms.DeploymentCircuitBreaker.Enable
	}
	service.ARN = aws.ToString(described.ServiceArn)
	for _, tag := range described.Tags {
		if aws.ToString(tag.Key) == observed.TagAborted {
			service.AbortedAt = aws.ToString(tag.Value)
		}
		if aws.ToString(tag.Key) == observed.TagStuckAllow {
			service.Allow = new(aws.ToString(tag.Value))
		}
	}
	service.Balancers, service.Staged = convert(described.LoadBalancers, balancerOf), isStaged(described.DeploymentConfiguration)
	for _, d := range described.Deployments {
		deployment := observed.Deployment{
			ID: aws.ToString(d.Id), TaskDefinition: aws.ToString(d.TaskDefinition), Primary: aws.ToString(d.Status) == "PRIMARY",
			State: string(d.RolloutState), Reason: aws.ToString(d.RolloutStateReason), Running: int(d.RunningCount),
			Failed: int(d.FailedTasks), Created: aws.ToTime(d.CreatedAt),
		}
		service.Deployments = append(service.Deployments, deployment)
	}
	began := service.Primary().Created
	for _, event := range described.Events {
		if !aws.ToTime(event.CreatedAt).Before(began) {
			service.Events = append(service.Events, aws.ToString(event.Message))
		}
	}
	return service
}

func balancerOf(described types.LoadBalancer) observed.Balancer {
	group := cmp.Or(aws.ToString(described.TargetGroupArn), observed.ClassicPrefix+aws.ToString(described.LoadBalancerName))
	balancer := observed.Balancer{Groups: []string{group}, Port: number(described.ContainerPort)}
	advanced := described.AdvancedConfiguration
	if advanced != nil && aws.ToString(advanced.AlternateTargetGroupArn) != "" {
		balancer.Groups = append(balancer.Groups, *advanced.AlternateTargetGroupArn)
	}
	return balancer
}

// Update gives a service a task definition, and returns the id of its deployment. Unforced, a repeat starts nothing.
func (c *Cluster) Update(ctx context.Context, service, taskDefinition string, force bool) (deploymentID string, err error) {
	reply, err := c.ecs.UpdateService(ctx, &ecs.UpdateServiceInput{
		Cluster: &c.name, Service: &service, TaskDefinition: &taskDefinition, ForceNewDeployment: force,
	})
	if err != nil {
		return "", err
	}
	if reply.Service == nil || serviceOf(*reply.Service).Primary().TaskDefinition != taskDefinition {
		return "", unanswered("ECS UpdateService")
	}
	return serviceOf(*reply.Service).Primary().ID, nil
}

// View reads a service with all its tasks and their hosts, in two calls for each 100 tasks and one for each 100 hosts.
func (r *Region) View(ctx context.Context, name observed.ServiceName) (view observed.ServiceView, err error) {
	c := r.Cluster(name.Cluster)
	view.At = time.Now().UTC()
	if view.Service, err = c.Service(ctx, name.Name); err != nil || view.Name == "" {
		return view, err
	}
	if view.Staged && view.Controller == "ECS" {
		view.Stage, err = c.Stage(ctx, name.Name)
		if err != nil {
			return view, err
		}
	}
	if view.Tasks, view.Stopped, err = c.serviceTasks(ctx, name.Name); err != nil {
		return view, err
	}
	hosts := map[string]bool{}
	view.Revisions = map[string]observed.Revision{}
	for _, task := range view.Tasks {
		hosts[task.HostARN] = true
		if view.Revisions[task.Definition], err = r.revision(ctx, task.Definition); err != nil {
			return view, err
		}
	}
	delete(hosts, "")
	if view.Hosts, err = c.readHosts(ctx, slices.Sorted(maps.Keys(hosts))); err != nil {
		return view, err
	}
	if len(view.Hosts) > 0 && !slices.ContainsFunc(slices.Collect(maps.Values(view.Hosts)), func(h observed.ContainerHost) bool { return h.Connected }) {
		connected, err := c.listHosts(ctx, aws.String("agentConnected == true"))
		if view.Blind = len(connected) == 0; err != nil {
			return view, err
		}
	}
	return view, r.addBalancers(ctx, &view)
}

func (r *Region) addBalancers(ctx context.Context, view *observed.ServiceView) (err error) {
	// A Classic Load Balancer has an API of its own, so it is given the most that it could ask for.
	const longestDraining = time.Hour
	groups := view.Groups()
	view.Targets, err = r.readTargets(ctx, groups)
	if err != nil || !slices.ContainsFunc(view.Tasks, observed.Task.Stopping) {
		return err
	}
	if slices.ContainsFunc(groups, func(group string) bool { return strings.HasPrefix(group, observed.ClassicPrefix) }) {
		view.Deregistration = longestDraining
		return nil
	}
	view.Deregistration, err = r.deregistrationDelay(ctx, groups)
	return err
}

// lastSeen is what was last seen of a service's tasks.
type lastSeen struct {
	at time.Time
	// stopped are so for good, and none is described twice.
	stopped map[string]observed.Task
	alive   []string
}

func (c *Cluster) serviceTasks(ctx context.Context, service string) (alive, stopped []observed.Task, err error) {
	arns, err := c.listTasks(ctx, ecs.ListTasksInput{ServiceName: &service})
	if err != nil {
		return nil, nil, err
	}
	stored, _ := c.lastSeenTasks.LoadOrStore(service, lastSeen{})
	last := stored.(lastSeen)
	// A task that was just told to stop has left one listing, and may not be in the other yet.
	if time.Since(last.at) < time.Minute {
		arns = append(arns, last.alive...)
	}

	listed := map[string]observed.Task{}
	described, err := c.describe(ctx, slices.DeleteFunc(arns, func(arn string) bool {
		task, found := last.stopped[arn]
		if found {
			listed[arn] = task
		}
		return found
	}))
	if err != nil {
		return nil, nil, err
	}
	for _, task := range described {
		if task.Stopped() {
			listed[task.ARN] = task
		} else {
			alive = append(alive, task)
		}
	}
	c.lastSeenTasks.Store(service, lastSeen{time.Now(), listed, convert(alive, func(task observed.Task) string { return task.ARN })})
	return alive, slices.SortedFunc(maps.Values(listed), func(a, b observed.Task) int { return cmp.Compare(a.ARN, b.ARN) }), nil
}

func (r *Region) deregistrationDelay(ctx context.Context, targetGroups []string) (longest time.Duration, err error) {
	for _, arn := range targetGroups {
		reply, err := r.elb.DescribeTargetGroupAttributes(ctx, &elb.DescribeTargetGroupAttributesInput{TargetGroupArn: &arn})
		if isGroupMissing(err) {
			continue
		}
		if err != nil {
			return 0, err
		}
		seconds := -1
		for _, attribute := range reply.Attributes {
			if n, err := strconv.Atoi(aws.ToString(attribute.Value)); err == nil && aws.ToString(attribute.Key) == "deregistration_delay.timeout_seconds" {
				seconds = n
			}
		}
		if seconds < 0 {
			return 0, unanswered("ELB DescribeTargetGroupAttributes")
		}
		longest = max(longest, time.Duration(seconds)*time.Second)
	}
	return longest, nil
}

// StopTask asks ECS to stop a task.
func (c *Cluster) StopTask(ctx context.Context, arn string) error {
	reply, err := c.ecs.StopTask(ctx, &ecs.StopTaskInput{Cluster: &c.name, Task: &arn, Reason: aws.String("Interlock: stuck stopping")})
	if err == nil && reply.Task == nil {
		return unanswered("ECS StopTask")
	}
	return err
}

// Deregister has ECS forget a host and its tasks. It is no error if it has.
func (c *Cluster) Deregister(ctx context.Context, hostARN string) error {
	if hosts, err := c.readHosts(ctx, []string{hostARN}); err != nil || len(hosts) == 0 {
		return err
	}
	reply, err := c.ecs.DeregisterContainerInstance(ctx, &ecs.DeregisterContainerInstanceInput{Cluster: &c.name, ContainerInstance: &hostARN, Force: aws.Bool(true)})
	switch {
	// ECS does so itself if the agent was connected.
	case HasCode(err, "InvalidParameterException"):
		return core.Stalef("ECS no longer takes %s for registered", hostARN).Err()
	case err == nil && reply.ContainerInstance == nil:
		return unanswered("ECS DeregisterContainerInstance")
	}
	return err
}
