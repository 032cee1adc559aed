// Package fleet is the runbook of the Fleet kind: keep one fleet running the
// spec's request, and drain whatever has to go. Start at reconcile.go.
package fleet

import (
	"bytes"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/workflows/internal/checks"
	"github.com/interlock-ops/interlock/workflows/internal/drainclient"
	"github.com/interlock-ops/interlock/workflows/internal/op"
)

// runbook is a Fleet operation's memory.
type runbook struct {
	Record   fleet.Record            `json:"record"`
	Resolved *fleet.ResolvedVersions `json:"pins,omitempty"`
	Drain    fleet.DrainWatch        `json:"drain"`
	Trend    fleet.Trend             `json:"trend,omitzero"`
	Shards   drainclient.Client      `json:"orders"`
	// Losses are the recent fleets that ended by another hand.
	Losses []Loss `json:"losses,omitempty"`
	// Rejected is the replacement that never got ready. It is not tried again unasked.
	Rejected *Rejection `json:"rejected,omitempty"`
	// MayAdopt is the latest apply's leave to adopt. It lapses once the fleet is
	// steady: a namesake that turns up later is new to whoever gave it.
	MayAdopt bool `json:"mayAdopt,omitempty"`
	// OutsideResizes are when somebody else was seen to have changed a fleet's target.
	OutsideResizes []time.Time `json:"outsideResizes,omitempty"`
	// Tainted is set while old nodes may be tainted as outdated, and Halted if the last reconcile halted.
	Tainted bool `json:"tainted,omitempty"`
	Halted  bool `json:"halted,omitempty"`
	// ChecksWaiver lets the present replacement go on without its checks.
	ChecksWaiver *core.Waiver `json:"checksWaiver,omitempty"`
	Checks       checks.Gate  `json:"checks,omitzero"`

	spec *config.Fleet
}

// drainPolicy is for the drains that a notice begins.
func (r *runbook) drainPolicy() (config.DrainPolicy, error) {
	if r.spec == nil {
		return config.DrainPolicy{}, nil
	}
	return r.spec.Drain, nil
}

// Apply implements op.Runbook.
func (r *runbook) Apply(o *op.Op, spec *config.Fleet, changed bool) {
	before := r.spec
	r.spec = spec
	r.Shards.Bind(spec.Region, spec.Name)
	if before == nil && !changed {
		return // The same operation, in a new run.
	}
	r.MayAdopt = spec.Adopt
	if r.Record.Destroying {
		r.Record.Destroying, changed = false, true
		o.NewGeneration()
	}
	if changed {
		r.Record.Declare(spec)
		r.resetChecks()
		r.Losses, r.Rejected, r.OutsideResizes = nil, nil, nil
	}
	switch {
	case before == nil:
		r.Drain.SkipBefore(o.Now())
	case !bytes.Equal(requestOf(before).JSON(), requestOf(spec).JSON()):
		r.Resolved = nil
	case r.Resolved != nil:
		r.Resolved.At = time.Time{} // They are due.
	}
}

// firstRequest is what a first observation must answer for a spec and a record.
func firstRequest(spec *config.Fleet, record fleet.Record) fleet.ObserveRequest {
	return (&runbook{spec: spec, Record: record}).observeRequest()
}

func (r *runbook) observeRequest() fleet.ObserveRequest {
	spec := r.spec
	request := fleet.ObserveRequest{
		FleetName: nameOf(spec),
		Record:    r.Record,
		Request:   requestOf(spec),
		Resolved:  r.Resolved,
		Trend:     r.Trend,
		Drain:     r.Drain,
		Inside:    ready.Inside(spec.Ready, spec.Name),
		AnyRoles:  !spec.Ready.ChecksServing(),
		Replace:   spec.Replace,
		Health:    spec.Health.WithDefaults(),
	}
	request.Drain.Budget = spec.Drain.WithDefaults().Budget
	request.Drain.Revision = r.revision()
	request.Drain.Graceful = len(spec.Drain.Commands) > 0
	if spec.Demand != nil {
		request.Demand = new(spec.Demand.WithDefaults(spec.Name))
	}
	if spec.OnDemandFallback != nil {
		request.Fallback = new(spec.OnDemandFallback.WithDefaults())
	}
	return request
}

// nameOf says which operation a spec is for.
func nameOf(spec *config.Fleet) observed.FleetName {
	return observed.FleetName{Region: spec.Region, Name: spec.Name}
}

// requestOf is a spec's request to AWS.
func requestOf(spec *config.Fleet) fleet.Request {
	return fleet.Request{SpotFleet: spec.SpotFleet, EC2Fleet: spec.EC2Fleet}
}

func (r *runbook) ref(fleetID string) observed.FleetRef {
	return observed.FleetRef{FleetName: nameOf(r.spec), ID: fleetID}
}

// timeout bounds each wait for EC2.
func (r *runbook) timeout() time.Duration { return time.Duration(r.spec.Ready.WithDefaults().Timeout) }
