// Package intake moves the interruption queue's messages into Temporal, in
// batches. A message is deleted only once Temporal holds what it means.
package intake

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/metrics"
	"github.com/interlock-ops/interlock/internal/remote"
)

const (
	// receivers is how many long polls are open. Each brings up to ten messages.
	receivers = 8
	// mostBatched and linger bound a batch. Only a receive that came back full makes it wait for more.
	mostBatched = 1000
	fullReceive = 10
	linger      = 100 * time.Millisecond
	// pause follows a failure, and is how long Temporal's being up is believed.
	pause       = time.Second
	callTimeout = 10 * time.Second
	// An unreadable message is kept up to this size, and so many fit in one signal whatever they hold.
	keptSize, keptPerSignal = 64 << 10, 4
)

// AWS is the queue, and the fleets that its messages may name.
type AWS interface {
	Home() string
	Receive(context.Context) ([]core.Message, error)
	Delete(context.Context, []core.Message) (int, error)
	WakeFleets(ctx context.Context, region string, fleetIDs []string) error
}

// Intake is one worker's reader of the queue.
type Intake struct {
	AWS      AWS
	Temporal remote.Temporal
	// Lead is how long before its window a maintenance's drain begins.
	Lead time.Duration
	// Submit stores notices in Temporal.
	Submit  func(ctx context.Context, region string, notices []drain.Notice) error
	Metrics *metrics.Metrics
	Logger  *slog.Logger

	// stuck is set while Temporal refuses a batch. alive is when it last answered, in Unix nanoseconds.
	stuck atomic.Bool
	alive atomic.Int64
	// complained is when a failure was last logged.
	complained atomic.Int64
}

// Run reads the queue until the context ends.
func (in *Intake) Run(ctx context.Context) {
	in.startSeries()
	var running sync.WaitGroup
	defer running.Wait()
	received, stored := make(chan []core.Message, receivers), make(chan []core.Message, mostBatched/fullReceive)
	for range receivers {
		running.Go(func() { in.receive(ctx, received) })
		running.Go(func() {
			for messages := range stored {
				in.delete(ctx, messages)
			}
		})
	}
	defer close(stored)
	for ctx.Err() == nil {
		b := in.sort(gather(ctx, received))
		if !in.store(ctx, b) {
			return
		}
		for chunk := range slices.Chunk(b.plain, fullReceive) {
			stored <- chunk
		}
		if len(b.waking) > 0 {
			// It needs a read of EC2, which must not hold up the next warning.
			running.Go(func() { in.wake(ctx, b) })
		}
	}
}

func (in *Intake) receive(ctx context.Context, received chan<- []core.Message) {
	for ctx.Err() == nil {
		// Each receive counts towards a dead-letter queue's limit, so none is made in vain.
		if !in.temporalUp(ctx) {
			sleep(ctx)
			continue
		}
		messages, err := in.AWS.Receive(ctx)
		if err != nil {
			in.complain(ctx, "Cannot receive from the interruption queue", err)
			sleep(ctx)
		}
		if len(messages) > 0 {
			select {
			case received <- messages:
			case <-ctx.Done():
			}
		}
	}
}

func (in *Intake) temporalUp(ctx context.Context) bool {
	if in.stuck.Load() {
		return false
	}
	if time.Since(time.Unix(0, in.alive.Load())) < pause {
		return true
	}
	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := in.Temporal.Ping(call); err != nil {
		in.complain(ctx, "Temporal does not answer, so messages stay in the interruption queue", err)
		return false
	}
	in.alive.Store(time.Now().UnixNano())
	return true
}

// gather returns a lone message at once, and a storm's in large batches.
func gather(ctx context.Context, received <-chan []core.Message) (messages []core.Message) {
	select {
	case messages = <-received:
	case <-ctx.Done():
	}
	for lingered := time.After(linger); len(messages) < mostBatched && (len(messages) >= fullReceive || len(received) > 0); {
		select {
		case more := <-received:
			messages = append(messages, more...)
		case <-lingered:
			return messages
		}
	}
	return messages
}

// batch is some messages, sorted by what they need. The maps are by region.
type batch struct {
	notices    map[string][]drain.Notice
	unreadable []core.UnreadableMessage
	fleets     map[string][]string
	// waking are the messages about fleets, and plain all the others.
	plain, waking []core.Message
}

func (in *Intake) sort(messages []core.Message) batch {
	b := batch{notices: map[string][]drain.Notice{}, fleets: map[string][]string{}}
	for _, message := range messages {
		e, err := parse(message, in.Lead)
		in.Metrics.Received.WithLabelValues(e.kind).Inc()
		in.Metrics.QueueTime.Observe(max(time.Since(message.Sent), 0).Seconds())
		region := cmp.Or(e.region, in.AWS.Home())
		switch {
		case err != nil:
			b.unreadable = append(b.unreadable, core.UnreadableMessage{
				ID: message.ID, Sent: message.Sent, Fault: core.Clip(err.Error(), 200), Body: core.Clip(message.Body, keptSize), Size: len(message.Body),
			})
		case e.fleetID != "":
			b.fleets[region], b.waking = append(b.fleets[region], e.fleetID), append(b.waking, message)
			continue
		case len(e.notices) > 0:
			b.notices[region] = append(b.notices[region], e.notices...)
		}
		b.plain = append(b.plain, message)
	}
	return b
}

// store hands a batch to Temporal, however long that takes. It reports false if the context ended first.
func (in *Intake) store(ctx context.Context, b batch) bool {
	for ctx.Err() == nil {
		err := in.signal(ctx, b)
		if in.stuck.Store(err != nil); err == nil {
			return true
		}
		in.complain(ctx, "Temporal does not take notices, so messages stay in the interruption queue", err)
		sleep(ctx)
	}
	return false
}

func (in *Intake) signal(ctx context.Context, b batch) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*callTimeout)
	defer cancel()
	for region, notices := range b.notices {
		err = errors.Join(err, in.Submit(ctx, region, notices))
	}
	id := core.UnreadableID(in.AWS.Home())
	for chunk := range slices.Chunk(b.unreadable, keptPerSignal) {
		if err == nil {
			_, err = in.Temporal.Client.SignalWithStartWorkflow(ctx, id, core.SignalUnreadable, chunk,
				in.Temporal.Options(id), core.WorkflowUnreadable, core.Unreadable{})
		}
	}
	return err
}

// wake deletes its messages even if it fails, since a fleet looks by itself within an idle poll.
func (in *Intake) wake(ctx context.Context, b batch) {
	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for region, ids := range b.fleets {
		if err := in.AWS.WakeFleets(call, region, ids); err != nil {
			in.complain(ctx, "Cannot have a fleet look again", err)
		}
	}
	in.delete(ctx, b.waking)
}

// delete may fail, and the messages come again. Their repeats change nothing.
func (in *Intake) delete(ctx context.Context, messages []core.Message) {
	deleted, err := in.AWS.Delete(ctx, messages)
	if in.Metrics.Deleted.Add(float64(deleted)); err != nil {
		in.complain(ctx, "Cannot delete from the interruption queue", err)
	}
}

// complain logs a failure, but not every receiver's every try.
func (in *Intake) complain(ctx context.Context, message string, err error) {
	const every = 10 * time.Second
	if last := in.complained.Load(); ctx.Err() == nil && time.Since(time.Unix(0, last)) > every && in.complained.CompareAndSwap(last, time.Now().UnixNano()) {
		in.Logger.Warn(message, "error", err)
	}
}

func sleep(ctx context.Context) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
}
