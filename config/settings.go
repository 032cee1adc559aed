package config

import (
	"log/slog"
	"slices"
	"time"
)

// Settings configure an installation.
type Settings struct {
	// Owner names this installation in the tags of what it creates.
	Owner string
	// DryRun has a worker record what it would do, and change nothing.
	DryRun   bool
	Temporal TemporalSettings
	AWS      AWSSettings
	Poll     PollSettings
	// Drain is the policy of every pool that is not one of our fleets. Its budget is also that of each cluster.
	Drain         DrainPolicy
	Kubernetes    KubernetesSettings
	ECS           ECSSettings
	LoadBalancers LoadBalancerSettings
	Interruptions InterruptionSettings
	Checks        CheckSettings
	Metrics       MetricsSettings
	Limits        Limits
	Webhook       WebhookSettings
	Log           LogSettings
}

// None is the value that turns off a source of work which is looked for by default.
const None = "none"

// KubernetesSettings say how a worker treats its cluster.
type KubernetesSettings struct {
	// Context is the kubeconfig's current one if empty. It may be [None].
	Context string
	// ClusterUID, if set, is the UID of the kube-system namespace of the one cluster to work with.
	// It replaces the one on record.
	ClusterUID string
	// QPS limits the worker's requests each second. It may burst to twice that.
	QPS float64
	// WatchNamespaces are where annotated StatefulSets have their orphaned claims drained unprompted.
	WatchNamespaces []string
}

// ECSSettings say where an instance may have tasks.
type ECSSettings struct {
	// Clusters are names, or only [None]. Without any, all of a region's are searched.
	Clusters []string
}

// Named returns the clusters that the setting names.
func (s ECSSettings) Named() []string {
	return slices.DeleteFunc(slices.Clone(s.Clusters), func(name string) bool { return name == None })
}

// LoadBalancerSettings say where an instance may be a target.
type LoadBalancerSettings struct {
	// TargetGroups are ARNs, or only [None]. Without any, all of a region's are looked at.
	TargetGroups []string
}

// Rebalance is what a rebalance recommendation leads to.
type Rebalance string

// The policies for a rebalance recommendation.
const (
	RebalanceIgnore Rebalance = "ignore"
	RebalanceCordon Rebalance = "cordon"
	RebalanceDrain  Rebalance = "drain"
)

// InterruptionSettings say where AWS's notices come from, and which to act on.
type InterruptionSettings struct {
	// Queue is the URL of an SQS queue that no other tool reads. Without it there is no intake.
	Queue string
	// ManagedTags, each KEY or KEY=VALUE, mark instances outside our fleets as ours to drain.
	ManagedTags []string
	// Hooks names the lifecycle hooks that the sweeper may take for ours, besides those that notify the queue.
	Hooks     []string
	Rebalance Rebalance
	// MaintenanceLead is how long before a maintenance window its drain begins.
	MaintenanceLead time.Duration
}

// MetricsSettings say where a worker serves its metrics and its health.
type MetricsSettings struct {
	// Address is HOST:PORT. Without it nothing listens.
	Address string
}

// CheckSettings are for the checks that specs have.
type CheckSettings struct {
	// CredentialsDir has the files that checks name as their credentials.
	CredentialsDir string
}

// WebhookSettings say who is told of halts.
type WebhookSettings struct {
	// URL takes JSON as Slack's incoming webhooks do. It is a secret. Without it nobody is told.
	URL string
	// PagerDutyKey, if set, is the routing key with which the URL is sent PagerDuty's events instead. It is a secret too.
	PagerDutyKey string
}

// LogSettings say what a worker writes to stderr.
type LogSettings struct {
	Level slog.Level
	JSON  bool
}

// TemporalSettings say where workflows run.
type TemporalSettings struct {
	// Address and Namespace are empty when unset, so that Temporal's own TEMPORAL_* variables apply.
	Address   string
	Namespace string
	TaskQueue string
	// UI is the URL of Temporal's Web UI, for links to it.
	UI string
	// EncryptionKeyFile, if set, has the keys with which all that is stored in Temporal is encrypted.
	EncryptionKeyFile string
}

// AWSSettings say how a worker treats AWS.
type AWSSettings struct {
	// Account, if set, is the id of the one account to work with. It replaces the one on record.
	Account string
	// RateShare is this worker's share of AWS's default request quotas. It may exceed 1 in an account
	// whose quotas were raised.
	RateShare float64
	// ConsistencyWindow is how long reads may lag writes, and so how long a fleet must be absent
	// before it counts as vanished.
	ConsistencyWindow time.Duration
}

// PollSettings say how often a worker looks.
type PollSettings struct {
	// Active applies while waiting for something.
	Active time.Duration
	// Idle applies while steady.
	Idle time.Duration
	// Config applies to what can move under an unchanged spec: $Latest, $Default and SSM images.
	Config time.Duration
	// Sweep applies to what a lost workflow may have left behind.
	Sweep time.Duration
}

// DefaultSettings returns the settings of an installation that sets nothing.
func DefaultSettings() Settings {
	return Settings{
		Owner:      "default",
		Temporal:   TemporalSettings{TaskQueue: "interlock"},
		AWS:        AWSSettings{RateShare: 0.5, ConsistencyWindow: 30 * time.Second},
		Poll:       PollSettings{Active: 2 * time.Second, Idle: 15 * time.Second, Config: 5 * time.Minute, Sweep: time.Minute},
		Drain:      DrainPolicy{}.WithDefaults(),
		Kubernetes: KubernetesSettings{QPS: 500},
		Interruptions: InterruptionSettings{
			ManagedTags: []string{"interlock:managed", "aws-node-termination-handler/managed"},
			Hooks:       []string{"interlock"},
			Rebalance:   RebalanceIgnore, MaintenanceLead: 24 * time.Hour,
		},
	}
}
