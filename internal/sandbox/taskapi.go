package sandbox

import (
	"cmp"
	"time"
)

func (c *Cloud) listTasks(in ecsInput) (any, error) {
	at, instanceIDs := c.readTime(), c.ecs.hostsByCluster[in.Cluster]
	if in.ContainerInstance != "" {
		host, found := c.findHost(at, in.Cluster, in.arn("container-instance", in.ContainerInstance))
		if !found {
			return nil, refuse("InvalidParameterException", "The referenced container instance was not found.")
		}
		instanceIDs = []string{host.InstanceID}
	}
	var tasks []Task
	for _, id := range instanceIDs {
		tasks = append(tasks, c.tasksOf(at, id, func(t Task) bool {
			return t.Desired == cmp.Or(in.DesiredStatus, taskRunning) && (in.ServiceName == "" || t.Service == in.ServiceName)
		})...)
	}
	arns, more := pageFrom(c, in.NextToken, in.MaxResults, tasks, func(t Task) string { return t.ARN })
	return struct {
		ARNs      []string `json:"taskArns"`
		NextToken string   `json:"nextToken,omitempty"`
	}{append([]string{}, arns...), more.NextToken}, nil
}

func (c *Cloud) findTask(at time.Time, cluster, arn string) (Task, Host, bool) {
	task, found := c.ecs.tasks.get(at, arn)
	host, _ := c.ecs.hosts.get(at, task.InstanceID)
	return task, host, found && host.Cluster == cluster
}

type taskJSON struct {
	ARN     string `json:"taskArn"`
	Cluster string `json:"clusterArn"`
	Host    string `json:"containerInstanceArn"`
	Group   string `json:"group"`
	Desired string `json:"desiredStatus"`
	Last    string `json:"lastStatus"`
}

func (c *Cloud) describeTasks(in ecsInput) (any, error) {
	at := c.readTime()
	done, failed, err := eachOf(in, "task", in.Tasks, ecsPage, func(arn string) (taskJSON, string) {
		task, host, found := c.findTask(at, in.Cluster, arn)
		if !found {
			return taskJSON{}, missing
		}
		group := "family:standalone"
		if task.Service != "" {
			group = "service:" + task.Service
		}
		return taskJSON{task.ARN, arnOf("ecs", Region, "cluster/"+host.Cluster), host.ARN, group, task.Desired, task.Last}, ""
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
		task, _, found := c.findTask(at, in.Cluster, arn)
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
