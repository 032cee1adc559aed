// Package activities is all of Interlock's contact with the outside. An activity
// reads, lets its kind's rules in internal/domain judge what it read, and only then acts.
package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/aws"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/activities/internal/checks"
	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/deploy"
	"github.com/interlock-ops/interlock/activities/internal/doctor"
	"github.com/interlock-ops/interlock/activities/internal/drain"
	"github.com/interlock-ops/interlock/activities/internal/fleet"
	"github.com/interlock-ops/interlock/activities/internal/gates"
	"github.com/interlock-ops/interlock/activities/internal/kube"
	"github.com/interlock-ops/interlock/activities/internal/migration"
	"github.com/interlock-ops/interlock/activities/internal/operations"
	"github.com/interlock-ops/interlock/activities/internal/presence"
	"github.com/interlock-ops/interlock/activities/internal/release"
	"github.com/interlock-ops/interlock/activities/internal/roll"
	"github.com/interlock-ops/interlock/activities/internal/scaledown"
	"github.com/interlock-ops/interlock/activities/internal/webhook"
	"github.com/interlock-ops/interlock/activities/internal/world"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/metrics"
	"github.com/interlock-ops/interlock/internal/remote"
)

// newKinds has a line for each kind of operation, and for each of the worker's own duties.
func newKinds(set *clients.Set, drains *drain.Activities) []clients.Kind {
	set.Serving, set.PlanDrain = drain.NewServing(drains), drains.PlanDrain
	kinds := []clients.Kind{
		drains,
		fleet.New(set),
		gates.New(set),
		checks.New(set),
		scaledown.New(set),
		migration.New(set),
		deploy.New(set),
		roll.New(set),
		release.New(set),
		operations.New(set),
		webhook.New(set),
	}
	return append(kinds, doctor.New(set, kinds))
}

// Options say what a worker reaches.
type Options struct {
	Settings config.Settings
	Temporal client.Client
	AWS      aws.Config
	// Kubernetes is nil for a worker that has no cluster.
	Kubernetes *rest.Config
	// KubernetesClient, if set, is used in place of a client for Kubernetes.
	KubernetesClient kubernetes.Interface
	Metrics          *metrics.Metrics
	// Identity is that with which the worker polls.
	Identity string
	// Logger is slog's default if nil.
	Logger *slog.Logger
}

// Outside is one worker's activities, which share their clients, rate limits and reads.
type Outside struct {
	set      *clients.Set
	kinds    []clients.Kind
	drains   *drain.Activities
	presence *presence.Presence
	// facts are the account and the cluster that the worker is kept to.
	facts []*world.Fact
}

// Job is work that a worker repeats outside any workflow.
type Job = clients.Job

// New makes no call.
func New(options Options) (Outside, error) {
	settings := options.Settings
	home, err := homeRegion(options)
	if err != nil {
		return Outside{}, err
	}

	// A record of the world is the same whoever writes it, so it needs no fence.
	unfenced := remote.Temporal{Client: options.Temporal, TaskQueue: settings.Temporal.TaskQueue}
	accountOnRecord := world.Account(unfenced, settings.AWS.Account)
	clusterOnRecord := world.Cluster(unfenced, settings.Kubernetes.ClusterUID)

	cluster, err := connectCluster(options, clusterOnRecord)
	if err != nil {
		return Outside{}, err
	}
	account := cloud.NewAccount(options.AWS, cloud.Options{
		RateShare: settings.AWS.RateShare,
		Limits:    settings.Limits,
		Calls:     options.Metrics.Calls,
		Guard:     accountOnRecord.Check,
		DryRun:    settings.DryRun,
	})
	temporal := remote.Temporal{
		Client:    fencedClient{options.Temporal},
		Namespace: settings.Temporal.Namespace,
		TaskQueue: settings.Temporal.TaskQueue,
		Answers:   &remote.Answers{},
	}
	set := &clients.Set{Settings: settings, Account: account, Home: home, Cluster: cluster, Temporal: temporal, Metrics: options.Metrics}
	set.Open.Read, set.Logger = temporal.ListOpen, cmp.Or(options.Logger, slog.Default())
	drains := drain.New(set)
	set.Origin = func(ctx context.Context) core.Origin {
		origin := core.Origin{Installation: settings.Owner, Account: accountOnRecord.Value(ctx), Cluster: drains.ClusterName()}
		if cluster != nil && origin.Cluster == "" {
			origin.Cluster = clusterOnRecord.Value(ctx)
		}
		return origin
	}
	present := presence.New(set, options.Identity)
	return Outside{
		set: set, kinds: append(newKinds(set, drains), present), drains: drains, presence: present,
		facts: []*world.Fact{accountOnRecord, clusterOnRecord},
	}, nil
}

// homeRegion is the region of the interruption queue, or else that of the worker's AWS settings.
func homeRegion(options Options) (string, error) {
	queue := options.Settings.Interruptions.Queue
	home := cmp.Or(config.QueueRegion(queue), options.AWS.Region)
	if queue == "" {
		return home, nil
	}
	if home == "" {
		return "", errors.New("interruptions.queue names no region, so set AWS_REGION")
	}
	if err := options.Settings.Limits.Region(home); err != nil {
		return "", fmt.Errorf("interruptions.queue: %w", err)
	}
	return home, nil
}

// connectCluster returns nil for a worker that has no Kubernetes.
func connectCluster(options Options, onRecord *world.Fact) (*kube.Cluster, error) {
	settings := options.Settings
	switch {
	case options.KubernetesClient != nil && settings.DryRun:
		return nil, errors.New("a dry run has to make its own client for Kubernetes, in order to hold its writes back")
	case options.KubernetesClient != nil:
		return kube.New(options.KubernetesClient, settings.Poll.Active)
	case options.Kubernetes != nil:
		return kube.Connect(options.Kubernetes, kube.Options{
			QPS:           settings.Kubernetes.QPS,
			RetryInterval: settings.Poll.Active,
			Calls:         options.Metrics.Calls,
			Guard:         onRecord.Check,
			DryRun:        settings.DryRun,
		})
	case len(settings.Kubernetes.WatchNamespaces) > 0:
		return nil, errors.New("kubernetes.watchNamespaces is set, and the worker has no cluster")
	}
	return nil, nil
}

// Register gives the activities to a worker.
func (o Outside) Register(registry worker.ActivityRegistry) {
	for _, kind := range o.kinds {
		kind.Register(registry)
	}
}

// Jobs returns the periodic jobs of all kinds.
func (o Outside) Jobs() []Job {
	var jobs []Job
	for _, kind := range o.kinds {
		if periodic, ok := kind.(clients.Periodic); ok {
			jobs = append(jobs, periodic.Jobs()...)
		}
	}
	return jobs
}

// Watch keeps up the view of Kubernetes that the activities need, until the context ends.
func (o Outside) Watch(ctx context.Context) {
	if o.set.Cluster != nil {
		o.set.Cluster.Run(ctx)
	}
}

// OpenOperations returns a listing that is at most one idle poll old.
func (o Outside) OpenOperations(ctx context.Context) ([]core.Summary, error) {
	return o.set.OpenOperations(ctx)
}

// WrongWorld says why the worker acts on nothing, if it has found that it has the wrong account or cluster.
// It makes no call.
func (o Outside) WrongWorld() (err error) {
	for _, fact := range o.facts {
		err = errors.Join(err, fact.Objection())
	}
	return err
}
