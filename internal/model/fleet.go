package model

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
)

// FleetName says which Fleet operation is meant.
type FleetName struct {
	Region string `json:"region"`
	Name   string `json:"name"`
}

// OperationID is the id of the workflow that manages the fleet.
func (n FleetName) OperationID() string { return "fleet/" + n.Region + "/" + n.Name }

// FleetRequest is the user's request, for one of the two fleet APIs.
type FleetRequest struct {
	SpotFleet json.RawMessage `json:"spotFleet,omitempty"`
	EC2Fleet  json.RawMessage `json:"ec2Fleet,omitempty"`
}

// JSON returns whichever of the two is set.
func (r FleetRequest) JSON() json.RawMessage {
	if r.SpotFleet != nil {
		return r.SpotFleet
	}
	return r.EC2Fleet
}

// Split parts a capacity between the markets as the request does.
func (r FleetRequest) Split(capacity int) (t Target) {
	t.Spot, t.OnDemand = (&config.Fleet{SpotFleet: r.SpotFleet, EC2Fleet: r.EC2Fleet}).Target(capacity)
	return t
}

// Pins fix everything in a request that can move under it.
type Pins struct {
	// Templates has one entry for each launch template config, in order.
	Templates []TemplatePin `json:"templates,omitempty"`
	// Images maps each resolve:ssm: reference of a launch specification to its AMI.
	Images map[string]string `json:"images,omitempty"`
	// Hashes are the pinned request's hashes in every known version, newest first.
	Hashes     []string    `json:"hashes"`
	Placements []Placement `json:"placements"`
	At         time.Time   `json:"at"`
}

// Hash is the hash that a new fleet is tagged with.
func (p *Pins) Hash() string { return p.Hashes[0] }

// Match reports whether a fleet with this hash runs the pinned request.
func (p *Pins) Match(hash string) bool { return p != nil && slices.Contains(p.Hashes, hash) }

// CopiesTemplates reports whether a launch needs launch templates of its own.
func (p *Pins) CopiesTemplates() bool {
	return slices.ContainsFunc(p.Templates, func(t TemplatePin) bool { return t.Image != "" })
}

// TemplatePin is one numbered version of a launch template.
type TemplatePin struct {
	ID      string `json:"id"`
	Version int64  `json:"version"`
	// Image is set if the version names its AMI by an SSM parameter. Only instant
	// fleets accept that, so the launch uses a copy with this AMI.
	Image string `json:"image,omitempty"`
}

// Member is a fleet that an operation has launched, tried to launch, or adopted.
type Member struct {
	// Token is recorded before the launch. ID is empty until EC2 has answered.
	Token string `json:"token"`
	ID    string `json:"id,omitempty"`
	Hash  string `json:"hash,omitempty"`
	// Launched is the target sent with Token, which every repeat must send again.
	Launched Target `json:"launched"`
	// Tried is set once a launch may have worked.
	Tried bool `json:"tried,omitempty"`
	// Missed is since when EC2 has not listed it.
	Missed time.Time `json:"missed,omitzero"`
	// Templates is set if it has launch templates of its own.
	Templates bool `json:"templates,omitempty"`

	// Trial marks a replacement that has yet to pass its gates, and may be discarded.
	Trial bool `json:"trial,omitempty"`
	// Proven marks a fleet of which an instance has passed the gates, and Verified is how much of what it needs has.
	Proven   bool   `json:"proven,omitempty"`
	Verified Target `json:"verified,omitzero"`

	// Aim is that of the latest survey, and Detour the one that EC2 has been told of.
	Aim    Aim     `json:"aim,omitzero"`
	Detour *Detour `json:"detour,omitempty"`

	// Resize is a modification that EC2 accepted and does not show yet.
	Resize *Resize `json:"resize,omitempty"`

	// CancelTried is when a cancel may have been sent, and Cancelled whether it is known to have worked.
	CancelTried time.Time `json:"cancelTried,omitzero"`
	Cancelled   bool      `json:"cancelled,omitempty"`
	// Replaced marks a fleet that is drained only while a proven one serves.
	Replaced bool `json:"replaced,omitempty"`
	// PoolSize is the most instances it has had since its drains began.
	PoolSize int `json:"poolSize,omitempty"`
}

// Is reports whether a fleet is this member's.
func (m Member) Is(fleet Fleet) bool {
	if m.ID != "" {
		return m.ID == fleet.ID
	}
	return m.Token == fleet.Tags[TagLaunch]
}

// Resize is a change of target, and when it was accepted.
type Resize struct {
	Target Target    `json:"target"`
	At     time.Time `json:"at"`
}

// Former is a fleet that is a member no longer.
type Former struct {
	Member
	// Ended is its last Standing.
	Ended Standing `json:"ended"`
}

// FleetRecord is a Fleet operation's own account of what it holds and wants.
type FleetRecord struct {
	Members []Member `json:"members,omitempty"`
	Former  []Former `json:"former,omitempty"`
	// Capacity is wanted now. Declared is the spec's, which a scale leaves behind, or -1 for one with demand.
	Capacity   int  `json:"capacity"`
	Declared   int  `json:"declared"`
	Destroying bool `json:"destroying,omitempty"`
}

// Declare takes a spec's capacity. One that has not changed keeps a later scale, and demand starts from what there is.
func (r *FleetRecord) Declare(spec *config.Fleet) {
	if spec.Demand != nil {
		r.Declared = -1
	} else if capacity := spec.DesiredCapacity(); capacity != r.Declared {
		r.Capacity, r.Declared = capacity, capacity
	}
}

// Knows reports whether a fleet is, or was, a member.
func (r *FleetRecord) Knows(fleet Fleet) bool {
	return slices.ContainsFunc(r.Members, func(m Member) bool { return m.Is(fleet) }) ||
		slices.ContainsFunc(r.Former, func(f Former) bool { return f.Is(fleet) })
}

// Standing is what a look at EC2 makes of a member.
type Standing string

const (
	// Serving is a live fleet.
	Serving Standing = "Serving"
	// Unconfirmed is a fleet whose launch or cancel is too recent to show.
	Unconfirmed Standing = "Unconfirmed"
	// Retiring is a fleet that was cancelled by its operation.
	Retiring Standing = "Retiring"
	// Retired is such a fleet once it is empty.
	Retired Standing = "Retired"
	// Lost is a fleet that failed, or was cancelled by somebody else.
	Lost Standing = "Lost"
	// Vanished is a fleet that EC2 does not know.
	Vanished Standing = "Vanished"
	// Unlaunched is a launch that EC2 has refused every time.
	Unlaunched Standing = "Unlaunched"
)

// Sighting is one fleet, as a survey found it.
type Sighting struct {
	ID        string     `json:"id,omitempty"`
	Token     string     `json:"token,omitempty"`
	Hash      string     `json:"hash,omitempty"`
	Standing  Standing   `json:"standing"`
	State     FleetState `json:"state,omitempty"`
	Target    Target     `json:"target"`
	Templates bool       `json:"templates,omitempty"`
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
	// Detoured is set if it has TagDetoured.
	Detoured bool `json:"detoured,omitempty"`

	// Aim is set for the member that runs the pinned request, and for those that this is to replace.
	Aim *Aim `json:"aim,omitempty"`
	// Detour is the one that it should be on.
	Detour *Detour `json:"detour,omitempty"`
}

// Orphaned reports whether a fleet that is not on record needs an operation to look after it.
func (s Sighting) Orphaned() bool { return s.State.Live() || s.Unfinished }

// Launch asks for the fleet of one member of a record.
type Launch struct {
	FleetName
	Record  FleetRecord  `json:"record"`
	Member  Member       `json:"member"`
	Request FleetRequest `json:"request"`
	Pins    Pins         `json:"pins"`
	// MayAdopt makes an unrecorded fleet a reason to look again, and not to halt.
	MayAdopt bool `json:"mayAdopt,omitempty"`
}

// FleetRef names one of an operation's fleets.
type FleetRef struct {
	FleetName
	ID string `json:"id"`
}

// ResizeFleet asks for a new target, with no instance terminated by EC2.
type ResizeFleet struct {
	FleetRef
	Target Target `json:"target"`
	// Reroute, if set, also gives the fleet the offers that it would have if it were launched so.
	Reroute *Launch `json:"reroute,omitempty"`
}

// CancelFleet asks for a fleet to be cancelled with its instances left running.
type CancelFleet struct {
	FleetRef
	// Successor, if set, must be ready at Target. Predecessor, if set, must be live.
	Successor   string `json:"successor,omitempty"`
	Target      Target `json:"target,omitzero"`
	Predecessor string `json:"predecessor,omitempty"`
}

// DeleteTemplates asks for the launch templates of a former member to be deleted.
type DeleteTemplates struct {
	FleetName
	Former Former `json:"former"`
}
