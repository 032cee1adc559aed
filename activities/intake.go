package activities

import (
	"context"
	"fmt"
	"strings"

	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Home is the region of the interruption queue.
func (o Outside) Home() string { return o.set.Home }

// Receive waits for some of the queue's messages, and may return none.
func (o Outside) Receive(ctx context.Context) ([]core.Message, error) {
	return o.set.Account.Region(o.set.Home).Receive(ctx, o.set.Settings.Interruptions.Queue)
}

// Delete removes messages from the queue, and returns how many it did.
func (o Outside) Delete(ctx context.Context, messages []core.Message) (int, error) {
	return o.set.Account.Region(o.set.Home).Delete(ctx, o.set.Settings.Interruptions.Queue, messages)
}

// WakeFleets has the operations that own these fleets observe them at once.
func (o Outside) WakeFleets(ctx context.Context, region string, fleetIDs []string) error {
	return o.set.WakeFleets(ctx, region, fleetIDs)
}

// Submit gives notices to the drain.
func (o Outside) Submit(ctx context.Context, region string, notices []drain.Notice) error {
	return o.drains.Submit(ctx, region, notices)
}

// CheckDryRunQueue returns nil only if there is no interruption queue, or it is shown to be meant for a dry run.
func (o Outside) CheckDryRunQueue(ctx context.Context) error {
	queue := o.set.Settings.Interruptions.Queue
	if queue == "" {
		return nil
	}
	tags, err := o.set.Account.Region(o.set.Home).QueueTags(ctx, queue)
	if err != nil {
		return fmt.Errorf("a dry run needs to see the tag %s on its queue: %s", observed.TagDryRun, failure.Judge(err).Message)
	}
	if value, tagged := tags[observed.TagDryRun]; !tagged || strings.EqualFold(value, "false") {
		return fmt.Errorf("%s is not tagged %s, so a dry run could delete a warning that another tool needs; give it a queue of its own", queue, observed.TagDryRun)
	}
	return nil
}
