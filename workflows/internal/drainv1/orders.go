package drainv1

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"
)

// obey carries out an order. Every order may come twice.
func (s *shard) obey(ctx workflow.Context, order DrainOrder) {
	s.Region = order.Region
	if order.Action == DrainSubmit {
		for _, notice := range order.Notices {
			s.submit(notice, order.Pool, s.tick(ctx))
		}
		return
	}
	ofFleet := func(c Cause) bool { return c.Kind == CauseFleet && c.Fleet.Name == order.Fleet }
	for _, d := range s.Drains {
		named := slices.Contains(order.InstanceIDs, d.InstanceID)
		switch {
		case !d.Ended.IsZero():
			continue
		case order.Action == DrainResume && named:
			Resume(d, order.Waiver, s.tick(ctx))
		case order.Action == DrainAbort && named && order.Request != "":
			Withdraw(d, "its operation took it back", s.tick(ctx), Cause{Kind: CauseRequest, Key: order.Request}.Same)
		case order.Action == DrainAbort && named:
			Abort(d, s.tick(ctx))
		case d.Causes.Any(ofFleet) && (order.Action == DrainAbort || order.Action == DrainRecall && named && !d.Begun()):
			Withdraw(d, "its fleet took it back", s.tick(ctx), ofFleet)
		default:
			continue
		}
		s.refresh(d)
	}
}

func (s *shard) submit(notice Notice, pool *Pool, now time.Time) {
	d := s.byID[notice.InstanceID]
	if d == nil {
		d = &Drain{Subject: Subject{InstanceID: notice.InstanceID, Since: now}}
		s.byID[d.InstanceID], s.Drains = d, append(s.Drains, d)
	}
	if Join(d, notice.Cause, now) {
		s.refresh(d)
	}
	if pool != nil {
		if !d.Asked {
			d.Place.Pool = notice.Cause.Key
		}
		s.setPool(notice.Cause.Key, *pool, now)
	}
}

// setPool takes a fleet's word on its pool.
func (s *shard) setPool(id string, pool Pool, now time.Time) {
	earlier := s.Pools[id]
	s.Pools[id] = pool
	mended := earlier.Policy.Timeout != pool.Policy.Timeout || !slices.Equal(earlier.Policy.Commands, pool.Policy.Commands)
	if !mended && earlier.Size == pool.Size && earlier.Policy.Budget == pool.Policy.Budget {
		return
	}
	for _, d := range s.Drains {
		if d.Place.Pool != id || !d.Ended.IsZero() {
			continue
		}
		// A newer spec may be the very mend that a blocked drain was waiting for.
		if s.refresh(d); mended && Halted(d) {
			Resume(d, nil, now)
		}
	}
}
