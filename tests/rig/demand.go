package rig

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"github.com/interlock-ops/interlock/internal/core"
)

// DemandEndpoint is a demand endpoint for the group render. Whom it calls busy, the cloud's record does too.
type DemandEndpoint struct {
	R   *Rig
	URL string

	Mu    sync.Mutex
	work  float64
	busy  []string
	Fault http.HandlerFunc
	Reads int
}

// ServeDemand starts a demand endpoint that reports some work.
func (r *Rig) ServeDemand(work float64) *DemandEndpoint {
	d := &DemandEndpoint{R: r, work: work, busy: []string{}}
	server := httptest.NewServer(d)
	r.Cleanup(server.Close)
	d.URL = server.URL
	return d
}

func (d *DemandEndpoint) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	type group struct {
		Work float64  `json:"work"`
		Busy []string `json:"busy"`
	}
	d.Mu.Lock()
	fault, render := d.Fault, group{d.work, d.busy}
	d.Reads++
	d.Mu.Unlock()
	if fault != nil {
		fault(w, request)
		return
	}
	_ = json.NewEncoder(w).Encode(map[string]map[string]group{"groups": {"render": render}}) // The reader may have gone.
}

// Set changes the work and the busy instances that the endpoint reports.
func (d *DemandEndpoint) Set(work float64, busy ...string) {
	d.Mu.Lock()
	defer d.Mu.Unlock()
	for _, id := range d.busy {
		d.R.Cloud.SetBusy(id, false)
	}
	for _, id := range busy {
		d.R.Cloud.SetBusy(id, true)
	}
	d.work, d.busy = work, append([]string{}, busy...)
}

// Sizes has a fleet follow the desk.
func (d *DemandEndpoint) Sizes(s Spec, fields ...string) Spec {
	return s.Demand(append(fields, "url: "+d.URL)...)
}

// Demand has a fleet follow a demand source, in place of a fixed capacity.
func (s Spec) Demand(fields ...string) Spec {
	return s.With("capacity", "").With("demand", "{max: 6, idle: 300ms, "+strings.Join(fields, ", ")+"}")
}

// AwaitSize waits until the operation is steady at a target, with so many instances in all.
func (r *Rig) AwaitSize(target, instances int) (status core.Status) {
	r.Helper()
	r.Eventually(fmt.Sprint("a target of ", target, " and ", instances, " instances"), func() bool {
		status = r.Status()
		return status.Phase == core.Steady && status.Size.Target == target && len(r.Cloud.Instances("")) == instances
	})
	return status
}
