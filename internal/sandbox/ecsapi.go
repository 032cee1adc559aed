package sandbox

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

// ECS takes so many items in a page or a description, and so many in its other batches.
const ecsPage, ecsBatch = 100, 10

// ecsInput has the parameters of every ECS call that the sandbox answers.
type ecsInput struct {
	Cluster, Filter, Status, ContainerInstance, DesiredStatus, ServiceName, NextToken string
	Service, Task, TaskDefinition, Reason, StartedBy, Family                          string
	ContainerInstances, Tasks, Services, Include                                      []string
	MaxResults                                                                        int
	DesiredCount                                                                      *int
	Force, ForceNewDeployment                                                         bool

	failInside bool
}

// inCluster makes a handler of one that takes a cluster that exists, by its short name.
func inCluster(handle func(*Cloud, ecsInput) (any, error)) handler {
	return decoded(func(c *Cloud, call request, in ecsInput) (any, error) {
		in.Cluster, in.failInside = path.Base(cmp.Or(in.Cluster, "default")), call.failInside
		switch {
		case !c.ecs.clusters[in.Cluster]:
			return nil, refuse("ClusterNotFoundException", "Cluster not found.")
		case in.MaxResults > ecsPage:
			return nil, refuse("InvalidParameterException", "maxResults cannot be greater than %d.", ecsPage)
		}
		return handle(c, in)
	})
}

func (in ecsInput) pageSize(byDefault int) int { return cmp.Or(in.MaxResults, byDefault) }

// epoch is a time as ECS gives it, or 0 for none.
func epoch(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMilli()) / 1000
}

// arn expands a name, which may be an ARN or only the id at its end.
func (in ecsInput) arn(kind, name string) string {
	if strings.HasPrefix(name, "arn:") {
		return name
	}
	return ecsARN(kind, in.Cluster, name)
}

// ecsFailure is one item's failure inside a 200.
type ecsFailure struct {
	ARN    string `json:"arn"`
	Reason string `json:"reason"`
}

const missing = "MISSING"

// eachOf answers a batch item by item. An item fails if answer gives a reason.
func eachOf[Wire any](in ecsInput, kind string, names []string, most int, answer func(arn string) (Wire, string)) ([]Wire, []ecsFailure, error) {
	if len(names) == 0 || len(names) > most {
		return nil, nil, refuse("InvalidParameterException", "The request must name at least one %s, and can have at most %d items.", kind, most)
	}
	done, failed := []Wire{}, []ecsFailure{}
	for _, name := range names {
		arn := in.arn(kind, name)
		if in.failInside {
			failed = append(failed, ecsFailure{arn, "INTERNAL_ERROR"})
		} else if item, reason := answer(arn); reason != "" {
			failed = append(failed, ecsFailure{arn, reason})
		} else {
			done = append(done, item)
		}
	}
	return done, failed, nil
}

func (c *Cloud) listClusters(_ request, in ecsInput) (any, error) {
	if in.MaxResults > ecsPage {
		return nil, refuse("InvalidParameterException", "maxResults cannot be greater than %d.", ecsPage)
	}
	arns, more := pageFrom(c, in.NextToken, in.pageSize(ecsPage), slices.Sorted(maps.Keys(c.ecs.clusters)), clusterARN)
	return struct {
		ARNs      []string `json:"clusterArns"`
		NextToken string   `json:"nextToken,omitempty"`
	}{append([]string{}, arns...), more.NextToken}, nil
}

func (c *Cloud) findHost(at time.Time, cluster, arn string) (Host, bool) {
	host, found := c.ecs.hosts.get(at, c.ecs.hostByARN[arn])
	return host, found && host.Cluster == cluster
}

// These filters are as much of the cluster query language as the sandbox reads.
var (
	hostFilter      = regexp.MustCompile(`^\s*ec2InstanceId(?:\s*==\s*([^\s,]+)|\s+in\s*\[([^\]]+)\])\s*$`)
	connectedFilter = regexp.MustCompile(`^\s*agentConnected\s*==\s*true\s*$`)
)

func (c *Cloud) listHosts(in ecsInput) (any, error) {
	at := c.readTime()
	listed := func(h Host) bool {
		return h.Cluster == in.Cluster && (h.Status == in.Status || in.Status == "" && h.Status != hostInactive)
	}
	var hosts []Host
	switch match := hostFilter.FindStringSubmatch(in.Filter); {
	case in.Filter == "":
		hosts = c.ecs.hosts.among(at, c.ecs.hostsByCluster[in.Cluster], listed)
	case connectedFilter.MatchString(in.Filter):
		hosts = c.ecs.hosts.among(at, c.ecs.hostsByCluster[in.Cluster], func(h Host) bool { return listed(h) && c.connected(at, h) })
	case match == nil:
		return nil, refuse("InvalidParameterException", "The sandbox cannot read the filter %q.", in.Filter)
	default:
		hosts = c.ecs.hosts.named(at, strings.FieldsFunc(match[1]+match[2], func(r rune) bool { return strings.ContainsRune(`, '"`, r) }), listed)
	}
	arns, more := pageFrom(c, in.NextToken, in.pageSize(ecsPage), hosts, func(h Host) string { return h.ARN })
	return struct {
		ARNs      []string `json:"containerInstanceArns"`
		NextToken string   `json:"nextToken,omitempty"`
	}{append([]string{}, arns...), more.NextToken}, nil
}

type hostJSON struct {
	ARN        string         `json:"containerInstanceArn"`
	InstanceID string         `json:"ec2InstanceId"`
	Status     string         `json:"status"`
	Connected  bool           `json:"agentConnected"`
	Running    int            `json:"runningTasksCount"`
	Pending    int            `json:"pendingTasksCount"`
	Registered []resourceJSON `json:"registeredResources"`
	Remaining  []resourceJSON `json:"remainingResources"`
}

type resourceJSON struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Value int    `json:"integerValue"`
}

func resourcesJSON(cpu, memory int) []resourceJSON {
	return []resourceJSON{{"CPU", "INTEGER", cpu}, {"MEMORY", "INTEGER", memory}}
}

type hostsReply struct {
	Hosts    []hostJSON   `json:"containerInstances"`
	Failures []ecsFailure `json:"failures"`
}

func (c *Cloud) hostJSON(at time.Time, host Host) hostJSON {
	left := c.vacancyOf(at, host)
	item := hostJSON{
		ARN: host.ARN, InstanceID: host.InstanceID, Status: host.Status, Connected: c.connected(at, host),
		Registered: resourcesJSON(host.CPU, host.Memory), Remaining: resourcesJSON(left.cpu, left.memory),
	}
	// Neither count has the tasks that were told to stop, though they may still run.
	for _, task := range c.tasksOf(at, host.InstanceID, Task.wanted) {
		if task.Last == taskRunning {
			item.Running++
		} else {
			item.Pending++
		}
	}
	return item
}

func (c *Cloud) describeHosts(in ecsInput) (any, error) {
	at := c.readTime()
	done, failed, err := eachOf(in, "container-instance", in.ContainerInstances, ecsPage, func(arn string) (hostJSON, string) {
		host, found := c.findHost(at, in.Cluster, arn)
		if !found {
			return hostJSON{}, missing
		}
		return c.hostJSON(at, host), ""
	})
	return hostsReply{done, failed}, err
}

func (c *Cloud) updateHosts(in ecsInput) (any, error) {
	if in.Status != hostActive && in.Status != hostDraining {
		return nil, refuse("InvalidParameterException", "Container instance status should be one of [ACTIVE,DRAINING]")
	}
	done, failed, err := eachOf(in, "container-instance", in.ContainerInstances, ecsBatch, func(arn string) (hostJSON, string) {
		host, found := c.findHost(c.now, in.Cluster, arn)
		switch {
		case !found:
			return hostJSON{}, missing
		case host.Status == hostInactive:
			return hostJSON{}, hostInactive
		}
		c.setHostStatus(host, in.Status)
		host.Status = in.Status
		return c.hostJSON(c.now, host), ""
	})
	return hostsReply{done, failed}, err
}

func (c *Cloud) deregisterHost(in ecsInput) (any, error) {
	host, found := c.findHost(c.now, in.Cluster, in.arn("container-instance", in.ContainerInstance))
	switch {
	case !found || host.Status == hostInactive:
		return nil, refuse("InvalidParameterException", "The referenced container instance is not registered.")
	case !in.Force && len(c.tasksOf(c.now, host.InstanceID, Task.alive)) > 0:
		return nil, refuse("InvalidParameterException", "Found running tasks on the instance.")
	}
	host.Status = hostInactive
	c.putHost(host)
	c.endTasks(host, every, stopCause{reason: "Container instance deregistration forced by user"})
	return struct {
		Host hostJSON `json:"containerInstance"`
	}{c.hostJSON(c.now, host)}, nil
}
