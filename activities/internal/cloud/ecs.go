package cloud

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

const (
	ecsLargeBatch = 100
	ecsSmallBatch = 10
	// idsPerFilter keeps a query under its 2,000 characters.
	idsPerFilter = 80
	// fewHosts is how many hosts are cheaper to ask about one by one than their whole cluster is.
	fewHosts = 10
)

// Cluster is one ECS cluster, with its shared reads.
type Cluster struct {
	ecs  *ecs.Client
	name string

	byInstance, byARN poll.Batched[observed.ContainerHost]
	allHosts          poll.Shared[map[string]observed.ContainerHost]
	// lastSeenHosts belongs to allHosts.
	lastSeenHosts map[string]observed.ContainerHost

	tasks    poll.Batched[[]observed.Task]
	allTasks poll.Shared[map[string][]observed.Task]
	// stopped holds the listed tasks that are known to be STOPPED, which is for good. It belongs to allTasks.
	stopped map[string]bool
	// lastSeenTasks holds a lastSeen for each service that is watched.
	lastSeenTasks sync.Map
}

// Cluster returns the same value each time for one name.
func (r *Region) Cluster(name string) *Cluster {
	if known, found := r.clusters.Load(name); found {
		return known.(*Cluster)
	}
	c := &Cluster{ecs: r.ecs, name: name}
	if objection := r.limits.Cluster(name); objection != nil {
		c.ecs = ecs.New(r.ecs.Options(), ecs.WithAPIOptions(refuse(objection)))
	}
	c.byInstance.Read, c.byARN.Read, c.allHosts.Read = c.findHosts, c.readHosts, c.readAllHosts
	c.tasks.Read, c.allTasks.Read = c.readHostsTasks, c.readAllTasks
	known, _ := r.clusters.LoadOrStore(name, c)
	return known.(*Cluster)
}

// ClusterNames lists the region's ECS clusters.
func (r *Region) ClusterNames(ctx context.Context, since time.Time) ([]string, error) {
	names, _, err := r.clusterNames.Since(ctx, since)
	return names, err
}

func (r *Region) listClusters(ctx context.Context) (names []string, err error) {
	err = follow(func(token *string) (*string, error) {
		page, err := r.ecs.ListClusters(ctx, &ecs.ListClustersInput{NextToken: token})
		if err != nil {
			return nil, err
		}
		if page.ClusterArns == nil {
			return nil, unanswered("ECS ListClusters")
		}
		names = append(names, convert(page.ClusterArns, path.Base)...)
		return page.NextToken, nil
	})
	return names, err
}

// IsClusterMissing reports whether ECS refused a call because it has no such cluster.
func IsClusterMissing(err error) bool { return HasCode(err, "ClusterNotFoundException") }

// HostsOf returns the container instances of EC2 instances, by instance id.
func (c *Cluster) HostsOf(ctx context.Context, instanceIDs []string, since time.Time) (map[string]observed.ContainerHost, error) {
	return c.byInstance.Since(ctx, instanceIDs, since)
}

// Hosts returns container instances by ARN, less those that ECS says are not registered.
func (c *Cluster) Hosts(ctx context.Context, arns []string, since time.Time) (map[string]observed.ContainerHost, error) {
	return c.byARN.Since(ctx, arns, since)
}

// Tasks returns the tasks that have not stopped, and those that died with their host, by their host's ARN.
func (c *Cluster) Tasks(ctx context.Context, hostARNs []string, since time.Time) (map[string][]observed.Task, error) {
	if len(hostARNs) == 0 || c.byARN.Len() <= fewHosts {
		return c.tasks.Since(ctx, hostARNs, since)
	}
	tasks, _, err := c.allTasks.Since(ctx, since)
	return tasks, err
}

// Size counts the container instances.
func (c *Cluster) Size(ctx context.Context) (int, error) {
	arns, err := c.listHosts(ctx, nil)
	return len(arns), err
}

// AllHosts returns every container instance, by instance id.
func (c *Cluster) AllHosts(ctx context.Context, since time.Time) (map[string]observed.ContainerHost, error) {
	hosts, _, err := c.allHosts.Since(ctx, since)
	return hosts, err
}

// readAllHosts also describes those that it found last time, since a host that leaves between two pages of a list may hide another.
func (c *Cluster) readAllHosts(ctx context.Context) (map[string]observed.ContainerHost, error) {
	arns, err := c.listHosts(ctx, nil)
	if err != nil {
		return nil, err
	}
	for _, host := range c.lastSeenHosts {
		arns = append(arns, host.ARN)
	}
	slices.Sort(arns)
	hosts, err := c.describeHosts(ctx, slices.Compact(arns), func(host types.ContainerInstance) *string { return host.Ec2InstanceId })
	if err != nil {
		return nil, err
	}
	c.lastSeenHosts = hosts
	return hosts, nil
}

func (c *Cluster) listHosts(ctx context.Context, query *string) (arns []string, err error) {
	err = follow(func(token *string) (*string, error) {
		page, err := c.ecs.ListContainerInstances(ctx, &ecs.ListContainerInstancesInput{Cluster: &c.name, Filter: query, NextToken: token})
		if err != nil {
			return nil, err
		}
		if page.ContainerInstanceArns == nil {
			return nil, unanswered("ECS ListContainerInstances")
		}
		arns = append(arns, page.ContainerInstanceArns...)
		return page.NextToken, nil
	})
	return arns, err
}

func (c *Cluster) findHosts(ctx context.Context, instanceIDs []string) (map[string]observed.ContainerHost, error) {
	var arns []string
	// Instance ids are checked where they enter, so they need no escaping.
	for chunk := range slices.Chunk(instanceIDs, idsPerFilter) {
		some, err := c.listHosts(ctx, aws.String("ec2InstanceId in ['"+strings.Join(chunk, "', '")+"']"))
		if err != nil {
			return nil, err
		}
		arns = append(arns, some...)
	}
	return c.describeHosts(ctx, arns, func(host types.ContainerInstance) *string { return host.Ec2InstanceId })
}

func (c *Cluster) readHosts(ctx context.Context, arns []string) (map[string]observed.ContainerHost, error) {
	return c.describeHosts(ctx, arns, func(host types.ContainerInstance) *string { return host.ContainerInstanceArn })
}

func (c *Cluster) describeHosts(ctx context.Context, arns []string, key func(types.ContainerInstance) *string) (map[string]observed.ContainerHost, error) {
	hosts := map[string]observed.ContainerHost{}
	for chunk := range slices.Chunk(arns, ecsLargeBatch) {
		reply, err := c.ecs.DescribeContainerInstances(ctx, &ecs.DescribeContainerInstancesInput{Cluster: &c.name, ContainerInstances: chunk})
		if err != nil {
			return nil, err
		}
		if len(reply.ContainerInstances)+missing(reply.Failures) < len(chunk) {
			return nil, unanswered("ECS DescribeContainerInstances")
		}
		for _, host := range reply.ContainerInstances {
			if status := aws.ToString(host.Status); status != "INACTIVE" {
				hosts[aws.ToString(key(host))] = observed.ContainerHost{
					Cluster: c.name, ARN: aws.ToString(host.ContainerInstanceArn), Status: status, Running: int(host.RunningTasksCount + host.PendingTasksCount),
					InstanceID: aws.ToString(host.Ec2InstanceId), Connected: host.AgentConnected,
				}
			}
		}
	}
	return hosts, nil
}

func missing(failures []types.Failure) (n int) {
	for _, failure := range failures {
		if aws.ToString(failure.Reason) == "MISSING" {
			n++
		}
	}
	return n
}

// SetStatus makes container instances ACTIVE or DRAINING, and returns each one's error. One that has gone has none.
func (c *Cluster) SetStatus(ctx context.Context, arns []string, status string) map[string]error {
	const operation = "UpdateContainerInstancesState"
	failed := map[string]string{}
	errs := inGroups(arns, ecsSmallBatch, func(arns []string) error {
		reply, err := c.ecs.UpdateContainerInstancesState(ctx, &ecs.UpdateContainerInstancesStateInput{
			Cluster: &c.name, ContainerInstances: arns, Status: types.ContainerInstanceStatus(status),
		})
		if err != nil {
			return err
		}
		named := len(reply.ContainerInstances)
		for _, failure := range reply.Failures {
			if arn := aws.ToString(failure.Arn); slices.Contains(arns, arn) {
				failed[arn], named = aws.ToString(failure.Reason), named+1
			}
		}
		if named < len(arns) {
			return unanswered("ECS " + operation)
		}
		return nil
	})
	// A failure inside a 200 is that host's alone, and ECS does not say which kinds will last.
	for arn, reason := range failed {
		if reason != "MISSING" && reason != "INACTIVE" {
			errs[arn] = core.Pendingf(core.AWSUnavailable, "ECS %s failed for %s: %s", operation, arn, core.OneLine(reason)).Err()
		}
	}
	return errs
}
