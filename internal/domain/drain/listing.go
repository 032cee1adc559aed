package drain

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
)

// MemoListing is where a shard keeps its Listing, so that reading it costs no query and needs no worker.
const MemoListing = "interlockDrains"

const (
	mostListed     = 250
	longestMessage = 400
)

// Listing is the drains of one shard that no operation may be there to show.
type Listing struct {
	// Rows has those that need a person first.
	Rows []core.Summary `json:"rows,omitempty"`
	// Omitted counts the drains that it has no room for.
	Omitted int `json:"omitted,omitempty"`
}

// Listing also returns when a row will be too old to keep, or zero.
func (s *Shard) Listing(now time.Time) (listing Listing, expires time.Time) {
	var first, others []*Drain
	for _, d := range s.Drains {
		switch {
		case !d.isListed(now):
		case d.attention() != "":
			first = append(first, d)
		default:
			others = append(others, d)
		}
	}
	listed := slices.Concat(first, others)
	listing.Omitted = max(len(listed)-mostListed, 0)
	for _, d := range listed[:len(listed)-listing.Omitted] {
		listing.Rows = append(listing.Rows, d.Row(s.Region, now))
		if !d.Ended.IsZero() {
			expires = core.Earliest(expires, NextSecond(d.Ended.Add(remembered)))
		}
	}
	return listing, expires
}

// listedFrom keeps the listing off the way from a warning to its cordon.
func (d *Drain) listedFrom() time.Time { return NextSecond(d.Since).Add(time.Second) }

func (d *Drain) isListed(now time.Time) bool {
	switch {
	case len(d.Lost) > 0:
		return true
	case !d.Ended.IsZero():
		return d.lastCause().onlyInforms()
	case d.recovering():
		return !d.Causes.Has(CauseFleet) || d.attention() != ""
	case d.Phase == PhaseHold:
		return true
	}
	return !d.Live().All(Cause.Ordered) && !now.Before(d.listedFrom())
}

// Row is the drain in one line, with its deadline.
func (d *Drain) Row(region string, now time.Time) core.Summary {
	row := d.Report(now).Summary(region)
	row.Message = core.Clip(row.Message, longestMessage)

	var deadline time.Time
	for _, c := range d.Live() {
		deadline = core.Earliest(deadline, c.Deadline)
	}
	if !deadline.IsZero() {
		row.Message += "; due at " + deadline.Format(time.RFC3339)
	}
	return row
}

// lastCause is the one that says most about how a drain ended: one that was seen through, before one that was withdrawn.
func (d *Drain) lastCause() Cause {
	rank := func(yes bool) int {
		if yes {
			return 1
		}
		return 0
	}
	return slices.MaxFunc(d.Causes, func(a, b Cause) int {
		return cmp.Or(rank(a.Admitted)-rank(b.Admitted), a.Closed.Compare(b.Closed), rank(a.Why == "")-rank(b.Why == ""))
	})
}
