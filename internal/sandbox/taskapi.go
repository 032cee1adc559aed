package sandbox

import (
	"cmp"
	"time"
)

func (c *Cloud) listTasks(in ecsInput) (any, error) {
	if in.StartedBy != "" && in.DesiredStatus+in.ServiceName+in.Family+in.ContainerInstance != "" {
		return nil, refuse("InvalidParameterException", "cannot specify startedBy with other arguments")
	}
	at, candidates := c.readTime(), c.ecs.tasksByCluster[in.Cluster]
	if in.DesiredStatus == "STOPPED" {
		at = at.Add(-c.options.StoppedListingLag)
	}
	if in.ServiceName != "" {
		candidates = c.ecs.tasksByService[serviceARN(in.Cluster, in.ServiceName)]
	}
	listed := func(t Task) bool {
		return t.Desired == cmp.Or(in.DesiredStatus, taskRunning) && (in.ServiceName == "" || t.Service == in.ServiceName) &&
			in.matches(t) && c.knows(t)
	}
	var tasks []Task
	switch host, found := c.findHost(at, in.Cluster, in.arn("container-instance", in.ContainerInstance)); {
	case in.ContainerInstance == "":
		tasks = c.ecs.tasks.among(at, candidates, listed)
	case found:
		tasks = c.tasksOf(at, host.InstanceID, listed)
	default:
		return nil, refuse("InvalidParameterException", "The referenced container instance was not found.")
	}
	arns, more := pageFrom(c, in.NextToken, in.pageSize(ecsPage), tasks, func(t Task) string { return t.ARN })
	return struct {
		ARNs      []string `json:"taskArns"`
		NextToken string   `json:"nextToken,omitempty"`
	}{append([]string{}, arns...), more.NextToken}, nil
}

func (c *Cloud) findTask(at time.Time, cluster, arn string) (Task, bool) {
	task, found := c.ecs.tasks.get(at, arn)
	return task, found && task.Cluster == cluster && c.knows(task)
}

type taskJSON struct {
	ARN           string              `json:"taskArn"`
	Cluster       string              `json:"clusterArn"`
	Host          string              `json:"containerInstanceArn,omitempty"`
	Group         string              `json:"group"`
	Desired       string              `json:"desiredStatus"`
	Last          string              `json:"lastStatus"`
	StopCode      string              `json:"stopCode,omitempty"`
	StoppedReason string              `json:"stoppedReason,omitempty"`
	Containers    []taskContainerJSON `json:"containers"`
	Started       float64             `json:"startedAt,omitempty"`
	Stopping      float64             `json:"stoppingAt,omitempty"`
	Stopped       float64             `json:"stoppedAt,omitempty"`
	*scheduledJSON
}

type taskContainerJSON struct {
	Name       string              `json:"name,omitempty"`
	RuntimeID  string              `json:"runtimeId,omitempty"`
	ExitCode   *int                `json:"exitCode,omitempty"`
	Interfaces []taskInterfaceJSON `json:"networkInterfaces,omitempty"`
	Bindings   []bindingJSON       `json:"networkBindings,omitempty"`
}

type taskInterfaceJSON struct {
	Address string `json:"privateIpv4Address"`
}

type bindingJSON struct {
	ContainerPort int `json:"containerPort"`
	HostPort      int `json:"hostPort"`
}

// scheduledJSON is what a task that was added by hand lacks.
type scheduledJSON struct {
	TaskDefinition string  `json:"taskDefinitionArn"`
	StartedBy      string  `json:"startedBy"`
	LaunchType     string  `json:"launchType"`
	CPU            string  `json:"cpu,omitempty"`
	Memory         string  `json:"memory,omitempty"`
	Health         string  `json:"healthStatus"`
	Created        float64 `json:"createdAt"`
}

func launchType(fargate bool) string {
	if fargate {
		return "FARGATE"
	}
	return "EC2"
}

func (c *Cloud) taskJSON(at time.Time, task Task) taskJSON {
	host, _ := c.ecs.hosts.get(at, task.InstanceID)
	item := taskJSON{ARN: task.ARN, Cluster: clusterARN(task.Cluster), Host: host.ARN, Group: "family:standalone", Desired: task.Desired, Last: task.Last}
	item.StopCode, item.StoppedReason = task.cause.code, task.cause.reason
	if task.Service != "" {
		item.Group = "service:" + task.Service
	}
	item.Started, item.Containers = epoch(task.started), []taskContainerJSON{{}}
	if !task.wanted() {
		item.Stopping = epoch(task.since)
	}
	if !task.alive() {
		item.Stopped = epoch(task.changed)
	}
	if task.exited {
		item.Containers[0].ExitCode = new(0)
	}
	if task.Run != nil {
		return c.runJSON(item, task)
	}
	if !task.scheduled() {
		return item
	}
	if task.Address != "" {
		item.Containers[0].Interfaces = []taskInterfaceJSON{{task.Address}}
	}
	if task.hostPort != 0 {
		item.Containers[0].Bindings = []bindingJSON{{groupPort, task.hostPort}}
	}
	item.scheduledJSON = &scheduledJSON{
		TaskDefinition: task.TaskDefinition, StartedBy: task.Deployment, LaunchType: launchType(task.fargate),
		CPU: quantity(task.cpu), Memory: quantity(task.memory), Health: task.Health,
		Created: epoch(task.created),
	}
	if task.managed {
		item.LaunchType = "MANAGED_INSTANCES"
	}
	return item
}

func (c *Cloud) stopTask(in ecsInput) (any, error) {
	task, found := c.findTask(c.now, in.Cluster, in.arn("task", in.Task))
	switch {
	case !found:
		return nil, refuse("InvalidParameterException", "The referenced task was not found.")
	case task.wanted():
		c.tellToStop(task, stopCause{"UserInitiated", cmp.Or(in.Reason, "Task stopped by user")})
	default:
		c.note(Change{Task: &task})
	}
	after, _ := c.ecs.tasks.get(c.now, task.ARN)
	return struct {
		Task taskJSON `json:"task"`
	}{c.taskJSON(c.now, after)}, nil
}

func (c *Cloud) describeTasks(in ecsInput) (any, error) {
	at := c.readTime()
	done, failed, err := eachOf(in, "task", in.Tasks, ecsPage, func(arn string) (taskJSON, string) {
		task, found := c.findTask(at, in.Cluster, arn)
		if !found {
			return taskJSON{}, missing
		}
		return c.taskJSON(at, task), ""
	})
	return struct {
		Tasks    []taskJSON   `json:"tasks"`
		Failures []ecsFailure `json:"failures"`
	}{done, failed}, err
}

func (c *Cloud) getTaskProtection(in ecsInput) (any, error) {
	type protection struct {
		ARN     string `json:"taskArn"`
		Enabled bool   `json:"protectionEnabled"`
	}
	at := c.readTime()
	done, failed, err := eachOf(in, "task", in.Tasks, ecsBatch, func(arn string) (protection, string) {
		task, found := c.findTask(at, in.Cluster, arn)
		switch {
		case !found:
			return protection{}, missing
		case task.Service == "":
			return protection{}, "TASK_NOT_VALID"
		}
		return protection{task.ARN, task.Protected}, ""
	})
	return struct {
		Tasks    []protection `json:"protectedTasks"`
		Failures []ecsFailure `json:"failures"`
	}{done, failed}, err
}
