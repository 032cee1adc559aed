package sandbox

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

type runTaskInput struct {
	Cluster, TaskDefinition, ClientToken, StartedBy, LaunchType string
	Count                                                       int
	Overrides                                                   json.RawMessage
	placementJSON
}

type overridesJSON struct {
	ContainerOverrides []struct {
		Name        string
		Command     []string
		Environment []struct{ Name, Value string }
	}
}

// runRecord is a request, and its task or else the reason why it has none.
type runRecord struct {
	request, arn, failure string
	// used is when the request last came.
	used time.Time
}

type runTaskReply struct {
	Tasks    []taskJSON   `json:"tasks"`
	Failures []ecsFailure `json:"failures"`
}

var (
	clientTokenPattern = regexp.MustCompile(`^[!-~]{0,64}$`)
	startedByPattern   = regexp.MustCompile(`^[\w/-]{0,128}$`)
)

func (c *Cloud) runTask(call request, in runTaskInput) (any, error) {
	in.Cluster = path.Base(cmp.Or(in.Cluster, "default"))
	token := in.Cluster + "/" + cmp.Or(in.ClientToken, c.uuid())
	record, repeated := c.runs.replies[token]
	if repeated && record.request != string(call.json) {
		return nil, refuse("ConflictException", "The RunTask request could not be processed due to conflicts.")
	}
	if !repeated {
		task, err := c.requestedTask(in)
		if err != nil {
			return nil, err
		}
		record = c.placeRun(task, call)
	}
	if c.runs.replies == nil {
		c.runs.replies = map[string]runRecord{}
	}
	record.used = c.now
	c.runs.replies[token] = record
	if record.failure != "" {
		return runTaskReply{[]taskJSON{}, []ecsFailure{{Reason: record.failure}}}, nil
	}
	task, _ := c.ecs.tasks.get(c.now, record.arn)
	return runTaskReply{[]taskJSON{c.taskJSON(c.now, task)}, []ecsFailure{}}, nil
}

func (c *Cloud) placeRun(task Task, call request) runRecord {
	record := runRecord{request: string(call.json)}
	instanceID, fits := c.vacanciesIn(task.Cluster).claim(task)
	switch {
	case call.failInside:
		record.failure = "Capacity is unavailable at this time. Please try again later or in a different availability zone"
	case !fits:
		record.failure = "RESOURCE:MEMORY"
	default:
		task.InstanceID, record.arn = instanceID, task.ARN
		c.putTask(task)
		c.runs.all, c.runs.alive = append(c.runs.all, task.ARN), append(c.runs.alive, task.ARN)
	}
	return record
}

// requestedTask returns the task that a valid request asks for, with no host yet.
func (c *Cloud) requestedTask(in runTaskInput) (Task, error) {
	d, found := c.findDefinition(c.now, in.TaskDefinition)
	switch {
	case !c.ecs.clusters[in.Cluster]:
		return Task{}, refuse("ClusterNotFoundException", "Cluster not found.")
	case !found:
		return Task{}, refuse("ClientException", "TaskDefinition not found.")
	}
	placement := in.placement(in.LaunchType)
	if fault := in.fault(d, placement); fault != "" {
		return Task{}, refuse("InvalidParameterException", "%s", fault)
	}
	run, err := in.runOf(d)
	if err != nil {
		return Task{}, err
	}
	run.Placement = placement
	return Task{
		ARN: ecsARN("task", in.Cluster, c.longID()), Cluster: in.Cluster, Desired: taskRunning, Last: taskPending, Run: &run,
		TaskDefinition: d.ARN, StopTimeout: d.StopTimeout, cpu: d.CPU, memory: d.Memory, fargate: placement.onFargate(), created: c.now,
	}, nil
}

func (in runTaskInput) fault(d definition, placement Placement) string {
	mode := d.text("networkMode")
	switch awsvpc := len(placement.Subnets) > 0; {
	case d.text("status") == "INACTIVE":
		return "TaskDefinition is inactive"
	case in.Count > 1:
		return "The sandbox starts one task at a time."
	case !clientTokenPattern.MatchString(in.ClientToken), !startedByPattern.MatchString(in.StartedBy):
		return "The clientToken or startedBy is not valid."
	case len(in.Overrides) > 8192:
		return "Container Overrides length must be at most 8192"
	case in.LaunchType != "" && len(in.Providers) > 0:
		return "Specifying both a launch type and capacity provider strategy is not supported."
	case !awsvpc && (mode == "awsvpc" || placement.onFargate()):
		return "Network Configuration must be provided when networkMode 'awsvpc' is specified."
	case awsvpc && mode != "" && mode != "awsvpc":
		return "Network Configuration is not valid for the given networkMode of this task definition."
	case in.PlatformVersion != "" && !placement.onFargate():
		return "The platform version must be null when specifying an EC2 launch type."
	}
	return ""
}

func (in runTaskInput) runOf(d definition) (TaskRun, error) {
	containers := d.containers()
	run := TaskRun{StartedBy: in.StartedBy, Container: containers[0].Name, Environment: map[string]string{}}
	var overrides overridesJSON
	_ = json.Unmarshal(in.Overrides, &overrides) // There may be none.
	if len(overrides.ContainerOverrides) > 0 {
		override := overrides.ContainerOverrides[0]
		run.Container, run.Command = override.Name, override.Command
		for _, variable := range override.Environment {
			run.Environment[variable.Name] = variable.Value
		}
	}
	i := slices.IndexFunc(containers, func(c runContainer) bool { return c.Name == run.Container })
	if i < 0 {
		return run, refuse("InvalidParameterException", "Override for container named %s is not a container in the TaskDefinition.", run.Container)
	}
	run.Image = containers[i].Image
	run.essentialSidecar = slices.ContainsFunc(containers, func(c runContainer) bool {
		return c.Name != run.Container && (c.Essential == nil || *c.Essential)
	})
	return run, nil
}

// runContainer is as much of a container's definition as a run reads.
type runContainer struct {
	Name, Image      string
	Essential        *bool
	LogConfiguration struct {
		LogDriver string
		Options   map[string]string
	}
}

func (d definition) containers() (containers []runContainer) {
	_ = json.Unmarshal(d.fields["containerDefinitions"], &containers) // They were read when it was registered.
	return containers
}

func (d definition) text(field string) (text string) {
	_ = json.Unmarshal(d.fields[field], &text) // One that is missing reads as empty.
	return text
}

// passedByRun is what a request to run a task does with the roles of its definition.
func (c *Cloud) passedByRun(call request) []access {
	var in runTaskInput
	_ = json.Unmarshal(call.json, &in) // The handler refuses what cannot be read.
	d, _ := c.findDefinition(c.now, in.TaskDefinition)
	return passedToTasks(d.text("taskRoleArn"), d.text("executionRoleArn"))
}

// runJSON completes the description of a task from RunTask. Its other containers are signalled when it ends.
func (c *Cloud) runJSON(item taskJSON, task Task) taskJSON {
	d, _ := c.ecs.definitions.get(c.now, task.TaskDefinition)
	item.Group, item.Containers = "family:"+d.Family, nil
	for _, defined := range d.containers() {
		container := taskContainerJSON{Name: defined.Name}
		if task.Run.Began {
			container.RuntimeID = runtimeID(task, defined.Name)
		}
		if container.ExitCode = task.Run.ExitCode; container.ExitCode != nil && defined.Name != task.Run.Container {
			container.ExitCode = new(signalledExit)
		}
		item.Containers = append(item.Containers, container)
	}
	item.scheduledJSON = &scheduledJSON{
		TaskDefinition: d.ARN, StartedBy: task.Run.StartedBy, LaunchType: launchType(task.fargate),
		Health: healthUnknown, Created: epoch(task.created),
	}
	return item
}

func runtimeID(task Task, container string) string { return path.Base(task.ARN) + "-" + container }

// matches applies the filters startedBy and family.
func (in ecsInput) matches(task Task) bool {
	startedBy := task.Deployment
	if task.Run != nil {
		startedBy = task.Run.StartedBy
	}
	family, _, _ := strings.Cut(path.Base(task.TaskDefinition), ":")
	return (in.StartedBy == "" || in.StartedBy == startedBy) && (in.Family == "" || in.Family == family)
}
