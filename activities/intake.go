package activities

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Home is the region of the interruption queue.
func (o Outside) Home() string { return o.home }

// Receive waits for some of the queue's messages, and may return none.
func (o Outside) Receive(ctx context.Context) ([]model.Message, error) {
	return o.account.Region(o.home).Receive(ctx, o.settings.Interruptions.Queue)
}

// Delete removes messages from the queue, and returns how many it did.
func (o Outside) Delete(ctx context.Context, messages []model.Message) (int, error) {
	return o.account.Region(o.home).Delete(ctx, o.settings.Interruptions.Queue, messages)
}

// WakeFleets has the operations that own these fleets look at once.
func (o Outside) WakeFleets(ctx context.Context, region string, fleetIDs []string) error {
	fleets, _, err := o.account.Region(region).Fleets(ctx, o.lately())
	woken := map[string]bool{}
	for _, fleet := range fleets {
		id := model.FleetName{Region: region, Name: fleet.Tags[model.TagName]}.OperationID()
		if fleet.Tags[model.TagOwner] == o.settings.Owner && slices.Contains(fleetIDs, fleet.ID) && !woken[id] {
			woken[id], err = true, errors.Join(err, remote.IgnoreNotFound(o.temporal.Signal(ctx, id, model.SignalLook, nil)))
		}
	}
	return err
}

// Sweep gives the shards what a lost workflow may have left behind: lifecycle
// hooks that wait, and nodes with our taint. They pass over what they know of.
// It also releases lock pods.
func (o Outside) Sweep(ctx context.Context) (err error) {
	notices := map[string][]model.Notice{}
	if o.settings.Interruptions.Queue != "" {
		notices[o.home], err = o.findWaitingHooks(ctx)
	}
	if o.cluster != nil {
		err = errors.Join(err, o.sweepLocks(ctx))
		for _, mark := range o.cluster.Marks() {
			if cause, ours := decide.Leftover(mark, o.settings.Owner); ours {
				notices[mark.Region] = append(notices[mark.Region], model.Notice{InstanceID: mark.InstanceID, Cause: cause})
			}
		}
	}
	for region, found := range notices {
		err = errors.Join(err, o.submitUnknown(ctx, region, found))
	}
	return err
}

func (o Outside) findWaitingHooks(ctx context.Context) (notices []model.Notice, err error) {
	region, now := o.account.Region(o.home), time.Now().UTC()
	members, err := region.AllMembers(ctx)
	if err != nil {
		return nil, err
	}
	for _, member := range members {
		if !strings.HasSuffix(member.State, ":Wait") {
			continue
		}
		terms, err := region.Hooks(ctx, member.Group, now)
		if err != nil {
			return notices, err
		}
		for _, cause := range decide.WaitingHooks(member, terms, o.settings.Interruptions.Queue, now) {
			notices = append(notices, model.Notice{InstanceID: member.InstanceID, Cause: cause})
		}
	}
	return notices, nil
}

// submitUnknown asks first, since a query leaves no history.
func (o Outside) submitUnknown(ctx context.Context, region string, notices []model.Notice) error {
	ids := make([]string, len(notices))
	for i, notice := range notices {
		ids[i] = notice.InstanceID
	}
	known, err := o.temporal.Drains(ctx, region, ids)
	if err != nil {
		return err
	}
	return o.temporal.Order(ctx, model.DrainOrder{Action: model.DrainSubmit, Region: region, Notices: slices.DeleteFunc(notices, func(n model.Notice) bool {
		report := known[n.InstanceID]
		return report.Causes.Any(func(c model.Cause) bool { return c.Hook.Group != "" && c.Same(n.Cause) }) || n.Cause.Kind == model.CauseLeftover && report.Begun
	})})
}
