package ready

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

func route(destination, target string) observed.Route {
	return observed.Route{Destination: netip.MustParsePrefix(destination), Target: target, State: "active"}
}

// throughNAT is a private subnet, whose NAT gateway stands in a public one that uses the main table.
func throughNAT() observed.Network {
	return observed.Network{
		Subnets: []observed.Subnet{{ID: "subnet-private", VPCID: "vpc-1", State: "available"}},
		RouteTables: []observed.RouteTable{
			{ID: "rtb-private", VPCID: "vpc-1", SubnetIDs: []string{"subnet-private"}, Routes: []observed.Route{route("10.0.0.0/16", "local"), route("0.0.0.0/0", "nat-1")}},
			{ID: "rtb-main", VPCID: "vpc-1", Main: true, Routes: []observed.Route{route("0.0.0.0/0", "igw-1")}},
		},
		NATs: []observed.NAT{{ID: "nat-1", SubnetID: "subnet-public", State: "available"}},
	}
}

func TestEgress(t *testing.T) {
	type (
		network = *observed.Network
		request = *EgressRequest
	)
	to := func(n network, target string) { n.RouteTables[0].Routes[1].Target = target }
	endpoint := func(n network, q request, e observed.Endpoint) {
		q.Egress, q.Endpoints = config.EgressEndpoints, []string{"s3"}
		e.VPCID, e.Service, e.State = "vpc-1", "com.amazonaws.us-east-1.s3", "Available"
		n.Endpoints = []observed.Endpoint{e}
	}
	for name, test := range map[string]struct {
		edit   func(network, request)
		state  core.State
		reason core.Reason
	}{
		"as it is":                   {func(network, request) {}, core.Met, ""},
		"nothing was read":           {func(n network, _ request) { *n = observed.Network{} }, core.Pending, core.SubnetNotFound},
		"nothing was asked":          {func(_ network, q request) { q.Placements = nil }, core.Blocked, core.SubnetNotFound},
		"no tables were read":        {func(n network, _ request) { n.RouteTables = nil }, core.Pending, core.NoRoute},
		"the NAT is not listed":      {func(n network, _ request) { n.NATs = nil }, core.Pending, core.NATPending},
		"the NAT failed":             {func(n network, _ request) { n.NATs[0].State = "failed" }, core.Blocked, core.NATFailed},
		"the NAT has no way out":     {func(n network, _ request) { n.RouteTables[1].Routes = nil }, core.Pending, core.NoRoute},
		"the NAT routes to itself":   {func(n network, _ request) { n.NATs[0].SubnetID = "subnet-private" }, core.Pending, core.NoRoute},
		"the NAT is private":         {func(n network, _ request) { n.NATs[0].Private = true }, core.Pending, core.NoPublicAddress},
		"the NAT is regional":        {func(n network, _ request) { n.NATs[0].SubnetID, n.RouteTables[1].Routes = "", nil }, core.Met, ""},
		"a blackhole":                {func(n network, _ request) { n.RouteTables[0].Routes[1].State = "blackhole" }, core.Pending, core.RouteBlackhole},
		"no public address":          {func(n network, _ request) { to(n, "igw-1") }, core.Pending, core.NoPublicAddress},
		"an address from the launch": {func(n network, q request) { to(n, "igw-1"); q.Placements[0].PublicAddress = new(true) }, core.Met, ""},
		"an appliance":               {func(n network, _ request) { to(n, "eni-1") }, core.Blocked, core.EgressUnknown},
		"no attachment":              {func(n network, _ request) { to(n, "tgw-1") }, core.Pending, core.AttachmentPending},
		"a longer prefix wins": {func(n network, _ request) {
			n.RouteTables[0].Routes = append(n.RouteTables[0].Routes, route("128.0.0.0/1", "nat-gone"))
		}, core.Pending, core.NATPending},
		"one bad subnet of two": {func(_ network, q request) {
			q.Placements = append(q.Placements, observed.Placement{SubnetID: "subnet-gone"})
		}, core.Pending, core.SubnetNotFound},
		"a gateway endpoint": {func(n network, q request) {
			endpoint(n, q, observed.Endpoint{Gateway: true, RouteTableIDs: []string{"rtb-private"}})
		}, core.Met, ""},
		"one for another route table": {func(n network, q request) { endpoint(n, q, observed.Endpoint{Gateway: true}) }, core.Pending, core.EndpointMissing},
	} {
		t.Run(name, func(t *testing.T) {
			n, q := throughNAT(), EgressRequest{Region: "us-east-1", Egress: config.EgressInternet, Placements: []observed.Placement{{SubnetID: "subnet-private"}}}
			test.edit(&n, &q)
			verdict := Egress(q, n)
			assert.Equal(t, test.state, verdict.State, verdict.Message)
			assert.Equal(t, test.reason, verdict.Reason)
		})
	}
}
