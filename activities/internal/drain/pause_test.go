package drain

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/internal/domain/drain"
	"github.com/interlock-ops/interlock/internal/observed"
)

// queueEviction does what an observation does once it has seen no pause. It returns a check of whether the eviction has been sent.
func queueEviction(t *testing.T, s *activitytest.Scene, cause drain.Cause) (sent func() bool) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Cluster.Run(ctx) })
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
	require.NoError(t, s.Cluster.AwaitNodes(ctx))

	in := s.Instance
	cause.Admitted = true
	in.Causes = drain.Causes{cause}
	evacuation := drain.Evacuation{Evict: []observed.Pod{{Namespace: "shop", Name: "web", UID: "1"}}}
	require.NoError(t, kubernetes{Activities: New(s.Set)}.evict(ctx, s.Old.Region, in, evacuation))
	return func() bool { return s.Evictions.Load() > 0 }
}

func TestAPauseHoldsAQueuedEvictionUnlessItIsForced(t *testing.T) {
	const tick = 10 * time.Millisecond
	unpaused := activitytest.NewScene(t)
	require.Eventually(t, queueEviction(t, unpaused, replacement(unpaused)), time.Minute, tick)

	for name, pause := range (activitytest.Spoilers{}).Paused() {
		t.Run(name+", voluntary", func(t *testing.T) {
			s := activitytest.NewScene(t)
			pause(t, s)
			assert.Never(t, queueEviction(t, s, replacement(s)), time.Second, tick)
		})
		t.Run(name+", forced", func(t *testing.T) {
			s := activitytest.NewScene(t)
			pause(t, s)
			warning := drain.Cause{Kind: drain.CauseSpot, Deadline: time.Now().Add(2 * time.Minute)}
			assert.Eventually(t, queueEviction(t, s, warning), time.Minute, tick)
		})
	}
}
