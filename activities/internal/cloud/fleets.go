package cloud

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
)

// fleetAPI is what the two fleet APIs have in common.
type fleetAPI interface {
	// describe lists every fleet, or the ones named.
	describe(ctx context.Context, ids ...string) ([]observed.Fleet, error)
	instanceIDs(ctx context.Context, id string) ([]string, error)
	history(ctx context.Context, id string, from time.Time) ([]fleetEvent, error)
	launch(ctx context.Context, launch Launch) (id string, err error)
	resize(ctx context.Context, fleet observed.Fleet, target observed.Target, request []byte) error
	cancel(ctx context.Context, id string) error
}

func (r *Region) apiOf(fleetID string) fleetAPI {
	if observed.IsSpotFleet(fleetID) {
		return spotFleets{r.ec2}
	}
	return ec2Fleets{r.ec2}
}

// Fleets lists the region's fleets by a read that began at since or later, and
// says when. Neither API filters by tag, so all operations share one listing.
func (r *Region) Fleets(ctx context.Context, since time.Time) ([]observed.Fleet, time.Time, error) {
	listed, at, err := r.fleets.Since(ctx, since)
	return listed.all, at, err
}

// FleetsNamed is Fleets, for those whose TagName is name.
func (r *Region) FleetsNamed(ctx context.Context, name string, since time.Time) ([]observed.Fleet, time.Time, error) {
	listed, at, err := r.fleets.Since(ctx, since)
	return listed.named[name], at, err
}

// listing is indexed once, so that each operation's observation does not grow with the number of others.
type listing struct {
	all   []observed.Fleet
	named map[string][]observed.Fleet
}

func (r *Region) listFleets(ctx context.Context) (listing, error) {
	spot, err := spotFleets{r.ec2}.describe(ctx)
	if err != nil {
		return listing{}, err
	}
	others, err := ec2Fleets{r.ec2}.describe(ctx)
	if err != nil {
		return listing{}, err
	}
	listed := listing{all: slices.Concat(spot, others), named: map[string][]observed.Fleet{}}
	slices.SortFunc(listed.all, func(a, b observed.Fleet) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	for _, fleet := range listed.all {
		name := fleet.Tags[observed.TagName]
		listed.named[name] = append(listed.named[name], fleet)
	}
	return listed, nil
}

// NamedFleet is Fleet by way of a fresh listing, which many callers can share, for one that should have a name.
func (r *Region) NamedFleet(ctx context.Context, name, id string) (*observed.Fleet, error) {
	fleets, _, err := r.FleetsNamed(ctx, name, time.Now())
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(fleets, func(fleet observed.Fleet) bool { return fleet.ID == id }); i >= 0 {
		return &fleets[i], nil
	}
	return r.Fleet(ctx, id)
}

// Fleet reads one fleet afresh. It returns nil if EC2 does not list it.
func (r *Region) Fleet(ctx context.Context, id string) (*observed.Fleet, error) {
	fleets, err := r.apiOf(id).describe(ctx, id)
	if err != nil && !HasCode(err, fleetNotFound...) {
		return nil, err
	}
	if i := slices.IndexFunc(fleets, func(fleet observed.Fleet) bool { return fleet.ID == id }); i >= 0 {
		return &fleets[i], nil
	}
	return nil, nil
}

// UnlistedFleet reads fleets by id, as instant ones have to be. One that EC2 says it does not know comes as an instant one with no tags.
func (r *Region) UnlistedFleet(ctx context.Context, id string, since time.Time) (*observed.Fleet, error) {
	fleets, err := r.unlisted.Since(ctx, []string{id}, since)
	if fleet, found := fleets[id]; found {
		return &fleet, nil
	}
	return nil, err
}

func (r *Region) readUnlisted(ctx context.Context, ids []string) (map[string]observed.Fleet, error) {
	fleets := map[string]observed.Fleet{}
	const perCall = 100
	for _, spot := range []bool{false, true} {
		for chunk := range slices.Chunk(slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return observed.IsSpotFleet(id) != spot }), perCall) {
			some, err := r.describeAny(ctx, chunk)
			if err != nil {
				return nil, err
			}
			for _, fleet := range some {
				fleets[fleet.ID] = fleet
			}
		}
	}
	return fleets, nil
}

// describeAny halves a request that one unknown id has failed.
func (r *Region) describeAny(ctx context.Context, ids []string) ([]observed.Fleet, error) {
	fleets, err := r.apiOf(ids[0]).describe(ctx, ids...)
	switch {
	case !HasCode(err, fleetNotFound...):
		return fleets, err
	case len(ids) == 1:
		return []observed.Fleet{{ID: ids[0], Type: "instant"}}, nil
	}
	first, err := r.describeAny(ctx, ids[:len(ids)/2])
	if err != nil {
		return nil, err
	}
	second, err := r.describeAny(ctx, ids[len(ids)/2:])
	return append(first, second...), err
}

// FleetGone looks for more than silence about a fleet that is not listed: EC2
// says that there is no such fleet, or no instance with its tag is up.
func (r *Region) FleetGone(ctx context.Context, id string) (bool, error) {
	fleets, err := r.apiOf(id).describe(ctx, id)
	if err != nil || len(fleets) > 0 {
		if HasCode(err, fleetNotFound...) {
			return true, nil
		}
		return false, err
	}
	instances, err := r.taggedInstances(ctx, id)
	return err == nil && !slices.ContainsFunc(instances, observed.Instance.Up), err
}

// Launch is a fleet to be created.
type Launch struct {
	Spot bool
	// Request is pinned JSON for that API.
	Request []byte
	Token   string
	Target  observed.Target
	Tags    map[string]string
}

// Launch creates a maintain fleet. Repeated with one token, it creates one fleet.
func (r *Region) Launch(ctx context.Context, launch Launch) (string, error) {
	var api fleetAPI = ec2Fleets{r.ec2}
	if launch.Spot {
		api = spotFleets{r.ec2}
	}
	id, err := api.launch(ctx, launch)
	switch {
	case HasCode(err, "IdempotentParameterMismatch"):
		// So the token has made a fleet, which a listing will show.
		return "", core.Pendingf(core.AWSUnavailable, "EC2 knows this launch already, and does not list its fleet yet").Err()
	case err == nil && id == "":
		return "", core.Pendingf(core.AWSUnavailable, "EC2 answered the launch without a fleet id").Err()
	}
	return id, err
}

// Resize sets a fleet's target, and forbids EC2 to terminate any excess.
// Given a resolved request, the fleet also launches from that one's templates from now on.
func (r *Region) Resize(ctx context.Context, fleet observed.Fleet, target observed.Target, request []byte) error {
	err := r.apiOf(fleet.ID).resize(ctx, fleet, target, request)
	if HasCode(err, "FleetNotInModifiableState") {
		return core.Pendingf(core.FleetModifying, "EC2 says that %s cannot be modified in its present state", fleet.ID).Err()
	}
	return err
}

// Cancel ends a fleet and leaves its instances running.
func (r *Region) Cancel(ctx context.Context, id string) error {
	err := r.apiOf(id).cancel(ctx, id)
	if HasCode(err, "fleetRequestNotInCancellableState", "fleetNotInDeletableState", "fleetRequestIdDoesNotExist", "fleetIdDoesNotExist") {
		return core.Stalef("EC2 says that %s cannot be cancelled in its present state", id).Err()
	}
	return err
}

// Tag adds tags to a resource.
func (r *Region) Tag(ctx context.Context, id string, tags map[string]string) error {
	_, err := r.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: tagList(tags)})
	return err
}

// tagList is sorted, since a repeated launch must be the same request.
func tagList(tags map[string]string) []types.Tag {
	var list []types.Tag
	for key, value := range tags {
		list = append(list, types.Tag{Key: &key, Value: &value})
	}
	slices.SortFunc(list, func(a, b types.Tag) int { return cmp.Compare(*a.Key, *b.Key) })
	return list
}

// withTags folds ours and the user's into one specification, as EC2 wants.
func withTags(theirs []types.TagSpecification, resource types.ResourceType, ours map[string]string) []types.TagSpecification {
	tags := tagList(ours)
	for _, specification := range theirs {
		tags = append(tags, specification.Tags...)
	}
	return []types.TagSpecification{{ResourceType: resource, Tags: tags}}
}

func weightOf(instanceType types.InstanceType, subnets *string, units *float64) observed.Weight {
	return observed.Weight{InstanceType: string(instanceType), SubnetIDs: subnetList(subnets), Units: cmp.Or(aws.ToFloat64(units), 1)}
}

// subnetList reads a SubnetId, which may name several.
func subnetList(subnets *string) []string {
	return strings.FieldsFunc(aws.ToString(subnets), func(r rune) bool { return r == ',' || r == ' ' })
}

func activeIDs(instances []types.ActiveInstance) []string {
	return convert(instances, func(instance types.ActiveInstance) string { return aws.ToString(instance.InstanceId) })
}

// count is safe for any capacity that a spec or a scale lets through.
func count(n int) *int32 { return aws.Int32(int32(n)) }

func number(n *int32) int { return int(aws.ToInt32(n)) }
