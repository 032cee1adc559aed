package roll

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/sandbox"
	"github.com/interlock-ops/interlock/tests/rig"
)

const (
	a, b, c = rig.ZoneA, rig.ZoneB, rig.ZoneC
	// soon is a ready.timeout for a wait that is to halt.
	soon = "{timeout: 3s}"
)

func in(zones ...string) []string { return zones }

// terminated returns the instances that calls have had their group terminate, in order.
func terminated(r *rig.Rig) (ids []string) {
	for _, change := range r.Cloud.Record().Changes {
		if instance := change.Instance; instance != nil && instance.LetGo && !slices.Contains(ids, instance.ID) {
			ids = append(ids, instance.ID)
		}
	}
	return ids
}

// assertNonePicked checks that the group has terminated no instance by itself.
func assertNonePicked(r *rig.Rig) {
	r.Helper()
	for _, change := range r.Cloud.Record().Changes {
		if change.Instance != nil {
			assert.NotEqual(r, sandbox.ScaledIn, change.Instance.Ending, change.Instance.ID)
		}
	}
}

// gate is a check that fails while a test says so.
func gate(r *rig.Rig, fails func() bool) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if fails() {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	r.Cleanup(server.Close)
	return fmt.Sprintf("[{name: site, http: {url: %q}}]", server.URL)
}

func hasImage(r *rig.Rig, image string) bool {
	return slices.ContainsFunc(r.Layout(), func(member string) bool { return strings.HasSuffix(member, image) })
}

// heldAtSurge starts a roll, and returns while it has launched its first replacement and drained nothing.
func heldAtSurge(r *rig.Rig, spec rig.Spec) (release func()) {
	r.Helper()
	released := make(chan struct{})
	r.Submit(spec.With("checks", gate(r, func() bool {
		select {
		case <-released:
			return false
		default:
			return hasImage(r, rig.NewImage)
		}
	})))
	r.Await(core.Waiting, "CheckFailing")
	return func() { close(released) }
}

func newest(r *rig.Rig) sandbox.Instance {
	members := r.Cloud.Members(rig.Group)
	return members[len(members)-1]
}

func awaitSuccess(r *rig.Rig) core.Status {
	r.Helper()
	return rig.Decode[core.Status](r, r.Interlock(0, "wait", r.ID, "-o", "json").Stdout)
}

// restartSweeping gives the rig a worker that sweeps often.
func restartSweeping(r *rig.Rig) {
	r.StopWorker()
	r.Settings.Poll.Sweep = 500 * time.Millisecond
	r.StartWorker()
}
