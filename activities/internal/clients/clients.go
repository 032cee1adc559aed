// Package clients is what the activities of every kind share: one worker's clients, and the way
// in which a kind registers its activities and its periodic jobs.
package clients

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/endpoint"
	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/activities/internal/kube"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/metrics"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Set is one worker's clients, whose rate limits and reads all its activities share.
type Set struct {
	Settings config.Settings
	Account  *cloud.Account
	// Home is the region of the interruption queue.
	Home string
	// Cluster is nil for a worker that has no Kubernetes.
	Cluster  *kube.Cluster
	Temporal remote.Temporal
	Metrics  *metrics.Metrics
	Serving  Serving
	// PlanDrain lends the drain's own plan to the other kinds.
	PlanDrain func(context.Context, config.Drain) (core.Plan, error)
	// Origin says which installation this is.
	Origin func(context.Context) core.Origin
	Logger *slog.Logger
	// TemporalClock is kept by the interceptor.
	TemporalClock TemporalClock
	// Open is the listing of the open operations.
	Open poll.Shared[[]core.Summary]

	endpoints  endpoint.Reader
	pauses     poll.Shared[core.Pauses]
	pausesOnce sync.Once
	idleQueues idleQueues
}

// Serving has the one answer to whether an instance works everywhere it belongs, by reads that began at since or later.
type Serving interface {
	// Roles returns every role that any of some instances has now, well or badly.
	Roles(ctx context.Context, region string, instances []observed.Instance, since time.Time) (observed.Roles, error)
	// Faults says why each instance that does not serve in some roles fails.
	Faults(ctx context.Context, region string, roles observed.Roles, instances []observed.Instance, since time.Time) (map[string]string, error)
	// Judge holds one instance to all the roles that it has.
	Judge(ctx context.Context, region string, instance observed.Instance, since time.Time) (core.Verdict, error)
}

// Pace is that of a wait which outlasts the errors that may pass.
func (s *Set) Pace(idle bool) poll.Pace { return failure.Pace(s.Settings.Poll, idle) }

// Recently is the since of a read that proves nothing, and so may be one idle poll old.
func (s *Set) Recently() time.Time { return time.Now().Truncate(s.Settings.Poll.Idle) }

// Clock takes the worker's time of a read, and gives Temporal's, which a workflow's times can be compared with.
func (s *Set) Clock(now time.Time) core.Clock {
	return core.Clock{Now: s.TemporalClock.at(now), Lag: s.Settings.AWS.ConsistencyWindow}
}

// OpenOperations returns a listing that is at most one idle poll old.
func (s *Set) OpenOperations(ctx context.Context) ([]core.Summary, error) {
	open, _, err := s.Open.Since(ctx, s.Recently())
	return open, err
}

// RecordAudit adds entries to the audit log, under this installation's name.
func (s *Set) RecordAudit(ctx context.Context, entries []core.AuditEntry) error {
	origin := s.Origin(ctx)
	for i := range entries {
		entries[i].Origin = origin
	}
	return s.Temporal.RecordAudit(ctx, entries)
}

// WakeFleets has the operations that own these fleets observe them at once.
func (s *Set) WakeFleets(ctx context.Context, region string, fleetIDs []string) error {
	fleets, _, err := s.Account.Region(region).Fleets(ctx, s.Recently())
	woken := map[string]bool{}
	for _, fleet := range fleets {
		id := observed.FleetName{Region: region, Name: fleet.Tags[observed.TagName]}.OperationID()
		if fleet.Tags[observed.TagOwner] != s.Settings.Owner || !slices.Contains(fleetIDs, fleet.ID) || woken[id] {
			continue
		}
		woken[id] = true
		signalErr := s.Temporal.Signal(ctx, id, core.SignalObserve, nil)
		err = errors.Join(err, remote.IgnoreNotFound(signalErr))
	}
	return err
}
