package cloud

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/domain/ready"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Network reads as much of the network as a request needs, so that nobody has
// to grant a permission for what they do not use.
func (r *Region) Network(ctx context.Context, request ready.EgressRequest) (network observed.Network, err error) {
	if network.Subnets, err = r.subnets(ctx, request.Placements); err != nil || len(network.Subnets) == 0 {
		return network, err
	}
	vpcIDs := convert(network.Subnets, func(subnet observed.Subnet) string { return subnet.VPCID })
	slices.Sort(vpcIDs)
	inVPCs := filter("vpc-id", slices.Compact(vpcIDs)...)

	// By VPC, since a subnet that uses the main table is associated with none.
	network.RouteTables, err = all(ctx, ec2.NewDescribeRouteTablesPaginator(r.ec2, &ec2.DescribeRouteTablesInput{Filters: inVPCs}),
		func(page *ec2.DescribeRouteTablesOutput) []observed.RouteTable {
			return convert(page.RouteTables, routeTableOf)
		})
	if err == nil && request.Egress == config.EgressEndpoints {
		network.Endpoints, err = all(ctx, ec2.NewDescribeVpcEndpointsPaginator(r.ec2, &ec2.DescribeVpcEndpointsInput{Filters: inVPCs}),
			func(page *ec2.DescribeVpcEndpointsOutput) []observed.Endpoint {
				return convert(page.VpcEndpoints, endpointOf)
			})
		return network, err
	}
	if err == nil && (routesTo(network, "nat-") || routesTo(network, "tgw-")) {
		err = r.markShared(ctx, network.Subnets)
	}
	// A participant in a shared VPC cannot describe its gateways.
	if !slices.ContainsFunc(network.Subnets, func(subnet observed.Subnet) bool { return !subnet.Shared }) {
		return network, err
	}
	if err == nil && routesTo(network, "nat-") {
		network.NATs, err = all(ctx, ec2.NewDescribeNatGatewaysPaginator(r.ec2, &ec2.DescribeNatGatewaysInput{Filter: inVPCs}),
			func(page *ec2.DescribeNatGatewaysOutput) []observed.NAT { return convert(page.NatGateways, natOf) })
	}
	if err == nil && routesTo(network, "tgw-") {
		input := &ec2.DescribeTransitGatewayAttachmentsInput{Filters: filter("resource-id", inVPCs[0].Values...)}
		network.Attachments, err = all(ctx, ec2.NewDescribeTransitGatewayAttachmentsPaginator(r.ec2, input),
			func(page *ec2.DescribeTransitGatewayAttachmentsOutput) []observed.Attachment {
				return convert(page.TransitGatewayAttachments, attachmentOf)
			})
	}
	return network, err
}

func (r *Region) subnets(ctx context.Context, placements []observed.Placement) ([]observed.Subnet, error) {
	ids := convert(placements, func(placement observed.Placement) string { return placement.SubnetID })
	slices.Sort(ids)
	ids = slices.Compact(ids)
	var queries [][]types.Filter
	if len(ids) > 0 && ids[0] == "" {
		queries, ids = append(queries, filter("default-for-az", "true")), ids[1:]
	}
	for chunk := range slices.Chunk(ids, maxFilterValues) {
		queries = append(queries, filter("subnet-id", chunk...))
	}
	var subnets []observed.Subnet
	for _, query := range queries {
		some, err := all(ctx, ec2.NewDescribeSubnetsPaginator(r.ec2, &ec2.DescribeSubnetsInput{Filters: query}),
			func(page *ec2.DescribeSubnetsOutput) []observed.Subnet { return convert(page.Subnets, subnetOf) })
		if err != nil {
			return nil, err
		}
		subnets = append(subnets, some...)
	}
	slices.SortFunc(subnets, func(a, b observed.Subnet) int { return cmp.Compare(a.ID, b.ID) })
	return subnets, nil
}

func (r *Region) markShared(ctx context.Context, subnets []observed.Subnet) error {
	account, _, err := r.caller.Since(ctx, time.Time{})
	for i, subnet := range subnets {
		subnets[i].Shared = err == nil && subnet.Owner != "" && subnet.Owner != account
	}
	return err
}

func routesTo(network observed.Network, prefix string) bool {
	return slices.ContainsFunc(network.RouteTables, func(table observed.RouteTable) bool {
		return slices.ContainsFunc(table.Routes, func(route observed.Route) bool { return strings.HasPrefix(route.Target, prefix) })
	})
}

func subnetOf(subnet types.Subnet) observed.Subnet {
	return observed.Subnet{
		ID: aws.ToString(subnet.SubnetId), VPCID: aws.ToString(subnet.VpcId), State: string(subnet.State), Owner: aws.ToString(subnet.OwnerId),
		Zone: aws.ToString(subnet.AvailabilityZone), ZoneID: aws.ToString(subnet.AvailabilityZoneId),
		Default: aws.ToBool(subnet.DefaultForAz), AssignsPublicAddress: aws.ToBool(subnet.MapPublicIpOnLaunch),
	}
}

func routeTableOf(described types.RouteTable) observed.RouteTable {
	table := observed.RouteTable{ID: aws.ToString(described.RouteTableId), VPCID: aws.ToString(described.VpcId)}
	for _, association := range described.Associations {
		if state := association.AssociationState; state != nil && state.State != types.RouteTableAssociationStateCodeAssociated {
			continue
		}
		table.Main = table.Main || aws.ToBool(association.Main)
		if association.SubnetId != nil {
			table.SubnetIDs = append(table.SubnetIDs, *association.SubnetId)
		}
	}
	for _, route := range described.Routes {
		if destination, err := netip.ParsePrefix(aws.ToString(route.DestinationCidrBlock)); err == nil {
			targets := aws.ToStringSlice([]*string{
				route.NatGatewayId, route.TransitGatewayId, route.GatewayId, route.InstanceId, route.NetworkInterfaceId,
				route.VpcPeeringConnectionId, route.LocalGatewayId, route.CarrierGatewayId, route.CoreNetworkArn,
			})
			table.Routes = append(table.Routes, observed.Route{Destination: destination, Target: cmp.Or(targets...), State: string(route.State)})
		}
	}
	return table
}

func natOf(nat types.NatGateway) observed.NAT {
	return observed.NAT{
		ID: aws.ToString(nat.NatGatewayId), SubnetID: aws.ToString(nat.SubnetId), State: string(nat.State),
		Failure: aws.ToString(nat.FailureMessage), Private: nat.ConnectivityType == types.ConnectivityTypePrivate, Created: aws.ToTime(nat.CreateTime),
	}
}

func attachmentOf(attachment types.TransitGatewayAttachment) observed.Attachment {
	return observed.Attachment{GatewayID: aws.ToString(attachment.TransitGatewayId), VPCID: aws.ToString(attachment.ResourceId), State: string(attachment.State)}
}

func endpointOf(endpoint types.VpcEndpoint) observed.Endpoint {
	return observed.Endpoint{
		ID: aws.ToString(endpoint.VpcEndpointId), VPCID: aws.ToString(endpoint.VpcId), Service: aws.ToString(endpoint.ServiceName),
		State: string(endpoint.State), Gateway: endpoint.VpcEndpointType == types.VpcEndpointTypeGateway, RouteTableIDs: endpoint.RouteTableIds,
	}
}
