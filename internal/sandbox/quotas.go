package sandbox

import (
	"strings"

	"golang.org/x/time/rate"
)

// quota is one token bucket, which all of its actions draw on.
type quota struct {
	actions   string
	perSecond rate.Limit
	burst     int
}

// quotas has EC2's exceptions to its defaults, and ECS's categories.
var quotas = []quota{
	{"DescribeSpotFleetRequests", 3, 50},
	{"DescribeSpotFleetInstances", 5, 100},
	{"DescribeSpotFleetRequestHistory", 5, 100},
	{"ListTasks DescribeTasks ListContainerInstances DescribeContainerInstances", 20, 100},
	{"RunTask StopTask UpdateContainerInstancesState DeregisterContainerInstance", 40, 100},
	{"ListClusters DescribeClusters", 20, 50},
	{"ListServices DescribeServices", 20, 100},
	{"ListServiceDeployments DescribeServiceDeployments", 20, 50},
	{"DescribeServiceRevisions", 20, 50},
	{"DescribeTaskDefinition ListTaskDefinitions", 20, 50},
	{"RegisterTaskDefinition DeregisterTaskDefinition", 1, 20},
	{"GetTaskProtection UpdateTaskProtection", 80, 200},
}

func quotaOf(action string) quota {
	for _, q := range quotas {
		for member := range strings.FieldsSeq(q.actions) {
			if member == action {
				return q
			}
		}
	}
	if IsRead(action) {
		return quota{action, 20, 100}
	}
	return quota{action, 5, 50}
}

func (c *Cloud) bucket(action string) *rate.Limiter {
	q := quotaOf(action)
	if c.buckets[q.actions] == nil {
		c.buckets[q.actions] = rate.NewLimiter(q.perSecond, q.burst)
	}
	return c.buckets[q.actions]
}
