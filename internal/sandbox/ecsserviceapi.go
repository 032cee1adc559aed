package sandbox

import (
	"slices"
	"time"
)

type serviceJSON struct {
	ARN            string `json:"serviceArn"`
	Name           string `json:"serviceName"`
	Cluster        string `json:"clusterArn"`
	Status         string `json:"status"`
	Strategy       string `json:"schedulingStrategy"`
	LaunchType     string `json:"launchType,omitempty"`
	TaskDefinition string `json:"taskDefinition"`
	placementJSON
	countsJSON
	Created       float64            `json:"createdAt"`
	Configuration configurationJSON  `json:"deploymentConfiguration"`
	Controller    controllerJSON     `json:"deploymentController"`
	Deployments   []deploymentJSON   `json:"deployments"`
	Balancers     []balancerJSON     `json:"loadBalancers"`
	Events        []serviceEventJSON `json:"events"`
	Tags          []ecsTag           `json:"tags,omitempty"`
}

type countsJSON struct {
	Desired int `json:"desiredCount"`
	Running int `json:"runningCount"`
	Pending int `json:"pendingCount"`
}

func (n *countsJSON) add(task Task) {
	if task.Last == taskRunning {
		n.Running++
	} else {
		n.Pending++
	}
}

type configurationJSON struct {
	MinPercent int         `json:"minimumHealthyPercent"`
	MaxPercent int         `json:"maximumPercent"`
	Breaker    breakerJSON `json:"deploymentCircuitBreaker"`
	Strategy   string      `json:"strategy"`
	Bake       int         `json:"bakeTimeInMinutes"`
	Linear     *linearJSON `json:"linearConfiguration,omitempty"`
	Canary     *canaryJSON `json:"canaryConfiguration,omitempty"`
}

type breakerJSON struct {
	Enable   bool `json:"enable"`
	Rollback bool `json:"rollback"`
}

type controllerJSON struct {
	Type string `json:"type"`
}

type deploymentJSON struct {
	ID             string `json:"id"`
	Status         string `json:"status"`
	TaskDefinition string `json:"taskDefinition"`
	countsJSON
	Failed  int     `json:"failedTasks"`
	Created float64 `json:"createdAt"`
	Updated float64 `json:"updatedAt"`
	State   string  `json:"rolloutState,omitempty"`
	Reason  string  `json:"rolloutStateReason,omitempty"`
}

type balancerJSON struct {
	TargetGroup string       `json:"targetGroupArn,omitempty"`
	Classic     string       `json:"loadBalancerName,omitempty"`
	Container   string       `json:"containerName"`
	Port        int          `json:"containerPort"`
	Advanced    advancedJSON `json:"advancedConfiguration,omitzero"`
}

type advancedJSON struct {
	Alternate string `json:"alternateTargetGroupArn"`
}

func (c *Cloud) balancersJSON(s ecsService) []balancerJSON {
	group, found := c.elb.groups.get(c.now, s.TargetGroup)
	switch {
	case !found:
		return []balancerJSON{}
	case group.kind == classic:
		return []balancerJSON{{Classic: group.name, Container: containerName, Port: groupPort}}
	}
	return []balancerJSON{{TargetGroup: group.arn, Container: containerName, Port: groupPort, Advanced: advancedJSON{s.Strategy.AlternateGroup}}}
}

type serviceEventJSON struct {
	ID      string  `json:"id"`
	Created float64 `json:"createdAt"`
	Message string  `json:"message"`
}

func (c *Cloud) serviceJSON(at time.Time, s ecsService) serviceJSON {
	item := serviceJSON{
		ARN: s.arn(), Name: s.Name, Cluster: clusterARN(s.Cluster), Status: "ACTIVE", Strategy: "REPLICA", LaunchType: launchType(s.Fargate),
		TaskDefinition: s.TaskDefinition, countsJSON: countsJSON{Desired: s.Desired}, Created: epoch(s.created),
		Configuration: s.configurationJSON(), Controller: controllerJSON{s.Controller},
		Deployments: s.deploymentsJSON(), Balancers: c.balancersJSON(s), Events: c.eventsJSON(at, s),
	}
	if item.placementJSON = s.placementJSON(); len(s.Placement.CapacityProviders) > 0 {
		item.LaunchType = ""
	}
	// No count has the tasks that were told to stop, though they may still run.
	for _, task := range c.ecs.tasks.among(at, c.ecs.tasksByService[s.arn()], func(t Task) bool { return t.scheduled() && t.wanted() }) {
		item.add(task)
		if i := slices.IndexFunc(s.Deployments, func(d Deployment) bool { return d.ID == task.Deployment }); i >= 0 {
			item.Deployments[i].add(task)
		}
	}
	for i := range item.Deployments {
		d := &item.Deployments[i]
		d.Desired = d.Running + d.Pending
	}
	item.Deployments[0].Desired = s.Desired
	return item
}

func (s ecsService) deploymentsJSON() (items []deploymentJSON) {
	for i, r := range s.rollouts {
		item := deploymentJSON{
			ID: r.id, Status: s.Deployments[i].Status, TaskDefinition: r.definition, Failed: r.failedTasks, Created: epoch(r.created), Updated: epoch(r.updated),
		}
		if s.Controller == ecsController {
			item.State, item.Reason = r.state, r.reason
		}
		items = append(items, item)
	}
	return items
}

func (c *Cloud) eventsJSON(at time.Time, s ecsService) []serviceEventJSON {
	const most = 100
	items := []serviceEventJSON{}
	for _, event := range slices.Backward(c.ecs.events[s.arn()]) {
		if len(items) == most {
			break
		}
		if !event.at.After(at) {
			items = append(items, serviceEventJSON{event.id, epoch(event.at), event.message})
		}
	}
	return items
}

func (c *Cloud) describeServices(in ecsInput) (any, error) {
	at := c.readTime()
	done, failed, err := eachOf(in, "service", in.Services, ecsBatch, func(arn string) (serviceJSON, string) {
		s, found := c.ecs.services.get(at, arn)
		if !found || s.Cluster != in.Cluster {
			return serviceJSON{}, missing
		}
		item := c.serviceJSON(at, s)
		if slices.Contains(in.Include, "TAGS") {
			item.Tags = s.Tags.ecs()
		}
		return item, ""
	})
	return struct {
		Services []serviceJSON `json:"services"`
		Failures []ecsFailure  `json:"failures"`
	}{done, failed}, err
}

func (c *Cloud) listServices(in ecsInput) (any, error) {
	services := c.ecs.services.among(c.readTime(), c.ecs.servicesByCluster[in.Cluster], every)
	arns, more := pageFrom(c, in.NextToken, in.pageSize(ecsBatch), services, ecsService.arn)
	return struct {
		ARNs      []string `json:"serviceArns"`
		NextToken string   `json:"nextToken,omitempty"`
	}{append([]string{}, arns...), more.NextToken}, nil
}

func (c *Cloud) updateService(in ecsInput) (any, error) {
	s, found := c.ecs.services.get(c.now, in.arn("service", in.Service))
	switch {
	case !found || s.Cluster != in.Cluster:
		return nil, refuse("ServiceNotFoundException", "Service not found.")
	case s.Controller != ecsController && (in.TaskDefinition != "" || in.ForceNewDeployment):
		return nil, refuse("InvalidParameterException", "Unable to update task definition on services with a %s deployment controller.", s.Controller)
	case in.DesiredCount != nil && *in.DesiredCount < 0:
		return nil, refuse("InvalidParameterException", "The desired count cannot be negative.")
	}
	if in.TaskDefinition != "" {
		d, found := c.findDefinition(c.now, in.TaskDefinition)
		if !found {
			return nil, refuse("ClientException", "TaskDefinition not found.")
		}
		s.TaskDefinition = d.ARN
	}
	if in.DesiredCount != nil {
		s.Desired = *in.DesiredCount
	}
	c.changeService(s, in.ForceNewDeployment)
	s, _ = c.ecs.services.get(c.now, s.arn())
	return struct {
		Service serviceJSON `json:"service"`
	}{c.serviceJSON(c.now, s)}, nil
}
