package activities

import (
	"context"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// Gates see whether what an operation depends on is working.
type Gates struct{ *outside }

// AwaitEgress judges whether instances would have their way out.
func (g *Gates) AwaitEgress(ctx context.Context, wait model.Wait[model.EgressQuestion]) (model.Verdict, error) {
	if wait.For.Egress == config.EgressNone {
		return model.Metf("no egress is asked for"), nil
	}
	return poll.ForChange(ctx, g.pace(wait.Idle), wait, func(time.Time) (model.Verdict, error) {
		network, err := g.account.Region(wait.For.Region).Network(ctx, wait.For)
		if err != nil {
			return model.Verdict{}, err
		}
		return decide.Egress(wait.For, network), nil
	})
}
