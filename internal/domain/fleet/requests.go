package fleet

import "github.com/interlock-ops/interlock/internal/observed"

// LaunchRequest asks for the fleet of one member of a record.
type LaunchRequest struct {
	observed.FleetName
	Record   Record           `json:"record"`
	Member   Member           `json:"member"`
	Request  Request          `json:"request"`
	Resolved ResolvedVersions `json:"pins"`
	// MayAdopt makes an unrecorded fleet a reason to look again, and not to halt.
	MayAdopt bool `json:"mayAdopt,omitempty"`
}

// ResizeRequest asks for a new target, with no instance terminated by EC2.
type ResizeRequest struct {
	observed.FleetRef
	Target observed.Target `json:"target"`
	// Reroute, if set, also gives the fleet the offers that it would have if it were launched so.
	Reroute *LaunchRequest `json:"reroute,omitempty"`
}

// CancelRequest asks for a fleet to be cancelled with its instances left running.
type CancelRequest struct {
	observed.FleetRef
	// Successor, if set, must be ready at Target. Predecessor, if set, must be live.
	Successor   string          `json:"successor,omitempty"`
	Target      observed.Target `json:"target,omitzero"`
	Predecessor string          `json:"predecessor,omitempty"`
	// The successor must serve in Roles and in those that the fleet has now, unless AnyRoles is set.
	Roles    observed.Roles `json:"roles,omitzero"`
	AnyRoles bool           `json:"anyRoles,omitempty"`
}

// TaintRequest asks for the nodes of some fleets to be tainted as outdated, or no longer.
type TaintRequest struct {
	Region   string   `json:"region"`
	FleetIDs []string `json:"fleetIds"`
	Tainted  bool     `json:"tainted"`
}

// DeleteTemplatesRequest asks for the launch templates of a former member to be deleted.
type DeleteTemplatesRequest struct {
	observed.FleetName
	Former Former `json:"former"`
}
