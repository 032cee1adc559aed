package drain

import (
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// The signal and the queries of a shard. One signal carries every order, so that they are read in the order sent.
const (
	SignalOrder = "order"
	// QueryDrains takes instance ids, and returns a Report for each that is on record.
	QueryDrains = "drains"
	// QueryFleetDrains takes FleetDrainsRequests, and returns the FleetDrains for each.
	QueryFleetDrains = "fleetDrains"
	// QueryPoolDrains takes a budget's pool, and returns PoolDrains.
	QueryPoolDrains = "poolDrains"
	// QueryRequests takes a RequestsQuery, and returns Requests.
	QueryRequests = "requests"
	// QuerySpotTrouble returns SpotTrouble.
	QuerySpotTrouble = "spotTrouble"
)

// A finished drain is kept for as long as EC2 may list its instance, unless very many more have finished.
const (
	remembered     = time.Hour
	MostRemembered = 5000
)

// OrderAction is what an Order asks for.
type OrderAction string

const (
	// OrderSubmit gives instances causes, or newer versions of them.
	OrderSubmit OrderAction = "submit"
	// OrderRecall takes back a fleet's drains that have not touched their instance.
	OrderRecall OrderAction = "recall"
	// OrderAbort takes back all of a fleet's drains, or the named instances' other voluntary causes.
	OrderAbort OrderAction = "abort"
	// OrderResume retries blocked drains, with a waiver if one is given.
	OrderResume OrderAction = "resume"
)

// Order is a message to the shards of a region. Every order may come twice.
type Order struct {
	Action OrderAction `json:"action"`
	Region string      `json:"region"`
	// Fleet is the name of the Fleet operation that it comes from, if any.
	Fleet string `json:"fleet,omitempty"`
	// Request, if set, is the key of the one cause that an abort takes back.
	Request string `json:"request,omitempty"`
	// Notices go with a submit, as does the Pool of a fleet. InstanceIDs go with the other actions.
	Notices     []Notice     `json:"notices,omitempty"`
	Pool        *Pool        `json:"pool,omitempty"`
	InstanceIDs []string     `json:"instanceIds,omitempty"`
	Waiver      *core.Waiver `json:"waiver,omitempty"`
}

// Notice is a cause for one instance.
type Notice struct {
	InstanceID string `json:"instanceId"`
	Cause      Cause  `json:"cause"`
}

// Shard is the drains of a share of one region's instances. It passes from each run of its workflow to the next.
type Shard struct {
	Region string          `json:"region"`
	Drains []*Drain        `json:"drains,omitempty"`
	Pools  map[string]Pool `json:"pools"`
	// Clock is the latest tick.
	Clock time.Time `json:"clock"`

	byID map[string]*Drain
}

// Drain returns an instance's drain, or nil.
func (s *Shard) Drain(instanceID string) *Drain {
	if s.byID == nil {
		s.byID = map[string]*Drain{}
		for _, d := range s.Drains {
			s.byID[d.ID] = d
		}
	}
	return s.byID[instanceID]
}

// Tick is the time, but never the same twice. No two causes then close at
// once, so that a fleet can keep its place among those that it has reported.
func (s *Shard) Tick(now time.Time) time.Time {
	if now.After(s.Clock) {
		s.Clock = now.UTC()
	} else {
		s.Clock = s.Clock.Add(time.Nanosecond)
	}
	return s.Clock
}

// Reconcile brings every open drain up to date. It returns when time alone may next change one, or zero.
// It calls stop as [Drain.Reconcile] does, and also for the steps whose arguments are out of date.
func (s *Shard) Reconcile(now time.Time, stop func(*Step) bool) (next time.Time) {
	for _, d := range s.Drains {
		if !d.Ended.IsZero() {
			continue
		}
		tick := s.Tick(now)
		if d.expire(tick) {
			for _, step := range d.Steps {
				stop(step)
			}
		}
		policy := d.Policy(s.Pools)
		d.Reconcile(policy, tick, stop)
		next = core.Earliest(next, d.nextChange(policy, tick))
	}
	return next
}

// Obey carries out an order, and returns the drains that it changed.
func (s *Shard) Obey(order Order, now time.Time) (changed []*Drain) {
	s.Region = order.Region
	if order.Action == OrderSubmit {
		return s.submit(order, now)
	}
	for _, d := range s.Drains {
		if d.Ended.IsZero() && d.obey(order, s.Tick(now)) {
			changed = append(changed, d)
		}
	}
	return changed
}

// obey reports whether the order is about this drain.
func (d *Drain) obey(order Order, now time.Time) bool {
	named := slices.Contains(order.InstanceIDs, d.ID)
	ofFleet := func(c Cause) bool { return c.Kind == CauseFleet && c.Fleet.Name == order.Fleet }
	switch {
	case order.Action == OrderResume && named && order.Fleet != "":
		_, verdict := d.blockingStep()
		d.retrySteps(verdict.Reason, order.Waiver, now)
	case order.Action == OrderResume && named:
		d.Resume(order.Waiver, now)
	case order.Action == OrderAbort && named && order.Request != "":
		d.withdraw("its operation took it back", now, Cause{Kind: CauseRequest, Key: order.Request}.Same)
	case order.Action == OrderAbort && named:
		d.Abort(now)
	case order.Action == OrderAbort, order.Action == OrderRecall && named && !d.Touched():
		return d.withdraw("its fleet took it back", now, ofFleet)
	default:
		return false
	}
	return true
}

func (s *Shard) submit(order Order, now time.Time) (changed []*Drain) {
	for _, notice := range order.Notices {
		tick := s.Tick(now)
		d := s.Drain(notice.InstanceID)
		if d == nil {
			d = &Drain{Instance: Instance{ID: notice.InstanceID, Since: tick}}
			s.byID[d.ID] = d
			s.Drains = append(s.Drains, d)
		}
		if d.Submit(notice.Cause, tick) {
			changed = append(changed, d)
		}
		if order.Pool != nil {
			d.Placement.Pool = notice.Cause.Key
			changed = append(changed, s.setPool(notice.Cause.Key, *order.Pool, tick)...)
		}
	}
	return changed
}

// setPool takes a fleet's word on its pool, and returns the drains that this changes.
func (s *Shard) setPool(id string, pool Pool, now time.Time) (changed []*Drain) {
	earlier := s.Pools[id]
	s.Pools[id] = pool
	fixed := !sameTerms(earlier.Policy, pool.Policy)
	if !fixed && earlier.Size == pool.Size && earlier.Policy.Budget == pool.Policy.Budget {
		return nil
	}
	for _, d := range s.Drains {
		if d.Placement.Pool != id || !d.Ended.IsZero() {
			continue
		}
		changed = append(changed, d)
		// A newer spec may be the very fix that a blocked drain was waiting for.
		if _, verdict := d.blockingStep(); fixed && verdict.State == core.Blocked {
			d.retrySteps(verdict.Reason, nil, now)
		}
	}
	return changed
}

func sameTerms(a, b config.DrainPolicy) bool {
	return a.Timeout == b.Timeout && slices.Equal(a.Commands, b.Commands) && slices.Equal(a.Evict, b.Evict)
}

// LearnPool takes a pool's policy from a step, unless a fleet that is shedding instances has given it.
func (s *Shard) LearnPool(id string, found map[string]Pool) {
	if pool, read := found[id]; read && s.Pools[id].Size == 0 {
		s.Pools[id] = pool
	}
}

// Forget drops the drains that ended long ago or are too many, and the pools that no open drain is in.
func (s *Shard) Forget(now time.Time, most int) {
	var ends []time.Time
	for _, d := range s.Drains {
		if !d.Ended.IsZero() {
			ends = append(ends, d.Ended)
		}
	}
	cutoff := now.Add(-remembered)
	if len(ends) > most {
		slices.SortFunc(ends, time.Time.Compare)
		cutoff = ends[len(ends)-most]
	}

	pools := map[string]Pool{}
	s.Drains = slices.DeleteFunc(s.Drains, func(d *Drain) bool {
		if d.Ended.IsZero() {
			d.CopyPools(pools, s.Pools)
			return false
		}
		if d.Ended.Before(cutoff) {
			delete(s.byID, d.ID)
			return true
		}
		return false
	})
	s.Pools = pools
}
