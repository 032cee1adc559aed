package fleet

import (
	"fmt"
	"net/http"

	"github.com/interlock-ops/interlock/tests/rig"
)

// failDemand has it answer with a status and a body, or with 0 work again.
func failDemand(d *rig.DemandEndpoint, status int, body string) {
	d.Mu.Lock()
	defer d.Mu.Unlock()
	if d.Fault = nil; status != 0 {
		d.Fault = func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
	}
}

// afterMoreReads waits for so many reads that demand.idle has passed twice over.
func afterMoreReads(d *rig.DemandEndpoint) {
	const more = 10
	reads := func() int {
		d.Mu.Lock()
		defer d.Mu.Unlock()
		return d.Reads
	}
	before := reads()
	d.R.Eventually("more reads of the demand", func() bool { return reads() >= before+more })
}

// targets lists those that a fleet has had, in order.
func targets(r *rig.Rig, fleetID string) (targets []float64) {
	for _, change := range r.Cloud.Record().Changes {
		if fleet := change.Fleet; fleet != nil && fleet.ID == fleetID && (len(targets) == 0 || targets[len(targets)-1] != fleet.Target.Total()) {
			targets = append(targets, fleet.Target.Total())
		}
	}
	return targets
}
