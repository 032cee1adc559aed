package drain

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// sweep gives the shards what a lost workflow may have left behind: lifecycle hooks that wait, and nodes with our taint.
func (a *Activities) sweep(ctx context.Context) (err error) {
	notices := map[string][]drain.Notice{}
	if a.Settings.Interruptions.Queue != "" {
		notices[a.Home], err = a.findWaitingHooks(ctx)
	}
	if a.Cluster != nil {
		err = errors.Join(err, a.findLeftovers(ctx, notices))
	}
	for region, found := range notices {
		err = errors.Join(err, a.submitUnknown(ctx, region, found))
	}
	return err
}

func (a *Activities) findWaitingHooks(ctx context.Context) (notices []drain.Notice, err error) {
	region, now := a.Account.Region(a.Home), time.Now().UTC()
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
		for _, cause := range drain.OurHooks(member, terms, a.Settings.Interruptions, now) {
			notices = append(notices, drain.Notice{InstanceID: member.InstanceID, Cause: cause})
		}
	}
	return notices, nil
}

// findLeftovers adds our marks by region. A kubelet can annotate its own node, so a mark speaks for no other instance.
func (a *Activities) findLeftovers(ctx context.Context, notices map[string][]drain.Notice) (errs error) {
	for name, mark := range a.Cluster.Marks() {
		cause, ours := drain.Leftover(mark, a.Settings.Owner)
		if !ours {
			continue
		}
		node := a.Cluster.Node(observed.NodeKey{InstanceID: mark.InstanceID})
		if node == nil {
			instances, err := a.Account.Region(mark.Region).WatchedSince(ctx, []string{mark.InstanceID}, a.Recently())
			errs = errors.Join(errs, err)
			if instance, listed := instances[mark.InstanceID]; listed {
				node = a.Cluster.Node(instance.NodeKey())
			}
		}
		if node != nil && node.Name == name {
			notices[mark.Region] = append(notices[mark.Region], drain.Notice{InstanceID: mark.InstanceID, Cause: cause})
		}
	}
	return errs
}

// submitUnknown asks first, since a query leaves no history.
func (a *Activities) submitUnknown(ctx context.Context, region string, notices []drain.Notice) error {
	ids := make([]string, len(notices))
	for i, notice := range notices {
		ids[i] = notice.InstanceID
	}
	reports, err := a.Temporal.Drains(ctx, region, ids)
	if err != nil {
		return err
	}
	unknown := slices.DeleteFunc(notices, func(notice drain.Notice) bool {
		return reports[notice.InstanceID].AccountsFor(notice.Cause)
	})
	return a.Submit(ctx, region, unknown)
}
