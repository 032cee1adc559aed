package cloud

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"
)

// callTimeout bounds one call, since the SDK would wait for ever on a silent connection.
const callTimeout = 30 * time.Second

// quota is a token bucket, as AWS publishes it for each account and region.
type quota struct{ burst, perSecond float64 }

// ecsCategories are ECS's buckets. All the calls of a category draw on one.
var ecsCategories = []struct {
	quota
	operations []string
}{
	{quota{100, 20}, []string{"ListTasks", "DescribeTasks", "ListContainerInstances", "DescribeContainerInstances"}},
	{quota{100, 40}, []string{"RunTask", "StopTask", "UpdateContainerInstancesState", "DeregisterContainerInstance"}},
	{quota{50, 20}, []string{"ListClusters", "DescribeClusters"}},
	{quota{100, 20}, []string{"ListServices", "DescribeServices"}},
	{quota{50, 5}, []string{"UpdateService"}},
	{quota{50, 20}, []string{"ListServiceDeployments", "DescribeServiceDeployments"}},
	{quota{50, 20}, []string{"DescribeServiceRevisions"}},
	{quota{50, 20}, []string{"DescribeTaskDefinition", "ListTaskDefinitions"}},
	{quota{20, 1}, []string{"RegisterTaskDefinition", "DeregisterTaskDefinition"}},
	{quota{200, 80}, []string{"GetTaskProtection", "UpdateTaskProtection"}},
}

// bucketOf names the bucket that a call draws on, and gives its size.
func bucketOf(service, operation string) (string, quota) {
	for _, category := range ecsCategories {
		if service == "ECS" && slices.Contains(category.operations, operation) {
			return service + "." + category.operations[0], category.quota
		}
	}
	return service + "." + operation, quotaOf(service, operation)
}

// quotaOf is for a call that has a bucket to itself.
func quotaOf(service, operation string) quota {
	switch {
	case service == "SQS":
		return quota{20_000, 20_000} // It has no quota that a worker could reach.
	case service != "EC2":
		return quota{20, 10} // The others publish none for most calls, or more than this.
	case operation == "DescribeSpotFleetRequests":
		return quota{50, 3}
	case strings.HasPrefix(operation, "DescribeSpotFleet"):
		return quota{100, 5}
	case strings.HasPrefix(operation, "Describe"):
		return quota{100, 20}
	default:
		return quota{50, 5}
	}
}

// pacer keeps one region's calls inside a share of the quotas.
type pacer struct {
	share    float64
	mu       sync.Mutex
	limiters map[string]*rate.Limiter
}

func newPacer(share float64) *pacer {
	return &pacer{share: share, limiters: map[string]*rate.Limiter{}}
}

func (p *pacer) install(stack *middleware.Stack) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("InterlockPacer", p.handle), middleware.After)
}

func (p *pacer) handle(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
	if err := p.limiter(awsmiddleware.GetServiceID(ctx), awsmiddleware.GetOperationName(ctx)).Wait(ctx); err != nil {
		return middleware.InitializeOutput{}, middleware.Metadata{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return next.HandleInitialize(ctx, in)
}

func (p *pacer) limiter(service, operation string) *rate.Limiter {
	p.mu.Lock()
	defer p.mu.Unlock()
	key, q := bucketOf(service, operation)
	if p.limiters[key] == nil {
		p.limiters[key] = rate.NewLimiter(rate.Limit(q.perSecond*p.share), max(int(q.burst*p.share), 1))
	}
	return p.limiters[key]
}
