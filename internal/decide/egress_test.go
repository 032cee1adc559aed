package decide

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

func route(destination, target string) model.Route {
	return model.Route{Destination: netip.MustParsePrefix(destination), Target: target, State: "active"}
}

// throughNAT is a private subnet, whose NAT gateway stands in a public one that uses the main table.
func throughNAT() model.Network {
	return model.Network{
		Subnets: []model.Subnet{{ID: "subnet-private", VPCID: "vpc-1", State: "available"}},
		RouteTables: []model.RouteTable{
			{ID: "rtb-private", VPCID: "vpc-1", SubnetIDs: []string{"subnet-private"}, Routes: []model.Route{route("10.0.0.0/16", "local"), route("0.0.0.0/0", "nat-1")}},
			{ID: "rtb-main", VPCID: "vpc-1", Main: true, Routes: []model.Route{route("0.0.0.0/0", "igw-1")}},
		},
		NATs: []model.NAT{{ID: "nat-1", SubnetID: "subnet-public", State: "available"}},
	}
}

func TestEgress(t *testing.T) {
	type (
		network  = *model.Network
		question = *model.EgressQuestion
	)
	to := func(n network, target string) { n.RouteTables[0].Routes[1].Target = target }
	endpoint := func(n network, q question, e model.Endpoint) {
		q.Egress, q.Endpoints = config.EgressEndpoints, []string{"s3"}
		e.VPCID, e.Service, e.State = "vpc-1", "com.amazonaws.us-east-1.s3", "Available"
		n.Endpoints = []model.Endpoint{e}
	}
	for name, test := range map[string]struct {
		edit   func(network, question)
		state  model.State
		reason model.Reason
	}{
		"as it is":                   {func(network, question) {}, model.Met, ""},
		"nothing was read":           {func(n network, _ question) { *n = model.Network{} }, model.Pending, model.SubnetNotFound},
		"nothing was asked":          {func(_ network, q question) { q.Placements = nil }, model.Blocked, model.SubnetNotFound},
		"no tables were read":        {func(n network, _ question) { n.RouteTables = nil }, model.Pending, model.NoRoute},
		"the NAT is not listed":      {func(n network, _ question) { n.NATs = nil }, model.Pending, model.NATPending},
		"the NAT failed":             {func(n network, _ question) { n.NATs[0].State = "failed" }, model.Blocked, model.NATFailed},
		"the NAT has no way out":     {func(n network, _ question) { n.RouteTables[1].Routes = nil }, model.Pending, model.NoRoute},
		"the NAT routes to itself":   {func(n network, _ question) { n.NATs[0].SubnetID = "subnet-private" }, model.Pending, model.NoRoute},
		"the NAT is private":         {func(n network, _ question) { n.NATs[0].Private = true }, model.Pending, model.NoPublicAddress},
		"the NAT is regional":        {func(n network, _ question) { n.NATs[0].SubnetID, n.RouteTables[1].Routes = "", nil }, model.Met, ""},
		"a blackhole":                {func(n network, _ question) { n.RouteTables[0].Routes[1].State = "blackhole" }, model.Pending, model.RouteBlackhole},
		"no public address":          {func(n network, _ question) { to(n, "igw-1") }, model.Pending, model.NoPublicAddress},
		"an address from the launch": {func(n network, q question) { to(n, "igw-1"); q.Placements[0].PublicAddress = new(true) }, model.Met, ""},
		"an appliance":               {func(n network, _ question) { to(n, "eni-1") }, model.Blocked, model.EgressUnknown},
		"no attachment":              {func(n network, _ question) { to(n, "tgw-1") }, model.Pending, model.AttachmentPending},
		"a longer prefix wins": {func(n network, _ question) {
			n.RouteTables[0].Routes = append(n.RouteTables[0].Routes, route("128.0.0.0/1", "nat-gone"))
		}, model.Pending, model.NATPending},
		"one bad subnet of two": {func(_ network, q question) {
			q.Placements = append(q.Placements, model.Placement{SubnetID: "subnet-gone"})
		}, model.Pending, model.SubnetNotFound},
		"a gateway endpoint": {func(n network, q question) {
			endpoint(n, q, model.Endpoint{Gateway: true, RouteTableIDs: []string{"rtb-private"}})
		}, model.Met, ""},
		"one for another route table": {func(n network, q question) { endpoint(n, q, model.Endpoint{Gateway: true}) }, model.Pending, model.EndpointMissing},
	} {
		t.Run(name, func(t *testing.T) {
			n, q := throughNAT(), model.EgressQuestion{Region: "us-east-1", Egress: config.EgressInternet, Placements: []model.Placement{{SubnetID: "subnet-private"}}}
			test.edit(&n, &q)
			verdict := Egress(q, n)
			assert.Equal(t, test.state, verdict.State, verdict.Message)
			assert.Equal(t, test.reason, verdict.Reason)
		})
	}
}
