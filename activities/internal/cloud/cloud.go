// Package cloud makes every call to AWS, and turns the replies into
// plain data. It decides nothing.
package cloud

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/metrics"
	"github.com/interlock-ops/interlock/internal/observed"
)

// Account is one AWS account, as one worker sees it.
type Account struct {
	config  aws.Config
	options Options

	mu      sync.Mutex
	regions map[string]*Region
	// accountIDs holds the account of each access key that has been used.
	accountIDs sync.Map
}

// Options say how a worker treats its account.
type Options struct {
	// RateShare is this worker's part of AWS's request quotas.
	RateShare float64
	Limits    config.Limits
	Calls     metrics.Calls
	// DryRun has every write refused, apart from those that read the interruption queue.
	DryRun bool
	// Guard, if set, is given the id of the credentials' account before each call. Its error stops the call.
	Guard func(ctx context.Context, accountID string) error
}

// NewAccount makes no call.
func NewAccount(config aws.Config, options Options) *Account {
	config = config.Copy()
	// The SDK would repeat a call whose reply was lost, which not every call survives.
	config.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	config.RetryMaxAttempts = 0
	config.Credentials = markedCredentials{config.Credentials}
	return &Account{config: config, options: options, regions: map[string]*Region{}}
}

// Region holds the clients, rate limits and shared reads of one region.
type Region struct {
	ec2     *ec2.Client
	ssm     *ssm.Client
	sts     *sts.Client
	ecs     *ecs.Client
	elb     *elb.Client
	classic *classic.Client
	sqs     *sqs.Client
	groups  *autoscaling.Client
	watch   *cloudwatch.Client
	logs    *cloudwatchlogs.Client
	iam     *iam.Client
	limits  config.Limits
	dryRun  bool

	// caller is the id of the account, which the guard keeps from changing.
	caller   poll.Shared[string]
	fleets   poll.Shared[listing]
	unlisted poll.Batched[observed.Fleet]
	// tagged has each fleet's instances, and checks whether each instance passes its status checks.
	tagged     poll.Batched[[]observed.Instance]
	checks     poll.Batched[bool]
	impaired   poll.Shared[impairments]
	datapoints poll.Batched[datapoint]
	// Instances that are merely watched are read apart, so that thousands of them hold up no step.
	instances, watched             poll.Batched[observed.Instance]
	hooks                          poll.Batched[[]observed.HookTerms]
	members                        poll.Batched[observed.GroupMember]
	scalingGroups                  poll.Batched[observed.Group]
	clusterNames                   poll.Shared[[]string]
	targetGroups, classicBalancers poll.Shared[[]targetGroup]
	targets                        poll.Batched[map[string][]observed.Registration]
	troubles                       troubles
	prober                         prober
	// clusters holds a *Cluster for each ECS cluster's name.
	clusters sync.Map
	// revisions holds an observed.Revision for each task definition's ARN.
	revisions sync.Map
	// sizes holds an instanceSize for each instance type, which never changes.
	sizes sync.Map
	// zones holds the zone of each subnet, which never changes either.
	zones sync.Map
}

// Region returns the same value each time for one name.
func (a *Account) Region(name string) *Region {
	a.mu.Lock()
	defer a.mu.Unlock()
	if region, known := a.regions[name]; known {
		return region
	}
	config := a.config.Copy()
	config.Region = name
	config.APIOptions = append(slices.Clip(config.APIOptions),
		refuse(a.options.Limits.Region(name)), a.holdBackWrites, a.renewCredentials, a.guard(name), repeatReads, keepReplies,
		nameCaller, fenceWrites, newPacer(a.options.RateShare).install, countCalls(a.options.Calls))
	region := &Region{
		ec2: ec2.NewFromConfig(config), ssm: ssm.NewFromConfig(config), sts: sts.NewFromConfig(config),
		ecs: ecs.NewFromConfig(config), elb: elb.NewFromConfig(config), sqs: sqs.NewFromConfig(config), groups: autoscaling.NewFromConfig(config),
		classic: classic.NewFromConfig(config), watch: cloudwatch.NewFromConfig(config), iam: iam.NewFromConfig(config), limits: a.options.Limits,
		logs: cloudwatchlogs.NewFromConfig(config), dryRun: a.options.DryRun,
	}
	region.fleets.Read, region.instances.Read, region.watched.Read = region.listFleets, region.Instances, region.Instances
	region.tagged.Read, region.checks.Read, region.impaired.Read = region.readTagged, region.readChecks, region.listImpaired
	region.datapoints.Read, region.caller.Read = region.readDatapoints, region.accountID
	region.hooks.Read, region.members.Read = region.readHooks, region.readMembers
	region.targetGroups.Read, region.targets.Read = region.listTargetGroups, region.readTargets
	region.classicBalancers.Read, region.scalingGroups.Read = region.listClassicBalancers, region.readGroups
	region.clusterNames.Read, region.unlisted.Read = region.listClusters, region.readUnlisted
	// A warning about one instance must not wait for a read of another that hangs.
	region.instances.PollTimeout = time.Second
	region.prober.probes, region.troubles.byFleet = map[probeKey]probe{}, map[string]troubleRead{}
	a.regions[name] = region
	return region
}

// pager is any of the SDK's paginators.
type pager[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (*Page, error)
}

// all gathers the items of every page. Half a list is no list, so any error loses them all.
func all[Page, Options, Item any](ctx context.Context, pages pager[Page, Options], items func(*Page) []Item) ([]Item, error) {
	var found []Item
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		found = append(found, items(page)...)
	}
	return found, nil
}

// follow is a pager for the calls that the SDK has none for.
func follow(page func(token *string) (next *string, err error)) error {
	var token *string
	for {
		next, err := page(token)
		if err != nil || aws.ToString(next) == "" || aws.ToString(next) == aws.ToString(token) {
			return err
		}
		token = next
	}
}

// inGroups acts on instances several at a time, and returns each one's error.
// One bad id fails a whole call, so a group that is refused is tried one by one.
func inGroups(ids []string, size int, call func(ids []string) error) map[string]error {
	errs := map[string]error{}
	for group := range slices.Chunk(ids, size) {
		err := call(group)
		verdict, _ := Judge(err)
		// A policy may allow the call on some instances only.
		oneMayBeBad := verdict.Reason == core.RequestRefused || HasCode(err, "UnauthorizedOperation", "AccessDeniedException")
		for _, id := range group {
			if errs[id] = err; len(group) > 1 && oneMayBeBad {
				errs[id] = call([]string{id})
			}
		}
	}
	return errs
}

func convert[From, To any](from []From, one func(From) To) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = one(item)
	}
	return to
}

// maxFilterValues is how many values one filter takes.
const maxFilterValues = 200

func filter(name string, values ...string) []types.Filter {
	return []types.Filter{{Name: &name, Values: values}}
}

func tagMap(tags []types.Tag) map[string]string {
	found := make(map[string]string, len(tags))
	for _, tag := range tags {
		found[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return found
}
