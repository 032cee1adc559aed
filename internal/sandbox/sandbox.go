// Package sandbox is a simulated AWS that speaks the real wire protocols, so that
// the real SDK and the AWS CLI can talk to it. It is as awkward as AWS: reads lag,
// lists come in pages, and dead fleets stay listed. It takes faults, and keeps a
// record of all that happens.
//
// It imports nothing of Interlock's, so that its record is an independent witness.
package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"golang.org/x/time/rate"
)

// Region is the one that clients are told to use. The sandbox answers alike for any.
const Region = "us-east-1"

// Account owns everything in the sandbox, and its callers too unless Options say otherwise.
const Account = account

const (
	account  = "111122223333"
	dummyKey = "sandbox"
	tick     = 10 * time.Millisecond
)

// Options say how slow and awkward the cloud is. With none set it is instant.
type Options struct {
	// CountsMarked has a fleet that rebalances show its marked instances as fulfilled capacity. AWS does not say whether it does.
	CountsMarked bool
	// SharedVPC has the subnets belong to another account, whose gateways cannot be described.
	SharedVPC bool
	// Seed decides ids, lags and random faults.
	Seed uint64
	// ReadLag is the most by which a read is out of date. Each read draws its own
	// lag, so a later one may show an earlier state.
	ReadLag time.Duration
	// StoppedListingLag is how much further ECS's listing of stopped tasks is behind.
	StoppedListingLag time.Duration
	// FleetTime is how long a fleet stays submitted, and modifying.
	FleetTime time.Duration
	// BootTime is how long an instance stays pending, then initializing, and at last stopping or shutting down.
	// An ECS task stays pending for as long.
	BootTime time.Duration
	// CommandTime is how long an SSM command or a task from RunTask runs, and a snapshot stays pending.
	CommandTime time.Duration
	// StopTime is how long an ECS task runs on after it is told to stop, and has left its target group.
	StopTime time.Duration
	// Linger, if set, is how long EC2 still knows an instance that is terminated.
	Linger time.Duration
	// TokenTime is how long after its last use a client token of RunTask outlasts ForgetTaskRuns.
	TokenTime time.Duration
	// MaxVisibility, if set, is the longest that a received message stays hidden.
	MaxVisibility time.Duration
	// PageSize is the most items in one reply. The default is 1000.
	PageSize int
	// InstanceQuota, if set, keeps fleets from launching while so many instances are up.
	InstanceQuota int
	// Throttle enforces ECS's default request quotas, and EC2's on every other service but SQS.
	Throttle bool
	// Account, if set, is the account that the callers' credentials belong to.
	Account string
	// Policy, if not nil, has the only IAM actions that are allowed.
	Policy []string
	// Statements, if not nil, narrow it to some instances and roles.
	Statements []Statement
}

// Lifelike is slow enough for a person to watch.
func Lifelike() Options {
	return Options{
		Seed: rand.Uint64(), ReadLag: 500 * time.Millisecond, FleetTime: time.Second, BootTime: 2 * time.Second, CommandTime: 2 * time.Second,
		StopTime: 2 * time.Second, Throttle: true,
	}
}

// Cloud is a running sandbox. Its exported methods act as the world does, or
// somebody at the console: they are no calls, and take no faults.
type Cloud struct {
	url    string
	server *http.Server
	closed chan struct{}

	mu      sync.Mutex
	options Options
	random  *rand.Rand
	// now and actor are those of whatever holds the lock. The actor is the call's action, if it is one.
	now   time.Time
	actor string
	// caller is the operation that the call says it is for, and staleness how far back a fault has it read.
	caller    string
	staleness time.Duration
	// sent is when the call was made, if it is taking effect late.
	sent time.Time
	// agedAt is the earliest time that a read shows, unless a fault makes it stale.
	agedAt time.Time

	fleets    store[Fleet]
	instances store[Instance]
	history   map[string][]fleetEvent
	tokens    map[string]idempotent
	images    map[string]Image
	templates []*template
	network   network
	supply    supply
	// addresses counts the private addresses that have been given out.
	addresses int
	// members holds the instances of each fleet, and byFleetTag those that have ever been tagged as its.
	members, byFleetTag index
	// inTransit holds the instances that are between states, and stirredFleets the fleets that may have something to do.
	inTransit, stirredFleets schedule

	parameters store[Parameter]
	ssm        runCommand
	executor   executor
	ebs        disks
	queue      queue
	backlogs   map[string]backlog
	metrics    map[string][]sample
	alarms     map[string]Alarm
	scaling    scaling
	ecs        containers
	runs       taskRuns
	elb        balancing

	faults     []*Injected
	stragglers []straggler
	buckets    map[string]*rate.Limiter
	record     Record
}

// Start serves a new cloud on a free loopback port.
func Start(ctx context.Context, options Options) (*Cloud, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the sandbox: %w", err)
	}
	options.PageSize = cmp.Or(options.PageSize, 1000)
	c := &Cloud{
		url: "http://" + listener.Addr().String(), closed: make(chan struct{}),
		options: options, random: rand.New(rand.NewPCG(options.Seed, 0)), network: defaultNetwork(),
		history: map[string][]fleetEvent{}, tokens: map[string]idempotent{}, images: map[string]Image{},
		buckets: map[string]*rate.Limiter{}, executor: executor{current: map[string]*run{}},
		ssm:   runCommand{forgotten: map[string]bool{}, rebooted: map[string]bool{}, withheld: map[string]string{}, documents: builtInDocuments()},
		queue: queue{messages: map[string]*message{}}, scaling: scaling{hooks: map[string][]Hook{}, launches: map[string]launchReply{}, dryZones: map[string]bool{}},
		ecs: newContainers(), supply: newSupply(), backlogs: map[string]backlog{}, metrics: map[string][]sample{}, alarms: map[string]Alarm{},
	}
	c.server = &http.Server{Handler: http.HandlerFunc(c.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = c.server.Serve(listener) }() // It returns when Close is called.
	go c.run()
	return c, nil
}

// Close stops the cloud, and any script that it runs. Its state can still be read.
func (c *Cloud) Close() {
	close(c.closed)
	_ = c.server.Close() // It can fail only to close the listener.
	c.killScripts()
}

// Env points the AWS CLI, or any SDK, at the cloud and nowhere else.
func (c *Cloud) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + c.url, "AWS_REGION=" + Region, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=" + dummyKey, "AWS_SECRET_ACCESS_KEY=" + dummyKey,
	}
}

// Config does the same for the Go SDK, and reads nothing of the user's.
func (c *Cloud) Config() aws.Config {
	return aws.Config{Region: Region, BaseEndpoint: &c.url, Credentials: credentials.NewStaticCredentialsProvider(dummyKey, dummyKey, "")}
}

// Tune changes the options of a running cloud.
func (c *Cloud) Tune(change func(*Options)) {
	defer c.lock()()
	change(&c.options)
}

func (c *Cloud) run() {
	for ticks := time.Tick(tick); ; {
		select {
		case <-ticks:
			c.lock()()
		case <-c.closed:
			return
		}
	}
}

// lock brings the world up to date, and again on unlocking, so that what takes no time has happened.
func (c *Cloud) lock() (unlock func()) {
	c.mu.Lock()
	c.advance()
	return func() {
		c.advance()
		c.mu.Unlock()
	}
}

func (c *Cloud) advance() {
	c.now, c.staleness = time.Now(), 0
	c.land(func(s straggler) bool { return !s.due.After(c.now) })
	c.advanceInstances()
	c.advanceFleets()
	c.advanceCommands()
	c.advanceSnapshots()
	c.advanceGroups()
	c.advanceRuns()
	c.advanceECS()
	c.advanceTargets()
	c.advanceQueue()
}

// readTime is the moment that one lagging read shows.
func (c *Cloud) readTime() time.Time {
	lag := time.Duration(c.random.Float64() * float64(c.options.ReadLag))
	lag = min(lag, c.now.Sub(c.agedAt))
	return c.now.Add(-max(c.staleness, lag))
}

func (c *Cloud) hexID(prefix string) string {
	return fmt.Sprintf("%s-0%016x", prefix, c.random.Uint64())
}

func (c *Cloud) longID() string {
	return fmt.Sprintf("%016x%016x", c.random.Uint64(), c.random.Uint64())
}

func (c *Cloud) uuid() string { return dashed(c.longID()) }

// dashed spells 32 hex digits as a UUID.
func dashed(s string) string {
	return s[:8] + "-" + s[8:12] + "-" + s[12:16] + "-" + s[16:20] + "-" + s[20:]
}

func arnOf(service, region, resource string) string {
	return "arn:aws:" + service + ":" + region + ":" + account + ":" + resource
}
