package drainv1

import (
	"go.temporal.io/sdk/workflow"

	"github.com/interlock-ops/interlock/internal/core"
	domain "github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/workflows/internal/drain"
)

// RunShard is the workflow of the first release's type.
func RunShard(ctx workflow.Context, packed []byte) error {
	memory, err := unpack(packed)
	if err != nil {
		return err
	}
	s := &shard{Memory: memory, byID: map[string]*Drain{}, running: map[*DrainStep]*batch{}}
	for _, d := range s.Drains {
		s.byID[d.InstanceID] = d
	}
	// A run with nothing to do is only ever queried.
	if err := drain.AnswerQueries(ctx, s.convert); err != nil {
		return err
	}
	orders := workflow.GetSignalChannel(ctx, domain.SignalOrder)
	if err := s.replay(ctx, orders); err != nil {
		return err
	}

	converted, err := s.convert()
	if err != nil {
		return err
	}
	next := &drain.Memory{Shard: *converted}
	for {
		var order domain.Order
		if !orders.ReceiveAsync(&order) {
			queue := workflow.GetInfo(ctx).TaskQueueName + core.DrainQueueSuffix
			return next.ContinueAsNew(workflow.WithWorkflowTaskQueue(ctx, queue))
		}
		next.Unread = append(next.Unread, order)
	}
}
