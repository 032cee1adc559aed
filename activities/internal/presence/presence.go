// Package presence lets idle waits do without heartbeats, each of which Temporal Cloud bills.
// A worker heartbeats once for all of its waits, and every worker looks for the waits that have been lost.
package presence

import (
	"context"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/internal/core"
)

const (
	beatInterval = 20 * time.Second
	// sweepInterval and core.PresenceTimeout together keep a dead worker's waits from going unnoticed for a minute.
	sweepInterval = 15 * time.Second
)

// Presence is one worker's sign of life, and its record of the activities that it runs.
type Presence struct {
	*clients.Set
	identity string

	mu      sync.Mutex
	running map[attempt]held
}

// attempt names an activity, which Temporal never retries.
type attempt struct{ workflowID, runID, activityID string }

// held is an activity that this worker runs.
type held struct {
	// silent is set if it sends no heartbeats, and so cannot hear from Temporal that it is over.
	silent bool
	end    func()
}

// New makes no call. The identity is that with which the worker polls.
func New(set *clients.Set, identity string) *Presence {
	return &Presence{Set: set, identity: identity, running: map[attempt]held{}}
}

// Register implements clients.Kind.
func (*Presence) Register(registry worker.ActivityRegistry) {
	// Any worker may start it, and the one that it stands for then sends its heartbeats.
	clients.Serve(registry, core.BePresent, func(context.Context, struct{}) (struct{}, error) { return struct{}{}, activity.ErrResultPending })
}

// Jobs implements clients.Periodic.
func (p *Presence) Jobs() []clients.Job {
	return []clients.Job{
		{AtOnce: true, Every: beatInterval, Run: p.beat, Warning: "Cannot tell Temporal that this worker is running"},
		{Every: sweepInterval, Run: p.sweep, Warning: "Cannot look for the waits of workers that have stopped"},
	}
}

// Hold puts an activity on record until release is called. End has to end its context.
func (p *Presence) Hold(info activity.Info, end func()) (release func()) {
	key := attempt{info.WorkflowExecution.ID, info.WorkflowExecution.RunID, info.ActivityID}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running[key] = held{silent: info.HeartbeatTimeout == 0, end: end}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.running, key)
	}
}

func (p *Presence) beat(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, core.PresenceTimeout-beatInterval)
	defer cancel()
	return p.Temporal.BePresent(ctx, p.identity)
}
