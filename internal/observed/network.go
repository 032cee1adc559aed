package observed

import (
	"net/netip"
	"time"
)

// Placement is somewhere that instances will start.
type Placement struct {
	// SubnetID is empty where EC2 picks among the default subnets.
	SubnetID string `json:"subnetId,omitempty"`
	// Zone, a name or an id, narrows that pick.
	Zone string `json:"zone,omitempty"`
	// PublicAddress, when set, overrides the subnet's own setting.
	PublicAddress *bool `json:"publicAddress,omitempty"`
}

// Network is what was read of the VPCs concerned.
type Network struct {
	Subnets     []Subnet
	RouteTables []RouteTable
	NATs        []NAT
	Attachments []Attachment
	Endpoints   []Endpoint
}

// Subnet is a VPC subnet.
type Subnet struct {
	ID, VPCID, Zone, ZoneID, State string
	Default, AssignsPublicAddress  bool
	// Owner is its account. Shared is set if that is another, whose gateways cannot be described.
	Owner  string
	Shared bool
}

// RouteTable is a VPC route table, with the subnets explicitly associated.
type RouteTable struct {
	ID, VPCID string
	Main      bool
	SubnetIDs []string
	Routes    []Route
}

// Route is an IPv4 route. Target is the id of whatever it leads to.
type Route struct {
	Destination   netip.Prefix
	Target, State string
}

// NAT is a NAT gateway. A regional one has no subnet.
type NAT struct {
	ID, SubnetID, State, Failure string
	Private                      bool
	Created                      time.Time
}

// Attachment joins a VPC to a transit gateway.
type Attachment struct{ GatewayID, VPCID, State string }

// Endpoint is a VPC endpoint. Only a gateway endpoint has route tables.
type Endpoint struct {
	ID, VPCID, Service, State string
	Gateway                   bool
	RouteTableIDs             []string
}
