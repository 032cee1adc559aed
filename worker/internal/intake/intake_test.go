package intake

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/metrics"
	"github.com/interlock-ops/interlock/internal/remote"
)

// queue hands out each of its messages once, and counts those that are deleted.
type queue struct {
	AWS
	waiting chan core.Message
	deleted atomic.Int64
}

func (*queue) Home() string { return "us-east-1" }

func (q *queue) Receive(ctx context.Context) ([]core.Message, error) {
	select {
	case message := <-q.waiting:
		return []core.Message{message}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (q *queue) Delete(_ context.Context, messages []core.Message) (int, error) {
	q.deleted.Add(int64(len(messages)))
	return len(messages), nil
}

// temporal says that it is healthy, and yet takes no signal until it is fixed.
type temporal struct {
	client.Client
	mended atomic.Bool
}

func (*temporal) DescribeTaskQueue(context.Context, string, enums.TaskQueueType) (*workflowservice.DescribeTaskQueueResponse, error) {
	return &workflowservice.DescribeTaskQueueResponse{}, nil
}

func (c *temporal) SignalWithStartWorkflow(context.Context, string, string, any, client.StartWorkflowOptions, any, ...any) (client.WorkflowRun, error) {
	if !c.mended.Load() {
		return nil, errors.New("the database is down")
	}
	return nil, nil
}

func TestAMessageIsDeletedOnlyOnceTemporalHoldsIt(t *testing.T) {
	for _, name := range []string{"spot-interruption-terminate.json", "malformed-truncated.txt"} {
		for _, mended := range []bool{true, false} {
			synctest.Test(t, func(t *testing.T) {
				q, server := &queue{waiting: make(chan core.Message, 1)}, &temporal{}
				q.waiting <- core.Message{Body: sample(t, name)}
				in := &Intake{AWS: q, Temporal: remote.Temporal{Client: server}, Metrics: metrics.New(), Logger: slog.New(slog.DiscardHandler)}
				in.Submit = func(ctx context.Context, region string, notices []drain.Notice) error {
					return in.Temporal.Order(ctx, drain.Order{Action: drain.OrderSubmit, Region: region, Notices: notices})
				}
				ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
				defer stop()
				time.AfterFunc(time.Minute, func() {
					assert.Zero(t, q.deleted.Load(), "%s, while Temporal refuses it", name)
					server.mended.Store(mended)
				})

				in.Run(ctx)
				assert.Equal(t, mended, q.deleted.Load() == 1, "%s, once the worker has stopped", name)
			})
		}
	}
}
