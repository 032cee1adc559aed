package release

import (
	"context"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/checks"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/release"
)

// longestInterval keeps readings close enough to count as one watch.
const longestInterval = 10 * time.Second

// AwaitBake reads the checks until the verdict on the bake changes.
func (a *Activities) AwaitBake(ctx context.Context, wait core.Wait[release.BakeRequest]) (release.Bake, error) {
	request, pace := wait.For, a.Pace(false)
	pace.Interval = min(pace.Interval, longestInterval)
	return poll.ForChange(ctx, pace, wait, func(time.Time) (release.Bake, error) {
		verdict := checks.Read(ctx, a.Set, request.Checks)
		request.Bake = request.Read(verdict, a.Clock(time.Now()).Now)
		return request.Bake, ctx.Err()
	})
}
