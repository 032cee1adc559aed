package observed

import (
	"fmt"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/internal/core"
)

// FleetName says which Fleet operation is meant.
type FleetName struct {
	Region string `json:"region"`
	Name   string `json:"name"`
}

// OperationID is the id of the workflow that manages the fleet.
func (n FleetName) OperationID() string { return "fleet/" + n.Region + "/" + n.Name }

// FleetRef names one of an operation's fleets.
type FleetRef struct {
	FleetName
	ID string `json:"id"`
}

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
	// Rebalances is set if EC2 launches a successor to each instance that it marks as at risk, and leaves the marked one running.
	Rebalances bool
	// StopsInstances is set if an interruption stops or hibernates an instance. A cancel terminates those.
	StopsInstances bool
	// TargetGroups are those in which EC2 registers its instances, as a Registration names them.
	TargetGroups []string
}

// Weight is what an instance of one launch specification counts for. An empty
// field matches any instance.
type Weight struct {
	InstanceType string   `json:"instanceType,omitempty"`
	SubnetIDs    []string `json:"subnetIds,omitempty"`
	Units        float64  `json:"units"`
}

// Tagged reports whether a fleet carries an installation's tags for this name.
func Tagged(fleet Fleet, owner, name string) bool {
	return fleet.Tags[TagOwner] == owner && fleet.Tags[TagName] == name
}

// Owned proves that a recorded fleet may be changed: its tags must agree with the record.
func Owned(ref FleetRef, fleet *Fleet, owner string) (core.Evidence, core.Verdict) {
	if fleet == nil {
		return core.Evidence{}, core.Pendingf(core.FleetUnconfirmed, "EC2 does not list %s", ref.ID)
	}
	tags := fmt.Sprintf("%s=%s, %s=%s", TagOwner, owner, TagName, ref.Name)
	if !Tagged(*fleet, owner, ref.Name) {
		return core.Evidence{}, core.Blockedf(core.NotOwned, "%s is no longer tagged %s", ref.ID, tags).
			WithRemedy(fmt.Sprintf("Put the tags back, or type `interlock adopt %s %s`.", ref.OperationID(), ref.ID))
	}
	return core.Evidence{Proof: core.ProofOwned, Detail: ref.ID + " is on record, and tagged " + tags}, core.Metf("")
}

// Needs reports whether a fleet would be short of its target without an instance of so many units.
func Needs(fleet Fleet, instance Instance, units float64) bool {
	excess := Capacity[float64]{
		Spot:     fleet.Fulfilled.Spot - float64(fleet.Target.Spot),
		OnDemand: fleet.Fulfilled.OnDemand - float64(fleet.Target.OnDemand),
	}
	return fleet.State.Live() && units > *MarketOf(&excess, instance)+Slack
}

// Slack absorbs the rounding in sums of fractional weights.
const Slack = 1e-6

// MarketOf returns the part of a capacity, spot or on-demand, that an instance belongs to.
func MarketOf(capacity *Capacity[float64], instance Instance) *float64 {
	if instance.Spot {
		return &capacity.Spot
	}
	return &capacity.OnDemand
}
