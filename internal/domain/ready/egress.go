package ready

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

const egressRemedy = "Fix the network, or change `ready.egress` if the instances need no egress."

// The internet is two halves, because some networks route it that way in order
// to win over a default route.
var internet = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/1"), netip.MustParsePrefix("128.0.0.0/1")}

// Egress judges whether instances in every placement would have egress.
// Of several faults it returns the most severe.
func Egress(request EgressRequest, network observed.Network) core.Verdict {
	var verdicts []core.Verdict
	for _, placement := range request.Placements {
		subnets := subnetsOf(placement, network)
		if len(subnets) == 0 {
			name := cmp.Or(placement.SubnetID, strings.TrimSpace("a default subnet "+placement.Zone))
			verdicts = append(verdicts, core.Pendingf(core.SubnetNotFound, "%s is not available in %s", name, request.Region))
		}
		for _, subnet := range subnets {
			verdict := subnetEgress(request, placement, subnet, network)
			verdict.Message = subnet.ID + " " + verdict.Message
			verdicts = append(verdicts, verdict)
		}
	}
	if len(verdicts) == 0 {
		return core.Blockedf(core.SubnetNotFound, "there is no subnet to check")
	}
	if worst := core.MostSevere(verdicts); worst.State != core.Met {
		return worst.WithRemedy(egressRemedy, core.ProofEgress)
	}
	ways := make([]string, len(verdicts))
	for i, verdict := range verdicts {
		ways[i] = verdict.Message
	}
	slices.Sort(ways)
	return core.Metf("%s", core.Some(slices.Compact(ways)))
}

func subnetsOf(placement observed.Placement, network observed.Network) []observed.Subnet {
	return slices.DeleteFunc(slices.Clone(network.Subnets), func(subnet observed.Subnet) bool {
		if subnet.State != "available" {
			return true
		}
		if placement.SubnetID != "" {
			return subnet.ID != placement.SubnetID
		}
		return !subnet.Default || !slices.Contains([]string{"", subnet.Zone, subnet.ZoneID}, placement.Zone)
	})
}

func subnetEgress(request EgressRequest, placement observed.Placement, subnet observed.Subnet, network observed.Network) core.Verdict {
	if request.Egress == config.EgressEndpoints {
		return endpointEgress(request, subnet, network)
	}
	from := hop{network: network, vpcID: subnet.VPCID, subnetID: subnet.ID, public: subnet.AssignsPublicAddress, shared: subnet.Shared}
	if placement.PublicAddress != nil {
		from.public = *placement.PublicAddress
	}
	return core.MostSevere([]core.Verdict{from.towards(internet[0]), from.towards(internet[1])})
}

func endpointEgress(request EgressRequest, subnet observed.Subnet, network observed.Network) core.Verdict {
	table, _ := routeTableOf(subnet.VPCID, subnet.ID, network)
	for _, service := range request.Endpoints {
		usable := slices.ContainsFunc(network.Endpoints, func(endpoint observed.Endpoint) bool {
			return endpoint.VPCID == subnet.VPCID &&
				strings.HasSuffix(endpoint.Service, "."+request.Region+"."+service) &&
				strings.EqualFold(endpoint.State, "available") &&
				(!endpoint.Gateway || slices.Contains(endpoint.RouteTableIDs, table.ID))
		})
		if !usable {
			return core.Pendingf(core.EndpointMissing, "has no available VPC endpoint for %s", service)
		}
	}
	return core.Metf("has VPC endpoints for %s", strings.Join(request.Endpoints, ", "))
}

// hop is a packet's place on its way out. Its verdicts read on from the name of its subnet.
type hop struct {
	network         observed.Network
	vpcID, subnetID string
	public, shared  bool
	passed          []string // NAT gateways, to catch a loop
}

func (h hop) towards(half netip.Prefix) core.Verdict {
	table, found := routeTableOf(h.vpcID, h.subnetID, h.network)
	if !found {
		return core.Pendingf(core.NoRoute, "has no route table")
	}
	route, found := routeCovering(table, half)
	if !found {
		return core.Pendingf(core.NoRoute, "has no default route in %s", table.ID)
	}
	kind, _, _ := strings.Cut(route.Target, "-")
	if h.shared && (kind == "nat" || kind == "tgw") && route.State == "active" {
		return core.Metf("has an active route to %s; the gateway itself is not checked, since the subnet is shared from another account", route.Target)
	}
	if kind == "nat" && !h.shared {
		// The gateway's own state says more than that of the route to it.
		if verdict := h.throughNAT(route.Target, half); verdict.State != core.Met || route.State == "active" {
			return noteBlackhole(verdict, table, route)
		}
	}
	if route.State != "active" {
		return core.Pendingf(core.RouteBlackhole, "has a %s route in %s: %s to %s", route.State, table.ID, route.Destination, route.Target)
	}
	switch kind {
	case "igw":
		if !h.public {
			return core.Pendingf(core.NoPublicAddress, "routes to %s, which is no use without a public address", route.Target)
		}
		return core.Metf("goes out through %s", route.Target)
	case "tgw":
		return h.throughTransitGateway(route.Target)
	default:
		return core.Blockedf(core.EgressUnknown, "routes to %s, and what lies beyond that cannot be seen", route.Target)
	}
}

func noteBlackhole(verdict core.Verdict, table observed.RouteTable, route observed.Route) core.Verdict {
	if route.State == "blackhole" {
		verdict.Message += fmt.Sprintf(" (%s in %s is a blackhole route)", route.Destination, table.ID)
	}
	return verdict
}

func (h hop) throughNAT(id string, half netip.Prefix) core.Verdict {
	i := slices.IndexFunc(h.network.NATs, func(nat observed.NAT) bool { return nat.ID == id })
	if i < 0 {
		return core.Pendingf(core.NATPending, "routes to %s, which is not listed", id)
	}
	nat := h.network.NATs[i]
	switch {
	case nat.State == "pending":
		return core.Pendingf(core.NATPending, "routes to %s, which is pending", id)
	case nat.State != "available":
		return core.Blockedf(core.NATFailed, "routes to %s, which is %s", id, strings.TrimSuffix(nat.State+": "+core.OneLine(nat.Failure), ": "))
	case nat.SubnetID == "":
		return core.Metf("goes out through regional %s", id)
	case slices.Contains(h.passed, id):
		return core.Pendingf(core.NoRoute, "routes back to %s", id)
	}
	h.subnetID, h.public, h.passed = nat.SubnetID, !nat.Private, append(slices.Clone(h.passed), id)
	verdict := h.towards(half)
	verdict.Message = fmt.Sprintf("routes to %s, whose subnet %s %s", id, nat.SubnetID, verdict.Message)
	return verdict
}

func (h hop) throughTransitGateway(id string) core.Verdict {
	if slices.Contains(h.network.Attachments, observed.Attachment{GatewayID: id, VPCID: h.vpcID, State: "available"}) {
		return core.Metf("goes out through %s", id)
	}
	return core.Pendingf(core.AttachmentPending, "routes to %s, which has no available attachment to %s", id, h.vpcID)
}

// routeTableOf returns a subnet's own table, or else its VPC's main one.
func routeTableOf(vpcID, subnetID string, network observed.Network) (table observed.RouteTable, found bool) {
	for _, candidate := range network.RouteTables {
		if slices.Contains(candidate.SubnetIDs, subnetID) {
			return candidate, true
		}
		if candidate.Main && candidate.VPCID == vpcID {
			table, found = candidate, true
		}
	}
	return table, found
}

// routeCovering returns the longest prefix that holds the whole of a range.
func routeCovering(table observed.RouteTable, whole netip.Prefix) (best observed.Route, found bool) {
	for _, route := range table.Routes {
		covers := route.Destination.Bits() <= whole.Bits() && route.Destination.Contains(whole.Addr())
		if covers && (!found || route.Destination.Bits() > best.Destination.Bits()) {
			best, found = route, true
		}
	}
	return best, found
}
