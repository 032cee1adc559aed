package cloud

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/interlock-ops/interlock/internal/observed"
)

func (c *Cluster) readHostsTasks(ctx context.Context, hostARNs []string) (map[string][]observed.Task, error) {
	var arns []string
	for _, host := range hostARNs {
		some, err := c.listTasks(ctx, ecs.ListTasksInput{ContainerInstance: &host})
		if err != nil {
			return nil, err
		}
		arns = append(arns, some...)
	}
	return c.describeTasks(ctx, arns, map[string]bool{})
}

func (c *Cluster) readAllTasks(ctx context.Context) (map[string][]observed.Task, error) {
	arns, err := c.listTasks(ctx, ecs.ListTasksInput{})
	if err != nil {
		return nil, err
	}
	stopped := map[string]bool{}
	for _, arn := range arns {
		stopped[arn] = c.stopped[arn]
	}
	c.stopped = stopped
	return c.describeTasks(ctx, slices.DeleteFunc(arns, func(arn string) bool { return stopped[arn] }), stopped)
}

// describeTasks returns what [Cluster.Tasks] does, and notes the others.
func (c *Cluster) describeTasks(ctx context.Context, arns []string, stopped map[string]bool) (map[string][]observed.Task, error) {
	described, err := c.describe(ctx, arns)
	if err != nil {
		return nil, err
	}
	tasks := map[string][]observed.Task{}
	for _, task := range described {
		stopped[task.ARN] = task.Stopped() && !task.HostDied && !task.NeverExited
		if !stopped[task.ARN] {
			tasks[task.HostARN] = append(tasks[task.HostARN], task)
		}
	}
	return tasks, nil
}

func (c *Cluster) describe(ctx context.Context, arns []string) (tasks []observed.Task, err error) {
	slices.Sort(arns)
	for chunk := range slices.Chunk(slices.Compact(arns), ecsLargeBatch) {
		reply, err := c.ecs.DescribeTasks(ctx, &ecs.DescribeTasksInput{Cluster: &c.name, Tasks: chunk})
		if err != nil {
			return nil, err
		}
		// A task that is listed and MISSING may be too new to show, so it does not count as stopped.
		if len(reply.Tasks) < len(chunk) {
			return nil, unanswered("ECS DescribeTasks")
		}
		tasks = append(tasks, convert(reply.Tasks, taskOf)...)
	}
	return tasks, nil
}

func taskOf(described types.Task) observed.Task {
	amount := func(text *string) int {
		n, _ := strconv.Atoi(aws.ToString(text)) // It only informs.
		return n
	}
	task := observed.Task{
		ARN: aws.ToString(described.TaskArn), Group: aws.ToString(described.Group), Desired: aws.ToString(described.DesiredStatus), Last: aws.ToString(described.LastStatus),
		Definition: aws.ToString(described.TaskDefinitionArn), StartedBy: aws.ToString(described.StartedBy), HostARN: aws.ToString(described.ContainerInstanceArn),
		Health: string(described.HealthStatus), Fargate: described.LaunchType == types.LaunchTypeFargate,
		StoppingAt: aws.ToTime(cmp.Or(described.StoppingAt, described.StoppedAt)).UTC(), StopReason: aws.ToString(described.StoppedReason),
	}
	task.Managed = described.LaunchType == types.LaunchTypeManagedInstances || described.LaunchType == types.LaunchTypeExternal
	task.StartedAt = aws.ToTime(described.StartedAt).UTC()
	task.Addresses, task.HostPorts = endpointsOf(described)
	for _, container := range described.Containers {
		task.CPU, task.Memory = task.CPU+amount(container.Cpu), task.Memory+cmp.Or(amount(container.MemoryReservation), amount(container.Memory))
		// On EC2 the task's own reason is only that it failed to start.
		if reason := aws.ToString(container.Reason); reason != "" && !strings.Contains(task.StopReason, reason) {
			task.StopReason += ": " + reason
		}
	}
	task.CPU, task.Memory = cmp.Or(amount(described.Cpu), task.CPU), cmp.Or(amount(described.Memory), task.Memory)
	task.Failed = described.StopCode == types.TaskStopCodeTaskFailedToStart || described.StopCode == types.TaskStopCodeEssentialContainerExited ||
		strings.Contains(task.StopReason, "health check")
	// A task that is moved for an interruption in good time has such a stop code too, but only after it was told to stop.
	byInterruption := described.StopCode == types.TaskStopCodeSpotInterruption || described.StopCode == types.TaskStopCodeTerminationNotice
	task.HostDied = strings.HasPrefix(task.StopReason, "Host EC2") || byInterruption && described.StoppingAt == nil
	exited := slices.ContainsFunc(described.Containers, func(container types.Container) bool { return container.ExitCode != nil })
	task.NeverExited = task.Stopped() && described.StartedAt != nil && !exited
	return task
}

func endpointsOf(task types.Task) (addresses []string, hostPorts []int) {
	for _, container := range task.Containers {
		for _, network := range container.NetworkInterfaces {
			addresses = append(addresses, aws.ToString(network.PrivateIpv4Address), aws.ToString(network.Ipv6Address))
		}
		for _, binding := range container.NetworkBindings {
			hostPorts = append(hostPorts, number(binding.HostPort))
		}
	}
	slices.Sort(addresses)
	return slices.DeleteFunc(slices.Compact(addresses), func(address string) bool { return address == "" }), hostPorts
}

// listTasks asks in the order in which a task moves, so that only a lagging read can miss it in both lists.
func (c *Cluster) listTasks(ctx context.Context, input ecs.ListTasksInput) (arns []string, err error) {
	input.Cluster = &c.name
	for _, input.DesiredStatus = range []types.DesiredStatus{types.DesiredStatusRunning, types.DesiredStatusStopped} {
		if err := follow(func(token *string) (*string, error) {
			input.NextToken = token
			page, err := c.ecs.ListTasks(ctx, &input)
			if err != nil {
				return nil, err
			}
			if page.TaskArns == nil {
				return nil, unanswered("ECS ListTasks")
			}
			arns = append(arns, page.TaskArns...)
			return page.NextToken, nil
		}); err != nil {
			return nil, err
		}
	}
	return arns, nil
}

// MarkProtected returns a host's tasks with Protected set. That only explains a wait, so a failure leaves it unset.
func (c *Cluster) MarkProtected(ctx context.Context, tasks []observed.Task) []observed.Task {
	tasks = slices.Clone(tasks)
	var arns []string
	for _, task := range tasks {
		if task.Desired != "STOPPED" && strings.HasPrefix(task.Group, "service:") {
			arns = append(arns, task.ARN)
		}
	}
	protected, _ := c.Protection(ctx, arns)
	for i, task := range tasks {
		tasks[i].Protected = protected[task.ARN]
	}
	return tasks
}

// Protection says of each task whether it is protected. It is an error if ECS does not.
func (c *Cluster) Protection(ctx context.Context, arns []string) (map[string]bool, error) {
	protected := map[string]bool{}
	for chunk := range slices.Chunk(arns, ecsSmallBatch) {
		reply, err := c.ecs.GetTaskProtection(ctx, &ecs.GetTaskProtectionInput{Cluster: &c.name, Tasks: chunk})
		if err != nil {
			return nil, err
		}
		for _, task := range reply.ProtectedTasks {
			protected[aws.ToString(task.TaskArn)] = task.ProtectionEnabled
		}
		for _, failure := range reply.Failures {
			// Only a task that a service still manages can be protected.
			if aws.ToString(failure.Reason) == "TASK_NOT_VALID" {
				protected[aws.ToString(failure.Arn)] = false
			}
		}
		if slices.ContainsFunc(chunk, func(arn string) bool { _, answered := protected[arn]; return !answered }) {
			return nil, unanswered("ECS GetTaskProtection")
		}
	}
	return protected, nil
}
