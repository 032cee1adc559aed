package ready

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// getsOut is the model: it forwards one packet hop by hop, as a router would, until that is out or lost.
func getsOut(network observed.Network, subnetID string, public bool, to netip.Addr) bool {
	for range 1 + len(network.NATs) {
		next := nextHop(network, subnetID, to)
		switch next {
		case "igw-1":
			return public
		case "tgw-1":
			attachment := network.Attachments[0]
			return attachment.VPCID == "vpc-1" && attachment.State == "available"
		}
		i := slices.IndexFunc(network.NATs, func(nat observed.NAT) bool { return nat.ID == next && nat.State == "available" })
		if i < 0 {
			return false
		}
		if subnetID, public = network.NATs[i].SubnetID, !network.NATs[i].Private; subnetID == "" {
			return true
		}
	}
	return false
}

// nextHop tries every prefix of an address, from the longest down. It returns "" if the packet is dropped.
func nextHop(network observed.Network, subnetID string, to netip.Addr) string {
	i := slices.IndexFunc(network.RouteTables, func(table observed.RouteTable) bool { return slices.Contains(table.SubnetIDs, subnetID) })
	if i < 0 {
		i = slices.IndexFunc(network.RouteTables, func(table observed.RouteTable) bool { return table.ID == "rtb-main" })
	}
	for bits := 32; bits >= 0; bits-- {
		for _, route := range network.RouteTables[i].Routes {
			if route.Destination != netip.PrefixFrom(to, bits).Masked() {
				continue
			}
			if route.State != "active" {
				return ""
			}
			return route.Target
		}
	}
	return ""
}

// mostly draws its first value four times in five or so, since with even chances hardly any network would work.
func mostly(usual string, others ...string) *rapid.Generator[string] {
	return rapid.SampledFrom(append(slices.Repeat([]string{usual}, 4*len(others)), others...))
}

func anyRoutes(t *rapid.T, usualTarget string) (routes []observed.Route) {
	// The narrow ones hold neither of the model's addresses, and so must change nothing.
	destinations := rapid.SliceOfDistinct(rapid.SampledFrom([]string{"0.0.0.0/1", "128.0.0.0/1", "0.0.0.0/8", "10.0.0.0/16", "128.0.0.0/2"}), rapid.ID).Draw(t, "destinations")
	if mostly("default", "none").Draw(t, "default route") == "default" {
		destinations = append(destinations, "0.0.0.0/0")
	}
	for _, destination := range rapid.Permutation(destinations).Draw(t, "order") {
		routes = append(routes, observed.Route{
			Destination: netip.MustParsePrefix(destination), State: mostly("active", "blackhole").Draw(t, "state"),
			Target: rapid.OneOf(rapid.Just(usualTarget), rapid.SampledFrom([]string{"igw-1", "nat-1", "nat-2", "tgw-1", "nat-gone", "eni-1"})).Draw(t, "target"),
		})
	}
	return routes
}

// anyNetwork is one VPC of three subnets, the last with no table of its own, beside the main table of another VPC.
func anyNetwork(t *rapid.T) (network observed.Network) {
	for _, id := range []string{"subnet-1", "subnet-2", "subnet-3"} {
		network.Subnets = append(network.Subnets, observed.Subnet{
			ID: id, VPCID: "vpc-1", State: mostly("available", "pending").Draw(t, "subnet"), AssignsPublicAddress: rapid.Bool().Draw(t, "public"),
		})
	}
	network.RouteTables = rapid.Permutation([]observed.RouteTable{
		{ID: "rtb-1", VPCID: "vpc-1", SubnetIDs: []string{"subnet-1"}, Routes: anyRoutes(t, "nat-1")},
		{ID: "rtb-2", VPCID: "vpc-1", SubnetIDs: []string{"subnet-2"}, Routes: anyRoutes(t, "nat-2")},
		{ID: "rtb-main", VPCID: "vpc-1", Main: true, Routes: anyRoutes(t, "igw-1")},
		{ID: "rtb-other", VPCID: "vpc-2", Main: true, Routes: anyRoutes(t, "igw-1")},
	}).Draw(t, "tables")
	for _, id := range []string{"nat-1", "nat-2"} {
		network.NATs = append(network.NATs, observed.NAT{
			ID: id, State: mostly("available", "pending", "failed").Draw(t, "NAT"), Private: mostly("public", "private").Draw(t, "kind") == "private",
			SubnetID: rapid.SampledFrom([]string{"subnet-3", "subnet-2", "subnet-1", ""}).Draw(t, "place"),
		})
	}
	network.Attachments = []observed.Attachment{{GatewayID: "tgw-1", VPCID: mostly("vpc-1", "vpc-2").Draw(t, "VPC"), State: mostly("available", "pending").Draw(t, "attachment")}}
	return network
}

func TestEgressIsMetJustWherePacketsGetOut(t *testing.T) {
	low, high := netip.MustParseAddr("93.184.216.34"), netip.MustParseAddr("203.0.113.7")
	rapid.Check(t, func(t *rapid.T) {
		network := anyNetwork(t)
		all, allOut := EgressRequest{Egress: config.EgressInternet}, true
		for _, subnet := range network.Subnets {
			placement, public := observed.Placement{SubnetID: subnet.ID, PublicAddress: rapid.Ptr(rapid.Bool(), true).Draw(t, "address")}, subnet.AssignsPublicAddress
			if placement.PublicAddress != nil {
				public = *placement.PublicAddress
			}
			out := subnet.State == "available" && getsOut(network, subnet.ID, public, low) && getsOut(network, subnet.ID, public, high)
			verdict := Egress(EgressRequest{Egress: config.EgressInternet, Placements: []observed.Placement{placement}}, network)
			require.Equal(t, out, verdict.State == core.Met, "%s, in %+v", verdict.Message, network)

			all.Placements, allOut = append(all.Placements, placement), allOut && out
			require.Equal(t, allOut, Egress(all, network).State == core.Met, "of %+v together", all.Placements)
		}
	})
}
