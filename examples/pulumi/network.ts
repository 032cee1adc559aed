// A private subnet, whose egress is a NAT gateway in a public one.

import * as aws from "@pulumi/aws";

const availabilityZone = aws.getAvailabilityZonesOutput({
  state: "available",
  filters: [{ name: "zone-type", values: ["availability-zone"] }],
}).names[0];

const vpcId = new aws.ec2.Vpc("main", { cidrBlock: "10.0.0.0/16" }).id;

/** Makes a subnet with a default route of its own. `routing` is what gives it that route. */
function routedSubnet(name: string, cidrBlock: string, target: Pick<aws.ec2.RouteArgs, "gatewayId" | "natGatewayId">) {
  const subnetId = new aws.ec2.Subnet(name, { vpcId, cidrBlock, availabilityZone }).id;
  const routeTableId = new aws.ec2.RouteTable(name, { vpcId }).id;
  const routing = [
    new aws.ec2.Route(name, { routeTableId, destinationCidrBlock: "0.0.0.0/0", ...target }),
    new aws.ec2.RouteTableAssociation(name, { routeTableId, subnetId }),
  ];
  return { id: subnetId, routing };
}

const internet = new aws.ec2.InternetGateway("main", { vpcId });
const publicSubnet = routedSubnet("public", "10.0.0.0/24", { gatewayId: internet.id });

const nat = new aws.ec2.NatGateway(
  "main",
  { subnetId: publicSubnet.id, allocationId: new aws.ec2.Eip("nat", { domain: "vpc" }).allocationId },
  { dependsOn: internet },
);

export const privateSubnet = routedSubnet("private", "10.0.1.0/24", { natGatewayId: nat.id });
