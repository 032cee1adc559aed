package model

import (
	"net/netip"
	"time"

	"github.com/interlock-ops/interlock/config"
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

// EgressQuestion asks whether instances in these places could reach what they need.
type EgressQuestion struct {
	Region     string        `json:"region"`
	Placements []Placement   `json:"placements"`
	Egress     config.Egress `json:"egress"`
	Endpoints  []string      `json:"endpoints,omitempty"`
}

// Network is what was read of the VPCs in question.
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
