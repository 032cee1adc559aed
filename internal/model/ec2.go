package model

import (
	"fmt"
	"strings"
	"time"
)

// Tags that Interlock writes or reads.
const (
	TagOwner = "interlock:owner"
	TagName  = "interlock:name"
	TagHash  = "interlock:hash"
	// TagLaunch holds the launch's token, by which a fleet or a snapshot is known whose id was lost with a reply.
	TagLaunch = "interlock:launch"
	// TagTemplates marks a fleet that has launch templates of its own, to be deleted after it.
	TagTemplates = "interlock:templates"
	// TagRetired marks a fleet that Interlock cancelled, and so meant to drain.
	TagRetired = "interlock:retired"
	// TagDetoured marks a fleet that has at some time been kept out of a spot pool, and so may still be.
	TagDetoured = "interlock:detoured"
	TagProtect  = "interlock:protect"
	// TagRebalance overrides the setting interruptions.rebalance.
	TagRebalance = "interlock:rebalance"
	// TagMigration holds the id of the operation that took a snapshot.
	TagMigration = "interlock:migration"
	// TagGroup is how Auto Scaling marks its instances.
	TagGroup = "aws:autoscaling:groupName"
)

// Capacity is an amount in a fleet's own units, by market.
type Capacity[N int | float64] struct {
	Spot     N `json:"spot"`
	OnDemand N `json:"onDemand"`
}

// Total is the amount in both markets.
func (c Capacity[N]) Total() N { return c.Spot + c.OnDemand }

// Exceeds reports whether c is more than other in either market.
func (c Capacity[N]) Exceeds(other Capacity[N]) bool {
	return c.Spot > other.Spot || c.OnDemand > other.OnDemand
}

// Within is c, but in neither market more than limit.
func (c Capacity[N]) Within(limit Capacity[N]) Capacity[N] {
	return Capacity[N]{min(c.Spot, limit.Spot), min(c.OnDemand, limit.OnDemand)}
}

func (c Capacity[N]) String() string {
	if c.OnDemand == 0 {
		return fmt.Sprint(c.Spot)
	}
	return fmt.Sprintf("%v (%v on-demand)", c.Total(), c.OnDemand)
}

// Target is the capacity that a fleet is asked for.
type Target = Capacity[int]

// FleetState is a fleet's state in EC2's words, which differ between the two fleet APIs.
type FleetState string

// Live reports whether the fleet still launches instances.
func (s FleetState) Live() bool { return s == "submitted" || s == "active" || s == "modifying" }

// Active reports whether the fleet may be modified.
func (s FleetState) Active() bool { return s == "active" }

// Dead is not the opposite of Live: a state that is unknown is neither.
func (s FleetState) Dead() bool {
	return s == "failed" || strings.HasPrefix(string(s), "cancelled") || strings.HasPrefix(string(s), "deleted")
}

// Lingering reports whether the fleet is dead but was left with its instances running.
func (s FleetState) Lingering() bool { return strings.HasSuffix(string(s), "_running") }

// IsSpotFleet tells a Spot Fleet's id from an EC2 Fleet's.
func IsSpotFleet(id string) bool { return strings.HasPrefix(id, "sfr-") }

// Fleet is a Spot Fleet or an EC2 Fleet, as EC2 describes it.
type Fleet struct {
	ID    string
	State FleetState
	// Type is maintain, request or instant.
	Type      string
	Target    Target
	Fulfilled Capacity[float64]
	// OnDemandByDefault is set if what the total leaves over is on-demand, and not spot.
	OnDemandByDefault bool
	Tags              map[string]string
	Created           time.Time
	// Unit is what capacity counts when it is not instances or weights: vcpu or memory-mib.
	Unit    string
	Weights []Weight
	// Templated is set if it launches from launch templates, and so can launch on-demand instances.
	Templated bool
}

// Weight is what an instance of one launch specification counts for. An empty
// field matches any instance.
type Weight struct {
	InstanceType string   `json:"instanceType,omitempty"`
	SubnetIDs    []string `json:"subnetIds,omitempty"`
	Units        float64  `json:"units"`
}

// Instance is an EC2 instance.
type Instance struct {
	ID, State, Type, Zone, SubnetID, VPCID string
	// FleetID is the fleet that EC2 says it belongs to.
	FleetID                      string
	Spot, Windows, PublicAddress bool
	Launched                     time.Time
	Tags                         map[string]string
	// Volumes has the state of each EBS volume's attachment.
	Volumes map[string]string

	// Units is what it counts for in its fleet, or 0 if that is not known.
	Units float64
	// ChecksPassed is set only by a read that asked for status checks.
	ChecksPassed bool
	// Fate is set only by a fleet's survey.
	Fate Fate
}

// Gone reports whether the instance is past saving.
func (i Instance) Gone() bool { return Life{State: i.State}.Gone() }

// Up reports whether the instance counts towards its fleet's capacity.
func (i Instance) Up() bool { return i.State == "pending" || i.State == "running" }

// Protected reports whether its tag exempts the instance from voluntary drains.
func (i Instance) Protected() bool {
	value, tagged := i.Tags[TagProtect]
	return tagged && !strings.EqualFold(value, "false")
}
