package activities

import (
	"context"

	"github.com/interlock-ops/interlock/internal/core"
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
