package tests

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// only requires that one fleet is live, of this image and size, and that no other instance is left.
func (r *rig) only(image string, instances int) sandbox.Fleet {
	r.Helper()
	live := r.cloud.LiveFleets()
	require.Len(r, live, 1)
	assert.Equal(r, image, live[0].Launches[0].Image)
	assert.Len(r, r.cloud.Instances(live[0].ID), instances)
	assert.Len(r, r.cloud.Instances(""), instances, "instances of all fleets")
	return live[0]
}

// serving brings up a fleet, and returns it.
func (r *rig) serving(s spec) sandbox.Fleet {
	r.Helper()
	r.apply(0, s)
	live := r.cloud.LiveFleets()
	return live[len(live)-1]
}

// hold keeps every drain command running until release is called.
func (r *rig) hold() (release func()) {
	r.cloud.OnCommand(func(sandbox.Command) sandbox.Result { return sandbox.Result{Hold: true} })
	return func() { r.cloud.OnCommand(nil) }
}

func (r *rig) failCommands() {
	r.cloud.OnCommand(func(sandbox.Command) sandbox.Result {
		return sandbox.Result{ExitCode: 7, Stderr: "frame 12 is not saved"}
	})
}

func (r *rig) awaitCommands(n int) []sandbox.Command {
	r.Helper()
	r.eventually(fmt.Sprint(n, " commands"), func() bool { return len(r.cloud.Commands()) >= n })
	return r.cloud.Commands()
}

// relaunched waits for a steady fleet other than the one given.
func (r *rig) relaunched(lost string) (id string) {
	r.Helper()
	r.eventually("a new fleet", func() bool {
		status := r.status()
		if status.Phase == model.Steady {
			id = status.Resources[0].ID
		}
		return id != "" && id != lost
	})
	return id
}

func eachAPI(t *testing.T, test func(*rig, api)) {
	t.Helper()
	t.Parallel()
	for _, api := range apis {
		t.Run(api.name, func(t *testing.T) { test(newRig(t), api) })
	}
}

func (r *rig) protect(id string) {
	r.cloud.Tune(func(o *sandbox.Options) { o.ReadLag = 0 })
	r.cloud.EditInstance(id, func(i *sandbox.Instance) { i.Tags[model.TagProtect] = "true" })
}

func (r *rig) requireNoneTerminated() {
	r.Helper()
	require.Zero(r, r.cloud.Record().Count("TerminateInstances"))
}

func (r *rig) ids(fleetID string) (ids []string) {
	for _, instance := range r.cloud.Instances(fleetID) {
		ids = append(ids, instance.ID)
	}
	return ids
}
