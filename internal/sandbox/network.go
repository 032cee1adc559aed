package sandbox

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The sandbox has one VPC. Its main route table leads to an internet gateway.
const (
	// PublicSubnet is the default subnet of zone a, and takes the launches that name no place. It uses the main route table.
	PublicSubnet = "subnet-0a1b"
	// OtherSubnet is the default subnet of zone b, and uses the same table.
	OtherSubnet = "subnet-0e3f"
	// PrivateSubnet has a route table of its own, with no way out at first.
	PrivateSubnet = "subnet-0c2d"
	// InternetGateway is the VPC's.
	InternetGateway = "igw-0a1b"

	vpc       = "vpc-0a1b"
	zone      = Region + "a"
	otherZone = Region + "b"
)

func zoneOf(subnet string) string {
	if subnet == OtherSubnet {
		return otherZone
	}
	return zone
}

func defaultSubnet(inZone string) string {
	if inZone == otherZone {
		return OtherSubnet
	}
	return PublicSubnet
}

func isPublic(subnet string) bool { return subnet == PublicSubnet || subnet == OtherSubnet }

type network struct {
	// routes holds each route table's default route, by its first subnet.
	routes map[string]string
	// gateways holds the state of each NAT gateway, and of each transit gateway's attachment.
	gateways map[string]string
	// created holds when each gateway was first set.
	created map[string]time.Time
	// endpoints holds their services' full names.
	endpoints []string
	// earlier is the network as it was until changed.
	earlier *network
	changed time.Time
}

// editNetwork keeps the network as it is for stale reads, and returns it for a change.
func (c *Cloud) editNetwork() *network {
	n := c.network
	c.network = network{maps.Clone(n.routes), maps.Clone(n.gateways), maps.Clone(n.created), slices.Clone(n.endpoints), &n, c.now}
	return &c.network
}

// readNetwork lags only by a Stale fault.
func (c *Cloud) readNetwork() network {
	n := c.network
	for n.earlier != nil && n.changed.After(c.now.Add(-c.staleness)) {
		n = *n.earlier
	}
	return n
}

func defaultNetwork() network {
	return network{
		routes:   map[string]string{PublicSubnet: InternetGateway, PrivateSubnet: ""},
		gateways: map[string]string{},
		created:  map[string]time.Time{},
	}
}

// tableOf returns the subnet by which a subnet's route table is known.
func tableOf(subnet string) string {
	if isPublic(subnet) {
		return PublicSubnet
	}
	return subnet
}

// connected reports whether a subnet's instances can reach AWS's services.
func (n network) connected(subnet string) bool {
	target := n.routes[tableOf(subnet)]
	return isPublic(subnet) && target == InternetGateway || n.gateways[target] == "available" || len(n.endpoints) > 0
}

// SetRoute points a subnet's default route at a gateway, or with "" removes it.
func (c *Cloud) SetRoute(subnet, gateway string) {
	defer c.lock()()
	c.editNetwork().routes[tableOf(subnet)] = gateway
}

// SetGateway sets the state of a NAT gateway (nat-…) in the public subnet, or of
// the attachment to a transit gateway (tgw-…).
func (c *Cloud) SetGateway(id, state string) {
	defer c.lock()()
	n := c.editNetwork()
	if _, exists := n.gateways[id]; !exists {
		n.created[id] = c.now
	}
	n.gateways[id] = state
}

// AddEndpoints adds interface endpoints, by the short names of their services.
func (c *Cloud) AddEndpoints(region string, services ...string) {
	defer c.lock()()
	n := c.editNetwork()
	for _, service := range services {
		n.endpoints = append(n.endpoints, "com.amazonaws."+region+"."+service)
	}
}

func (c *Cloud) visibleGateways(prefix string) []string {
	if c.options.SharedVPC {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.readNetwork().gateways)), func(id string) bool { return !strings.HasPrefix(id, prefix) })
}

func inVPC(string) (facets, Tags) { return facets{"vpc-id": vpc, "resource-id": vpc}, nil }

func (c *Cloud) describeSubnets(call request) (any, error) {
	subnets, err := filtered(call.form, []string{PublicSubnet, PrivateSubnet, OtherSubnet}, func(id string) (facets, Tags) {
		return facets{"subnet-id": id, "vpc-id": vpc, "default-for-az": strconv.FormatBool(isPublic(id))}, nil
	})
	type subnet struct {
		ID      string `xml:"subnetId"`
		VPC     string `xml:"vpcId"`
		Zone    string `xml:"availabilityZone"`
		State   string `xml:"state"`
		Default bool   `xml:"defaultForAz"`
		Public  bool   `xml:"mapPublicIpOnLaunch"`
		Owner   string `xml:"ownerId"`
	}
	owner := c.account()
	if c.options.SharedVPC {
		owner = "999988887777"
	}
	items, more := page(c, call.form, subnets, func(id string) subnet {
		return subnet{id, vpc, zoneOf(id), "available", isPublic(id), isPublic(id), owner}
	})
	return struct {
		Items []subnet `xml:"subnetSet>item"`
		paging
	}{items, more}, err
}

type routeXML struct {
	Destination    string `xml:"destinationCidrBlock"`
	State          string `xml:"state"`
	Gateway        string `xml:"gatewayId,omitempty"`
	NAT            string `xml:"natGatewayId,omitempty"`
	TransitGateway string `xml:"transitGatewayId,omitempty"`
}

func (n network) routesXML(subnet string) []routeXML {
	routes, target := []routeXML{{Destination: "10.0.0.0/16", State: "active", Gateway: "local"}}, n.routes[subnet]
	route := routeXML{Destination: "0.0.0.0/0", State: "active"}
	if target != InternetGateway && n.gateways[target] != "available" && n.gateways[target] != "pending" {
		route.State = "blackhole"
	}
	switch kind, _, _ := strings.Cut(target, "-"); kind {
	case "":
		return routes
	case "nat":
		route.NAT = target
	case "tgw":
		route.TransitGateway = target
	default:
		route.Gateway = target
	}
	return append(routes, route)
}

func (c *Cloud) describeRouteTables(call request) (any, error) {
	subnets, err := filtered(call.form, []string{PublicSubnet, PrivateSubnet}, inVPC)
	type table struct {
		ID     string     `xml:"routeTableId"`
		VPC    string     `xml:"vpcId"`
		Main   bool       `xml:"associationSet>item>main"`
		Subnet string     `xml:"associationSet>item>subnetId,omitempty"`
		Routes []routeXML `xml:"routeSet>item"`
	}
	items, more := page(c, call.form, subnets, func(subnet string) table {
		item := table{ID: strings.Replace(subnet, "subnet", "rtb", 1), VPC: vpc, Main: subnet == PublicSubnet, Routes: c.readNetwork().routesXML(subnet)}
		if !item.Main {
			item.Subnet = subnet
		}
		return item
	})
	return struct {
		Items []table `xml:"routeTableSet>item"`
		paging
	}{items, more}, err
}

func (c *Cloud) describeNATs(call request) (any, error) {
	ids, err := filtered(call.form, c.visibleGateways("nat-"), inVPC)
	type nat struct {
		ID           string    `xml:"natGatewayId"`
		Subnet       string    `xml:"subnetId"`
		State        string    `xml:"state"`
		Connectivity string    `xml:"connectivityType"`
		Created      time.Time `xml:"createTime"`
	}
	items, more := page(c, call.form, ids, func(id string) nat {
		return nat{id, PublicSubnet, c.readNetwork().gateways[id], "public", c.readNetwork().created[id].UTC()}
	})
	return struct {
		Items []nat `xml:"natGatewaySet>item"`
		paging
	}{items, more}, err
}

func (c *Cloud) describeAttachments(call request) (any, error) {
	ids, err := filtered(call.form, c.visibleGateways("tgw-"), inVPC)
	type attachment struct {
		Gateway string `xml:"transitGatewayId"`
		VPC     string `xml:"resourceId"`
		State   string `xml:"state"`
	}
	items, more := page(c, call.form, ids, func(id string) attachment { return attachment{id, vpc, c.readNetwork().gateways[id]} })
	return struct {
		Items []attachment `xml:"transitGatewayAttachments>item"`
		paging
	}{items, more}, err
}

func (c *Cloud) describeEndpoints(call request) (any, error) {
	services, err := filtered(call.form, c.readNetwork().endpoints, inVPC)
	type endpoint struct {
		ID      string `xml:"vpcEndpointId"`
		VPC     string `xml:"vpcId"`
		Service string `xml:"serviceName"`
		Type    string `xml:"vpcEndpointType"`
		State   string `xml:"state"`
	}
	items, more := page(c, call.form, services, func(name string) endpoint {
		return endpoint{"vpce-" + path.Ext(name)[1:], vpc, name, "Interface", "available"}
	})
	return struct {
		Items []endpoint `xml:"vpcEndpointSet>item"`
		paging
	}{items, more}, err
}
