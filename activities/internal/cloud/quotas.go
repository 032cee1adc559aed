package cloud

import (
	"context"
	"strings"
	"sync"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"
)

// callTimeout bounds one call, since the SDK would wait for ever on a silent connection.
const callTimeout = 30 * time.Second

// quota is a token bucket, as AWS publishes it for each account, region and call.
type quota struct{ burst, perSecond float64 }

func quotaOf(service, operation string) quota {
	switch {
	case service == "SQS":
		return quota{20_000, 20_000} // It has no quota that a worker could reach.
	case service == "ECS":
		return quota{100, 20}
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
	key := service + "." + operation
	if p.limiters[key] == nil {
		q := quotaOf(service, operation)
		p.limiters[key] = rate.NewLimiter(rate.Limit(q.perSecond*p.share), max(int(q.burst*p.share), 1))
	}
	return p.limiters[key]
}
