package cloud

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/panics"
)

// fleetEvent is an entry of a fleet's history.
type fleetEvent struct {
	at          time.Time
	isError     bool
	information *types.EventInformation
}

// poolPattern finds the type and the zone in "c5.large, ami-0a1b, Linux/UNIX, us-east-1a: …". They have no field of their own.
var poolPattern = regexp.MustCompile(`([a-z][a-z0-9-]*\.[a-z0-9-]+), ami-.*?\b([a-z]{2,4}(?:-[a-z]+)+-\d+[a-z0-9-]*[a-z])\b`)

// LaunchTrouble is what a fleet's history says of why it cannot launch.
type LaunchTrouble struct {
	// Said quotes the latest such entry, and Marks are for the pools that any of them names.
	Said  string
	Marks []drain.SpotMark
	Err   error
	// happened is the time of the entry that is quoted.
	happened time.Time
}

// troubles are the latest reads of fleets' histories.
type troubles struct {
	mu      sync.Mutex
	byFleet map[string]troubleRead
}

// troubleRead has no time while the next read is under way.
type troubleRead struct {
	LaunchTrouble
	at time.Time
}

// LastLaunchTrouble returns what was last read, and reads again in the background if that is older than maxAge.
// Each fleet needs a call of its own, from a small quota, for which no observation should wait.
func (r *Region) LastLaunchTrouble(ctx context.Context, id string, maxAge time.Duration) LaunchTrouble {
	t := &r.troubles
	t.mu.Lock()
	defer t.mu.Unlock()
	last, known := t.byFleet[id]
	if known && (last.at.IsZero() || time.Since(last.at) < maxAge) {
		return last.LaunchTrouble
	}
	t.byFleet[id] = troubleRead{LaunchTrouble: last.LaunchTrouble}
	go func() {
		trouble, err := panics.Call(func() (LaunchTrouble, error) { return r.LaunchTrouble(context.WithoutCancel(ctx), id), nil })
		if err != nil {
			trouble.Err = err
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		maps.DeleteFunc(t.byFleet, func(_ string, read troubleRead) bool { return !read.at.IsZero() && time.Since(read.at) > historyRead })
		if trouble.Said == "" && time.Since(last.happened) < historyRead {
			trouble = last.LaunchTrouble // The read has failed, or lags.
		}
		t.byFleet[id] = troubleRead{trouble, time.Now()}
	}()
	return last.LaunchTrouble
}

// historyRead is how far back a history is read.
const historyRead = time.Hour

// LaunchTrouble reads a fleet's history afresh.
func (r *Region) LaunchTrouble(ctx context.Context, id string) (trouble LaunchTrouble) {
	events, err := r.apiOf(id).history(ctx, id, time.Now().Add(-historyRead))
	if HasCode(err, fleetNotFound...) {
		return trouble
	}
	// EC2 files most causes under "information".
	events = slices.DeleteFunc(events, func(event fleetEvent) bool {
		return event.information == nil || !event.isError && !slices.Contains(
			[]string{"launchSpecUnusable", "launchSpecTemporarilyBlacklisted", "fleetProgressHalted"}, aws.ToString(event.information.EventSubType))
	})
	if err != nil || len(events) == 0 {
		return LaunchTrouble{Err: err}
	}
	for _, event := range events {
		if pool := poolPattern.FindStringSubmatch(aws.ToString(event.information.EventDescription)); pool != nil {
			trouble.Marks = append(trouble.Marks, drain.SpotMark{Type: pool[1], Zone: pool[2], Until: event.at.Add(drain.SpotUnavailability)})
		}
	}
	latest := slices.MaxFunc(events, func(a, b fleetEvent) int { return a.at.Compare(b.at) })
	trouble.Said = core.OneLine(aws.ToString(latest.information.EventSubType) + ": " + aws.ToString(latest.information.EventDescription))
	trouble.happened = latest.at
	return trouble
}
