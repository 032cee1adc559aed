package remote

import (
	"context"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
)

// A worker's poll lasts a minute, so one that is alive has asked more recently than this.
const pollerFreshness = 75 * time.Second

// Workers returns the identities of those that have lately asked for work.
func (t Temporal) Workers(ctx context.Context) (identities []string, err error) {
	pollers, err := Call(ctx, t, func(ctx context.Context) ([]*taskqueue.PollerInfo, error) {
		queue, err := t.Client.DescribeTaskQueue(ctx, t.TaskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
		return queue.GetPollers(), err
	})
	for _, poller := range pollers {
		if time.Since(poller.GetLastAccessTime().AsTime()) < pollerFreshness {
			identities = append(identities, poller.GetIdentity())
		}
	}
	return identities, err
}
