package cloud

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/interlock-ops/interlock/internal/observed"
)

// OwnersInstances returns, in order of id, the instances that are tagged with an owner or are in one of some fleets.
func (r *Region) OwnersInstances(ctx context.Context, owner string, fleetIDs []string) ([]observed.Instance, error) {
	searches := [][]types.Filter{filter("tag:"+observed.TagOwner, wildcards.Replace(owner))}
	for tag, spot := range map[string]bool{spotFleetTag: true, ec2FleetTag: false} {
		ofAPI := slices.DeleteFunc(slices.Clone(fleetIDs), func(id string) bool { return observed.IsSpotFleet(id) != spot })
		for chunk := range slices.Chunk(ofAPI, maxFilterValues) {
			searches = append(searches, filter("tag:"+tag, chunk...))
		}
	}
	found := map[string]observed.Instance{}
	for _, filters := range searches {
		some, err := r.describeInstances(ctx, &ec2.DescribeInstancesInput{Filters: filters, MaxResults: aws.Int32(longestPage)})
		if err != nil {
			return nil, err
		}
		maps.Copy(found, some)
	}
	return slices.SortedFunc(maps.Values(found), func(a, b observed.Instance) int { return cmp.Compare(a.ID, b.ID) }), nil
}
