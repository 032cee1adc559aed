package fleet

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Request is the user's request, for one of the two fleet APIs.
type Request struct {
	SpotFleet json.RawMessage `json:"spotFleet,omitempty"`
	EC2Fleet  json.RawMessage `json:"ec2Fleet,omitempty"`
}

// JSON returns whichever of the two is set.
func (r Request) JSON() json.RawMessage {
	if r.SpotFleet != nil {
		return r.SpotFleet
	}
	return r.EC2Fleet
}

// Split parts a capacity between the markets as the request does.
func (r Request) Split(capacity int) (t observed.Target) {
	t.Spot, t.OnDemand = (&config.Fleet{SpotFleet: r.SpotFleet, EC2Fleet: r.EC2Fleet}).Target(capacity)
	return t
}

// ResolvedVersions fix everything in a request that can move under it.
type ResolvedVersions struct {
	// Templates has one entry for each launch template config, in order.
	Templates []TemplateVersion `json:"templates,omitempty"`
	// Images maps each resolve:ssm: reference of a launch specification to its AMI.
	Images map[string]string `json:"images,omitempty"`
	// Hashes are the resolved request's hashes in every known version, newest first.
	Hashes     []string             `json:"hashes"`
	Placements []observed.Placement `json:"placements"`
	At         time.Time            `json:"at"`
}

// Hash is the hash that a new fleet is tagged with.
func (p *ResolvedVersions) Hash() string { return p.Hashes[0] }

// Match reports whether a fleet with this hash runs the resolved request.
func (p *ResolvedVersions) Match(hash string) bool {
	return p != nil && slices.Contains(p.Hashes, hash)
}

// CopiesTemplates reports whether a launch needs launch templates of its own.
func (p *ResolvedVersions) CopiesTemplates() bool {
	return slices.ContainsFunc(p.Templates, func(t TemplateVersion) bool { return t.Image != "" })
}

// TemplateVersion is one numbered version of a launch template.
type TemplateVersion struct {
	ID      string `json:"id"`
	Version int64  `json:"version"`
	// Image is set if the version names its AMI by an SSM parameter. Only instant
	// fleets accept that, so the launch uses a copy with this AMI.
	Image string `json:"image,omitempty"`
}
