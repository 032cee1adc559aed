package observed

import (
	"net/netip"
	"slices"
	"strings"
	"time"
)

// Tags that Interlock writes or reads.
const (
	TagOwner = "interlock:owner"
	TagName  = "interlock:name"
	TagHash  = "interlock:hash"
	// TagInstallation tells apart the fleets of installations that have one owner.
	TagInstallation = "interlock:installation"
	// TagLaunch holds the launch's token, by which a fleet or a snapshot is known whose id was lost with a reply.
	TagLaunch = "interlock:launch"
	// TagTemplates marks a fleet that has launch templates of its own, to be deleted after it.
	TagTemplates = "interlock:templates"
	// TagRetired marks a fleet that Interlock cancelled, and so meant to drain.
	TagRetired = "interlock:retired"
	// TagExcludedPools marks a fleet that has at some time been kept out of a spot pool, and so may still be.
	TagExcludedPools = "interlock:detoured"
	TagProtect       = "interlock:protect"
	// TagDryRun marks an SQS queue whose messages a dry run may delete.
	TagDryRun = "interlock:dry-run"
	// TagRebalance overrides the setting interruptions.rebalance.
	TagRebalance = "interlock:rebalance"
	// TagMigration holds the id of the operation that took a snapshot.
	TagMigration = "interlock:migration"
	// TagRoll is on an Auto Scaling group that a roll has changed, and says what to put back.
	TagRoll = "interlock:roll"
	// TagGroup is how Auto Scaling marks its instances.
	TagGroup = "aws:autoscaling:groupName"
)

// Instance is an EC2 instance.
type Instance struct {
	ID, State, Type, Zone, SubnetID, VPCID string
	// FleetID is the fleet that EC2 says it belongs to.
	FleetID string
	// Image is its AMI.
	Image                        string
	Spot, Windows, PublicAddress bool
	Launched                     time.Time
	Tags                         map[string]string
	// Address and Hostname are its primary private ones, and IPv6 are those of its first interface.
	Address, Hostname string
	IPv6              []string
	// Prefixes hold every address of its interfaces, which may be lent to pods and tasks.
	Prefixes []netip.Prefix
	// Volumes has the state of each EBS volume's attachment.
	Volumes map[string]string

	// Units is what it counts for in its fleet, or 0 if that is not known.
	Units float64
	// ChecksPassed is set only by a read that asked for status checks.
	ChecksPassed bool
	// Risk and Fault, which says why it does not serve, are set only for a fleet's own decisions.
	Risk  Risk
	Fault string
}

// Gone reports whether the instance is past saving.
func (i Instance) Gone() bool { return InstanceState{Name: i.State}.Gone() }

// Up reports whether the instance counts towards its fleet's capacity.
func (i Instance) Up() bool { return i.State == "pending" || i.State == "running" }

// NodeKey is what its node is found by.
func (i Instance) NodeKey() NodeKey {
	return NodeKey{InstanceID: i.ID, Address: i.Address, Hostname: i.Hostname}
}

// OwnsAddress reports whether an address is the instance's own, whatever runs on it.
func (i Instance) OwnsAddress(address string) bool {
	return address != "" && (address == i.Address || slices.Contains(i.IPv6, address))
}

// HasAddress reports whether traffic for an address reaches the instance.
func (i Instance) HasAddress(address string) bool {
	parsed, err := netip.ParseAddr(address)
	return err == nil && slices.ContainsFunc(i.Prefixes, func(prefix netip.Prefix) bool { return prefix.Contains(parsed) })
}

// Protected reports whether its tag exempts the instance from voluntary drains.
func (i Instance) Protected() bool {
	value, tagged := i.Tags[TagProtect]
	return tagged && !strings.EqualFold(value, "false")
}

// Risk is why an instance that is up cannot be counted on. The zero Risk is none.
type Risk string

const (
	// Warned is an instance that EC2 is about to take.
	Warned Risk = "Warned"
	// AtRisk is one that is drained for a rebalance recommendation, or that EC2 replaces for it.
	AtRisk Risk = "AtRisk"
	// Sick is one that has failed its status checks for too long.
	Sick Risk = "Sick"
)

// EBSSnapshot is a snapshot of an EBS volume.
type EBSSnapshot struct{ ID, VolumeID, State, Message, Description string }
