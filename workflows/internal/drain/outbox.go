package drain

import (
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// Outbox holds an operation's orders until they have reached the shards.
type Outbox []model.DrainOrder

// Send sends the oldest order, which ends the pass. It returns nil only if there is none. One that failed keeps its place.
func (b *Outbox) Send(o *op.Op, step string) error {
	if len(*b) == 0 {
		return nil
	}
	if _, err := op.Do(o, step, drains.OrderDrains, (*b)[0]); err != nil {
		return err
	}
	*b = (*b)[1:]
	return op.ErrAgain
}
