package decide

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
)

const egressRemedy = "Mend the network, or change `ready.egress` if the instances need no way out."

// The internet is two halves, because some networks route it that way in order
// to win over a default route.
var internet = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/1"), netip.MustParsePrefix("128.0.0.0/1")}

// Egress judges whether instances in every placement would have their way out.
// Of several faults it returns the gravest.
func Egress(question model.EgressQuestion, network model.Network) model.Verdict {
	var verdicts []model.Verdict
	for _, placement := range question.Placements {
		subnets := subnetsOf(placement, network)
		if len(subnets) == 0 {
			name := cmp.Or(placement.SubnetID, strings.TrimSpace("a default subnet "+placement.Zone))
			verdicts = append(verdicts, model.Pendingf(model.SubnetNotFound, "%s is not available in %s", name, question.Region))
		}
		for _, subnet := range subnets {
			verdict := subnetEgress(question, placement, subnet, network)
			verdict.Message = subnet.ID + " " + verdict.Message
			verdicts = append(verdicts, verdict)
		}
	}
	if len(verdicts) == 0 {
		return model.Blockedf(model.SubnetNotFound, "there is no subnet to check")
	}
	if worst := Gravest(verdicts); worst.State != model.Met {
		return worst.WithRemedy(egressRemedy, model.ProofEgress)
	}
	ways := make([]string, len(verdicts))
	for i, verdict := range verdicts {
		ways[i] = verdict.Message
	}
	slices.Sort(ways)
	return model.Metf("%s", model.Some(slices.Compact(ways)))
}

func subnetsOf(placement model.Placement, network model.Network) []model.Subnet {
	return slices.DeleteFunc(slices.Clone(network.Subnets), func(subnet model.Subnet) bool {
		if subnet.State != "available" {
			return true
		}
		if placement.SubnetID != "" {
			return subnet.ID != placement.SubnetID
		}
		return !subnet.Default || !slices.Contains([]string{"", subnet.Zone, subnet.ZoneID}, placement.Zone)
	})
}

func subnetEgress(question model.EgressQuestion, placement model.Placement, subnet model.Subnet, network model.Network) model.Verdict {
	if question.Egress == config.EgressEndpoints {
		return endpointEgress(question, subnet, network)
	}
	from := hop{network: network, vpcID: subnet.VPCID, subnetID: subnet.ID, public: subnet.AssignsPublicAddress}
	if placement.PublicAddress != nil {
		from.public = *placement.PublicAddress
	}
	return Gravest([]model.Verdict{from.towards(internet[0]), from.towards(internet[1])})
}

func endpointEgress(question model.EgressQuestion, subnet model.Subnet, network model.Network) model.Verdict {
	table, _ := routeTableOf(subnet.VPCID, subnet.ID, network)
	for _, service := range question.Endpoints {
		usable := slices.ContainsFunc(network.Endpoints, func(endpoint model.Endpoint) bool {
			return endpoint.VPCID == subnet.VPCID &&
				strings.HasSuffix(endpoint.Service, "."+question.Region+"."+service) &&
				strings.EqualFold(endpoint.State, "available") &&
				(!endpoint.Gateway || slices.Contains(endpoint.RouteTableIDs, table.ID))
		})
		if !usable {
			return model.Pendingf(model.EndpointMissing, "has no available VPC endpoint for %s", service)
		}
	}
	return model.Metf("has VPC endpoints for %s", strings.Join(question.Endpoints, ", "))
}

// hop is a packet's place on its way out. Its verdicts read on from the name of its subnet.
type hop struct {
	network         model.Network
	vpcID, subnetID string
	public          bool
	passed          []string // NAT gateways, to catch a loop
}

func (h hop) towards(half netip.Prefix) model.Verdict {
	table, found := routeTableOf(h.vpcID, h.subnetID, h.network)
	if !found {
		return model.Pendingf(model.NoRoute, "has no route table")
	}
	route, found := routeCovering(table, half)
	if !found {
		return model.Pendingf(model.NoRoute, "has no default route in %s", table.ID)
	}
	kind, _, _ := strings.Cut(route.Target, "-")
	if kind == "nat" {
		// The gateway's own state says more than that of the route to it.
		if verdict := h.throughNAT(route.Target, half); verdict.State != model.Met || route.State == "active" {
			return noteBlackhole(verdict, table, route)
		}
	}
	if route.State != "active" {
		return model.Pendingf(model.RouteBlackhole, "has a %s route in %s: %s to %s", route.State, table.ID, route.Destination, route.Target)
	}
	switch kind {
	case "igw":
		if !h.public {
			return model.Pendingf(model.NoPublicAddress, "routes to %s, which is no use without a public address", route.Target)
		}
		return model.Metf("goes out through %s", route.Target)
	case "tgw":
		return h.throughTransitGateway(route.Target)
	default:
		return model.Blockedf(model.EgressUnknown, "routes to %s, and what lies beyond that cannot be seen", route.Target)
	}
}

func noteBlackhole(verdict model.Verdict, table model.RouteTable, route model.Route) model.Verdict {
	if route.State == "blackhole" {
		verdict.Message += fmt.Sprintf(" (%s in %s is a blackhole route)", route.Destination, table.ID)
	}
	return verdict
}

func (h hop) throughNAT(id string, half netip.Prefix) model.Verdict {
	i := slices.IndexFunc(h.network.NATs, func(nat model.NAT) bool { return nat.ID == id })
	if i < 0 {
		return model.Pendingf(model.NATPending, "routes to %s, which is not listed", id)
	}
	nat := h.network.NATs[i]
	switch {
	case nat.State == "pending":
		return model.Pendingf(model.NATPending, "routes to %s, which is pending", id)
	case nat.State != "available":
		return model.Blockedf(model.NATFailed, "routes to %s, which is %s", id, strings.TrimSuffix(nat.State+": "+model.OneLine(nat.Failure), ": "))
	case nat.SubnetID == "":
		return model.Metf("goes out through regional %s", id)
	case slices.Contains(h.passed, id):
		return model.Pendingf(model.NoRoute, "routes back to %s", id)
	}
	h.subnetID, h.public, h.passed = nat.SubnetID, !nat.Private, append(slices.Clone(h.passed), id)
	verdict := h.towards(half)
	verdict.Message = fmt.Sprintf("routes to %s, whose subnet %s %s", id, nat.SubnetID, verdict.Message)
	return verdict
}

func (h hop) throughTransitGateway(id string) model.Verdict {
	if slices.Contains(h.network.Attachments, model.Attachment{GatewayID: id, VPCID: h.vpcID, State: "available"}) {
		return model.Metf("goes out through %s", id)
	}
	return model.Pendingf(model.AttachmentPending, "routes to %s, which has no available attachment to %s", id, h.vpcID)
}

// routeTableOf returns a subnet's own table, or else its VPC's main one.
func routeTableOf(vpcID, subnetID string, network model.Network) (table model.RouteTable, found bool) {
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
func routeCovering(table model.RouteTable, whole netip.Prefix) (best model.Route, found bool) {
	for _, route := range table.Routes {
		covers := route.Destination.Bits() <= whole.Bits() && route.Destination.Contains(whole.Addr())
		if covers && (!found || route.Destination.Bits() > best.Destination.Bits()) {
			best, found = route, true
		}
	}
	return best, found
}
