// Package activities is all of Interlock's contact with the outside. An activity
// reads, lets package decide judge what it read, and only then acts.
//
// Each exported method, apart from those of [Outside], is an activity under its
// own name, which running workflows have in their histories.
package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/endpoint"
	"github.com/interlock-ops/interlock/activities/internal/kube"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/metrics"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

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
}

// Outside is one worker's clients, whose rate limits and reads all its activities share.
type Outside struct{ *outside }

// outside is what every activity may need.
type outside struct {
	settings config.Settings
	account  *cloud.Account
	// home is the region of the interruption queue.
	home     string
	cluster  *kube.Cluster // nil without Kubernetes
	temporal remote.Temporal
	metrics  *metrics.Metrics
	// reports holds a *poll.Batched of drain reports for each region.
	reports sync.Map
	// ordered holds a *poll.Batched of fleets' drains for each region.
	ordered sync.Map
	// notices holds a *poll.Shared of spot trouble for each region.
	notices   sync.Map
	endpoints endpoint.Reader
	lulls     lulls
	open      poll.Shared[[]model.Summary]
}

// New makes no call.
func New(options Options) (o Outside, err error) {
	settings := options.Settings
	o.outside = &outside{
		settings: settings, metrics: options.Metrics,
		account:  cloud.NewAccount(options.AWS, cloud.Options{RateShare: settings.AWS.RateShare, Limits: settings.Limits, Calls: options.Metrics.Calls}),
		home:     cmp.Or(config.QueueRegion(settings.Interruptions.Queue), options.AWS.Region),
		temporal: remote.Temporal{Client: fencedClient{options.Temporal}, TaskQueue: settings.Temporal.TaskQueue},
	}
	o.open.Read = o.temporal.ListOpen
	if settings.Interruptions.Queue != "" {
		if o.home == "" {
			return o, errors.New("interruptions.queue names no region, so set AWS_REGION")
		}
		if err := settings.Limits.Region(o.home); err != nil {
			return o, fmt.Errorf("interruptions.queue: %w", err)
		}
	}
	switch {
	case options.KubernetesClient != nil:
		o.cluster, err = kube.New(options.KubernetesClient, settings.Poll.Active)
	case options.Kubernetes != nil:
		o.cluster, err = kube.Connect(options.Kubernetes, settings.Kubernetes.QPS, settings.Poll.Active, options.Metrics.Calls)
	case len(settings.Kubernetes.WatchNamespaces) > 0:
		err = errors.New("kubernetes.watchNamespaces is set, and the worker has no cluster")
	}
	return o, err
}

// Register gives the activities to workers.
func (o Outside) Register(workers ...worker.ActivityRegistry) {
	for _, w := range workers {
		w.RegisterActivity(&Fleets{o.outside})
		w.RegisterActivity(&Drains{o.outside})
		w.RegisterActivity(&Budgets{o.outside})
		w.RegisterActivity(&StatefulSets{o.outside})
		w.RegisterActivity(&Migrations{o.outside})
		w.RegisterActivity(&Services{o.outside})
		w.RegisterActivity(&Gates{o.outside})
		w.RegisterActivity(&Operations{o.outside})
		w.RegisterActivity(&Doctor{o.outside})
		w.RegisterActivity(&Webhook{o.outside})
	}
}

// Watch keeps up the view of Kubernetes that the activities need, until the context ends.
func (o Outside) Watch(ctx context.Context) {
	if o.cluster != nil {
		o.cluster.Run(ctx)
	}
}

func (o *outside) pace(idle bool) poll.Pace {
	pace := poll.Pace{Interval: o.settings.Poll.Active, Transient: func(err error) bool { return judge(err).State == model.Pending }}
	if idle {
		pace.Interval = o.settings.Poll.Idle
	}
	return pace
}

// lately is the since of a read that proves nothing, and so may be one idle poll old.
func (o *outside) lately() time.Time { return time.Now().Truncate(o.settings.Poll.Idle) }

func (o *outside) clock(now time.Time) decide.Clock {
	return decide.Clock{Now: now, Lag: o.settings.AWS.ConsistencyWindow}
}
