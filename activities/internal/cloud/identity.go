package cloud

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// Identity returns who the worker is to AWS.
func (r *Region) Identity(ctx context.Context) (arn string, err error) {
	reply, err := r.sts.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return "", err
	}
	return aws.ToString(reply.Arn), nil
}

// Probe is the outcome of a read made only to see whether it is allowed.
type Probe struct {
	Action string
	Err    error
}

// ProbeReads makes the smallest request of each listing that an operation may need.
func (r *Region) ProbeReads(ctx context.Context) []Probe {
	few := aws.Int32(5)
	return []Probe{
		{"ec2:DescribeSpotFleetRequests", errOf(r.ec2.DescribeSpotFleetRequests(ctx, &ec2.DescribeSpotFleetRequestsInput{MaxResults: few}))},
		{"ec2:DescribeFleets", errOf(r.ec2.DescribeFleets(ctx, &ec2.DescribeFleetsInput{MaxResults: few}))},
		{"ec2:DescribeInstances", errOf(r.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{MaxResults: few}))},
		{"ec2:DescribeInstanceStatus", errOf(r.ec2.DescribeInstanceStatus(ctx, &ec2.DescribeInstanceStatusInput{MaxResults: few}))},
		{"ec2:DescribeLaunchTemplates", errOf(r.ec2.DescribeLaunchTemplates(ctx, &ec2.DescribeLaunchTemplatesInput{MaxResults: few}))},
		{"ec2:DescribeSubnets", errOf(r.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{MaxResults: few}))},
		{"ec2:DescribeRouteTables", errOf(r.ec2.DescribeRouteTables(ctx, &ec2.DescribeRouteTablesInput{MaxResults: few}))},
		{"ec2:DescribeNatGateways", errOf(r.ec2.DescribeNatGateways(ctx, &ec2.DescribeNatGatewaysInput{MaxResults: few}))},
		{"autoscaling:DescribeAutoScalingInstances", errOf(r.groups.DescribeAutoScalingInstances(ctx, &autoscaling.DescribeAutoScalingInstancesInput{MaxRecords: few}))},
		{"ssm:DescribeInstanceInformation", errOf(r.ssm.DescribeInstanceInformation(ctx, &ssm.DescribeInstanceInformationInput{MaxResults: few}))},
		{"ssm:ListCommands", errOf(r.ssm.ListCommands(ctx, &ssm.ListCommandsInput{MaxResults: few}))},
	}
}

func errOf[Reply any](_ Reply, err error) error { return err }
