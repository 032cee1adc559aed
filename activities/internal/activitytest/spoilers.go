package activitytest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// Spoilers take one proof away each.
type Spoilers map[string]func(*testing.T, *Scene)

// Blind adds a spoiler for each way in which these reads can fail to answer.
func (all Spoilers) Blind(actions ...string) Spoilers {
	for _, action := range actions {
		for _, mode := range []sandbox.Mode{sandbox.Empty, sandbox.FailBefore, sandbox.Denied} {
			all[fmt.Sprint(action, " ", mode)] = func(_ *testing.T, s *Scene) { s.Cloud.Inject(sandbox.Fault{Action: action, Mode: mode}) }
		}
	}
	return all
}

// Stale adds a spoiler for each of these reads, which then shows the world as it was before the scene changed it.
func (all Spoilers) Stale(actions ...string) Spoilers {
	for _, action := range actions {
		all[action+" Stale"] = func(_ *testing.T, s *Scene) {
			s.Cloud.Inject(sandbox.Fault{Action: action, Mode: sandbox.Stale, Delay: time.Minute})
		}
	}
	return all
}

// Paused adds a spoiler for a pause, and one for not knowing whether there is any.
func (all Spoilers) Paused() Spoilers {
	for name, pauses := range holding() {
		all[name] = func(_ *testing.T, s *Scene) { s.Paused = pauses }
	}
	return all
}

// Check requires that act makes its call when it has every proof, and not after any spoiler.
func (all Spoilers) Check(t *testing.T, call string, act func(context.Context, *Scene) error) {
	t.Helper()
	all.CheckIn(t, NewScene, call, act)
}

// CheckIn is Check, in a scene of the caller's. The calls that set it up do not count.
func (all Spoilers) CheckIn(t *testing.T, set func(*testing.T) *Scene, call string, act func(context.Context, *Scene) error) {
	t.Helper()
	whole := set(t)
	before := whole.Cloud.Record().Count(call)
	require.NoError(t, act(t.Context(), whole))
	require.Equal(t, before+1, whole.Cloud.Record().Count(call))
	for name, spoil := range all {
		t.Run(name, func(t *testing.T) {
			s := set(t)
			spoil(t, s)
			require.Error(t, act(t.Context(), s))
			assert.Equal(t, before, s.Cloud.Record().Count(call))
		})
	}
}

// Disown gives the old fleet to another owner.
func Disown(_ *testing.T, s *Scene) {
	s.Cloud.EditFleet(s.Old.ID, func(f *sandbox.Fleet) { f.Tags[observed.TagOwner] = "staging" })
}
