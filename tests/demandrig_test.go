package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"github.com/interlock-ops/interlock/internal/model"
)

// desk is a demand endpoint for the group render. Whom it calls busy, the cloud's record does too.
type desk struct {
	r   *rig
	url string

	mu    sync.Mutex
	work  float64
	busy  []string
	fault http.HandlerFunc
	reads int
}

func (r *rig) desk(work float64) *desk {
	d := &desk{r: r, work: work, busy: []string{}}
	server := httptest.NewServer(d)
	r.Cleanup(server.Close)
	d.url = server.URL
	return d
}

func (d *desk) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	type group struct {
		Work float64  `json:"work"`
		Busy []string `json:"busy"`
	}
	d.mu.Lock()
	fault, render := d.fault, group{d.work, d.busy}
	d.reads++
	d.mu.Unlock()
	if fault != nil {
		fault(w, request)
		return
	}
	_ = json.NewEncoder(w).Encode(map[string]map[string]group{"groups": {"render": render}}) // The reader may have gone.
}

func (d *desk) set(work float64, busy ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, id := range d.busy {
		d.r.cloud.SetBusy(id, false)
	}
	for _, id := range busy {
		d.r.cloud.SetBusy(id, true)
	}
	d.work, d.busy = work, append([]string{}, busy...)
}

// fail has it answer with a status and a body, or with 0 work again.
func (d *desk) fail(status int, body string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fault = nil; status != 0 {
		d.fault = func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
	}
}

// afterMore waits for so many reads that demand.idle has passed twice over.
func (d *desk) afterMore() {
	const more = 10
	reads := func() int {
		d.mu.Lock()
		defer d.mu.Unlock()
		return d.reads
	}
	before := reads()
	d.r.eventually("more reads of the demand", func() bool { return reads() >= before+more })
}

// sizes has a fleet follow the desk.
func (d *desk) sizes(s spec, fields ...string) spec {
	return s.demand(append(fields, "url: "+d.url)...)
}

func (s spec) demand(fields ...string) spec {
	return s.with("capacity", "").with("demand", "{max: 6, idle: 300ms, "+strings.Join(fields, ", ")+"}")
}

// awaitSize waits until the operation is steady at a target, with so many instances in all.
func (r *rig) awaitSize(target, instances int) (status model.Status) {
	r.Helper()
	r.eventually(fmt.Sprint("a target of ", target, " and ", instances, " instances"), func() bool {
		status = r.status()
		return status.Phase == model.Steady && status.Size.Target == target && len(r.cloud.Instances("")) == instances
	})
	return status
}

// targets lists those that a fleet has had, in order.
func (r *rig) targets(fleetID string) (targets []float64) {
	for _, change := range r.cloud.Record().Changes {
		if fleet := change.Fleet; fleet != nil && fleet.ID == fleetID && (len(targets) == 0 || targets[len(targets)-1] != fleet.Target.Total()) {
			targets = append(targets, fleet.Target.Total())
		}
	}
	return targets
}
