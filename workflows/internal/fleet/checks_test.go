package fleet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
)

// replacing has a fleet in each part, and an observation that picks an instance of each without a word on the checks.
func replacing() reconciler {
	replaced := fleet.Member{ID: "replaced"}
	replaced.SendCancel(time.Unix(1, 0), true)
	replaced.ConfirmCancel()
	cancelled := fleet.Member{ID: "cancelled"}
	cancelled.ConfirmCancel()

	r := reconciler{runbook: &runbook{spec: &config.Fleet{Checks: []config.Check{{}}}}}
	r.Record.Members = []fleet.Member{{ID: "making room"}, replaced, cancelled, {ID: "wanted"}}
	r.wanted = &member{Member: r.Record.Member("wanted")}
	for _, m := range r.Record.Members {
		r.state.Removal.Submit = append(r.state.Removal.Submit, fleet.Submission{FleetID: m.ID})
	}
	return r
}

// During a rolling upgrade, a worker that knows no checks may be the one that observes the fleet.
func TestAReplacementDrainsNothingThatWasPickedWithoutTheChecks(t *testing.T) {
	all := []string{"making room", "replaced", "cancelled", "wanted"}
	cases := []struct {
		name    string
		change  func(*reconciler)
		drained []string
	}{
		{"the checks were not read", func(*reconciler) {}, []string{"cancelled", "wanted"}},
		{"the checks were read", func(r *reconciler) { r.state.Checks = &core.Verdict{State: core.Met} }, all},
		{"the checks are waived", func(r *reconciler) { r.ChecksWaiver = &core.Waiver{} }, all},
		{"the spec has no checks", func(r *reconciler) { r.spec.Checks = nil }, all},
		{"the fleet is being destroyed", func(r *reconciler) { r.Record.Destroying = true }, all},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			r := replacing()
			c.change(&r)

			var drained []string
			for _, submission := range r.checkedRemoval().Submit {
				drained = append(drained, submission.FleetID)
			}
			assert.Equal(t, c.drained, drained)
		})
	}
}
