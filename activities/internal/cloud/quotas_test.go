package cloud

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestCallsThatShareAQuotaArePacedTogether(t *testing.T) {
	p, now := newPacer(0.5), time.Now()
	passing := func(service string, operations ...string) (passed int) {
		for range 1000 {
			for _, operation := range operations {
				if p.limiter(service, operation).AllowN(now, 1) {
					passed++
				}
			}
		}
		return passed
	}
	assert.Equal(t, 50, passing("ECS", "ListTasks", "DescribeTasks", "ListContainerInstances", "DescribeContainerInstances"))
	assert.Equal(t, 50, passing("ECS", "ListServices", "DescribeServices"))
	assert.Equal(t, 50, passing("ECS", "StopTask", "UpdateContainerInstancesState"), "reads hold up no cordon")
	assert.Equal(t, 100, passing("EC2", "DescribeInstances", "DescribeFleets"), "EC2 has a quota for each call")

	for operation, perSecond := range map[string]float64{"ListTasks": 10, "UpdateService": 2.5, "RegisterTaskDefinition": 0.5} {
		assert.InDelta(t, perSecond, float64(p.limiter("ECS", operation).Limit()), 0, operation)
	}
}
