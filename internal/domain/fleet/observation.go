package fleet

import (
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/observed"
)

// ObserveRequest is what a Fleet operation needs to know to take its next step.
type ObserveRequest struct {
	observed.FleetName
	Record  Record  `json:"record"`
	Request Request `json:"request"`
	// Resolved are kept until they are due, so that a lagging read cannot flip them back.
	Resolved *ResolvedVersions `json:"pins,omitempty"`
	Trend    Trend             `json:"trend,omitzero"`
	Drain    DrainWatch        `json:"drain"`
	Inside   ready.InsideGates `json:"inside,omitzero"`
	// AnyRoles is set if the spec turns the serving gate off.
	AnyRoles bool `json:"anyRoles,omitempty"`

	// Checks are read only while a replacement is due or under way.
	Checks checks.Request `json:"checks,omitzero"`

	// These are the spec's, with their defaults.
	Demand   *config.Demand   `json:"demand,omitempty"`
	Replace  config.Replace   `json:"replace,omitzero"`
	Fallback *config.Fallback `json:"fallback,omitempty"`
	Health   config.Health    `json:"health"`
}

// Observation answers an ObserveRequest.
type Observation struct {
	// Resolved are the last that could be resolved, and Unresolved why there are no newer ones.
	Resolved   *ResolvedVersions `json:"pins,omitempty"`
	Unresolved *core.Verdict     `json:"unresolved,omitempty"`
	// Members has one observation for each member of the record, in order.
	Members []Observed `json:"members,omitempty"`
	// Others carry the operation's tags, are not members, and are live or have instances left.
	Others []Observed `json:"others,omitempty"`
	// NewFleet has the desired capacity and the excluded pools with which a fleet would be launched, if the resolved request has none.
	NewFleet Observed `json:"newcomer,omitzero"`
	// Hold is set while a pause holds a replacement back.
	Hold *core.Verdict `json:"hold,omitempty"`
	// NextWindow is set while no maintenance window is open.
	NextWindow time.Time `json:"nextWindow,omitzero"`

	// Demand is Met if there is no source, or it gave a figure. Size.Target is the capacity that is wanted now.
	Demand core.Verdict   `json:"demand"`
	Trend  Trend          `json:"trend,omitzero"`
	Size   core.FleetSize `json:"size"`
	// Unchecked says what is left undone because instances' risks are not known, and why.
	Unchecked string `json:"unchecked,omitempty"`

	// Gate judges the capacity of the member that runs the resolved request.
	Gate    core.Verdict `json:"gate,omitzero"`
	Removal Removal      `json:"removal"`
	// Checks is nil if the request has none, or they were not due.
	Checks *core.Verdict `json:"checks,omitempty"`
	// Roles are where that member has to serve, as the successor of others.
	Roles    observed.Roles `json:"roles,omitzero"`
	Outdated OutdatedNodes  `json:"outdated,omitzero"`
}

// OutdatedNodes says whether the retiring fleets have any node with the taint for that, and any without.
type OutdatedNodes struct {
	Tainted   bool `json:"tainted,omitempty"`
	Untainted bool `json:"untainted,omitempty"`
}

// Fingerprint implements core.Fingerprinted.
func (s Observation) Fingerprint() core.Fingerprint {
	detail := core.Digest([]string{s.Gate.Message, s.Removal.Verdict.Message, s.Demand.Message, s.Unchecked, core.Digest(s.Size)})
	s.Gate.Message, s.Removal.Verdict.Message, s.Demand.Message, s.Unchecked = "", "", "", ""
	s.Size, s.Trend, s.NewFleet.Excluded = core.FleetSize{Target: s.Size.Target}, Trend{}, nil
	if s.Resolved != nil {
		s.Resolved = &ResolvedVersions{Hashes: s.Resolved.Hashes}
	}
	if s.Checks != nil {
		detail += core.Digest(s.Checks.Message)
		s.Checks = &core.Verdict{State: s.Checks.State, Reason: s.Checks.Reason}
	}
	if s.Unresolved != nil {
		s.Unresolved = &core.Verdict{State: s.Unresolved.State, Reason: s.Unresolved.Reason}
	}
	return core.Fingerprint{Facts: core.Digest(s), Detail: detail}
}

// Condition is what a read of EC2 makes of a member.
type Condition string

const (
	// Serving is a live fleet.
	Serving Condition = "Serving"
	// Unconfirmed is a fleet whose launch or cancel is too recent to show.
	Unconfirmed Condition = "Unconfirmed"
	// Retiring is a fleet that was cancelled by its operation.
	Retiring Condition = "Retiring"
	// Retired is such a fleet once it is empty.
	Retired Condition = "Retired"
	// Lost is a fleet that failed, or was cancelled by somebody else.
	Lost Condition = "Lost"
	// Vanished is a fleet that EC2 does not know.
	Vanished Condition = "Vanished"
	// Unlaunched is a launch that EC2 has refused every time.
	Unlaunched Condition = "Unlaunched"
)

// Observed is one fleet, as an observation found it.
type Observed struct {
	ID        string              `json:"id,omitempty"`
	Token     string              `json:"token,omitempty"`
	Hash      string              `json:"hash,omitempty"`
	Condition Condition           `json:"standing"`
	State     observed.FleetState `json:"state,omitempty"`
	Target    observed.Target     `json:"target"`
	Templates bool                `json:"templates,omitempty"`
	// Returned marks a former member that was taken for vanished, and is live.
	Returned bool `json:"returned,omitempty"`
	// Unfinished marks a fleet that Interlock cancelled, whose instances are still there.
	Unfinished bool `json:"unfinished,omitempty"`
	// Bare is set if EC2 counts no capacity in it.
	Bare bool `json:"bare,omitempty"`
	// Resizing is set while a modification is under way or has yet to show.
	Resizing bool `json:"resizing,omitempty"`
	// Cause quotes EC2 on why a fleet failed.
	Cause string `json:"cause,omitempty"`
	// HasExclusions is set if it has TagExcludedPools.
	HasExclusions bool `json:"detoured,omitempty"`
	// Unclaimed is set if it lacks TagInstallation.
	Unclaimed bool `json:"unclaimed,omitempty"`

	// Desired is set for the member that runs the resolved request, and for those that this is to replace.
	Desired *DesiredCapacity `json:"aim,omitempty"`
	// Excluded are the pools that it should leave out.
	Excluded *ExcludedPools `json:"detour,omitempty"`
}

// Orphaned reports whether a fleet that is not on record needs an operation to look after it.
func (s Observed) Orphaned() bool { return s.State.Live() || s.Unfinished }
