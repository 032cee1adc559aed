package drain

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/activities/internal/activitytest"
	"github.com/interlock-ops/interlock/internal/core"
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
	_, _ = s.Pauses(ctx, time.Now()) // Whatever this read shows, it is stale once the eviction leaves.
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

func TestAPauseHoldsNoForcedDrainThatSharesABatch(t *testing.T) {
	for name, pause := range (activitytest.Spoilers{}).Paused() {
		t.Run(name, func(t *testing.T) {
			s := activitytest.NewScene(t)
			batch := drain.Batch{Region: s.Old.Region, Source: drain.ECS}
			add := func(id string, cause drain.Cause) {
				host := s.Cloud.Host(id)
				cause.Admitted = true
				batch.Instances = append(batch.Instances, drain.Instance{
					ID: id, Causes: drain.Causes{cause}, Served: s.Instance.Served,
					Host: &observed.ContainerHost{Cluster: host.Cluster, ARN: host.ARN},
				})
			}
			chosen, warned := s.Instance.ID, s.Cloud.Instances(s.Next.ID)[0].ID
			s.Cloud.SetHostStatus(chosen, "ACTIVE")
			s.Cloud.AddHost("prod", warned)
			add(chosen, replacement(s))
			add(warned, drain.Cause{Kind: drain.CauseSpot, Deadline: time.Now().Add(2 * time.Minute)})
			pause(t, s)

			cordoned, err := New(s.Set).CordonSource(t.Context(), Wait{For: batch})
			require.NoError(t, err)
			assert.False(t, cordoned.Results[0].Passed())
			assert.False(t, cordoned.Results[0].Acted)
			assert.Equal(t, "ACTIVE", s.Cloud.Host(chosen).Status)
			assert.True(t, cordoned.Results[1].Passed())
			assert.Equal(t, "DRAINING", s.Cloud.Host(warned).Status)

			s.Paused = activitytest.Pauses{}
			_, err = New(s.Set).CordonSource(t.Context(), Wait{For: batch})
			require.NoError(t, err)
			assert.Equal(t, "DRAINING", s.Cloud.Host(chosen).Status, "only the pause may have held it")
		})
	}
}

// The fence would hold these too, but only a drain that knows of its pause stops its deadlines.
func TestADrainThatAPauseHoldsSaysSo(t *testing.T) {
	s := activitytest.NewScene(t)
	s.Source, s.Paused.All = drain.Commands, core.Pauses{{By: "ops", Reason: "an incident"}}
	activities := New(s.Set)
	for _, step := range []activitytest.Step{activities.CordonSource, activities.TerminateEmptyInstances} {
		result, err := s.TakeStep(t.Context(), step, replacement(s))
		require.NoError(t, err)
		assert.Equal(t, core.Paused, result.Verdict.Reason)
	}
}
