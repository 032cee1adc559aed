package config

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/interlock-ops/interlock/config/internal/decode"
)

// setting is one key, and how text from any source becomes its value.
type setting struct {
	key  string
	flag string // empty if it has none
	set  func(text string) error
	// list marks one whose items are a list in the file, and separated by commas elsewhere.
	list bool
	// limit marks an [AllowList], which means the opposite of what an empty list seems to say.
	limit bool
}

// table lists the settings, each bound to its field of s.
func (s *Settings) table() []setting {
	return []setting{
		{key: "owner", flag: "owner", set: setText(&s.Owner, validateName)},
		{key: "dryRun", flag: "dry-run", set: setChoice(&s.DryRun, choices[bool]{{"true", true}, {"false", false}})},
		{key: "temporal.address", flag: "address", set: setText(&s.Temporal.Address, validateAddress)},
		{key: "temporal.namespace", flag: "namespace", set: setText(&s.Temporal.Namespace, validateTrimmed)},
		{key: "temporal.taskQueue", flag: "task-queue", set: setText(&s.Temporal.TaskQueue, validateTaskQueue)},
		{key: "temporal.ui", set: setText(&s.Temporal.UI, validateURL)},
		{key: "temporal.encryptionKeyFile", set: setText(&s.Temporal.EncryptionKeyFile, validateTrimmed)},
		{key: "aws.account", set: setText(&s.AWS.Account, validateAccount)},
		{key: "aws.rateShare", set: setPositive(&s.AWS.RateShare, "0.5")},
		{key: "aws.consistencyWindow", set: setDuration(&s.AWS.ConsistencyWindow)},
		{key: "poll.active", set: setDuration(&s.Poll.Active)},
		{key: "poll.idle", set: setDuration(&s.Poll.Idle)},
		{key: "poll.config", set: setDuration(&s.Poll.Config)},
		{key: "poll.sweep", set: setDuration(&s.Poll.Sweep)},
		{key: "drain.timeout", set: setDuration((*time.Duration)(&s.Drain.Timeout))},
		{key: "drain.budget", set: setText((*string)(&s.Drain.Budget), validateBudget)},
		{key: "drain.evict", list: true, set: setList(&s.Drain.Evict, validateEvictable)},
		{key: "kubernetes.context", set: setText(&s.Kubernetes.Context, validateTrimmed)},
		{key: "kubernetes.clusterUid", set: setText(&s.Kubernetes.ClusterUID, validateTrimmed)},
		{key: "kubernetes.qps", set: setPositive(&s.Kubernetes.QPS, "500")},
		{key: "kubernetes.watchNamespaces", list: true, set: setList(&s.Kubernetes.WatchNamespaces, validateLabelName)},
		{key: "ecs.clusters", list: true, set: setList(&s.ECS.Clusters, validateCluster)},
		{key: "loadBalancers.targetGroups", list: true, set: setList(&s.LoadBalancers.TargetGroups, validateTargetGroup)},
		{key: "interruptions.queue", set: setText(&s.Interruptions.Queue, validateQueue)},
		{key: "interruptions.managedTags", list: true, set: setList(&s.Interruptions.ManagedTags, validateTag)},
		{key: "interruptions.hooks", list: true, set: setList(&s.Interruptions.Hooks, validateTrimmed)},
		{key: "interruptions.rebalance", set: setChoice(&s.Interruptions.Rebalance, choices[Rebalance]{{"ignore", RebalanceIgnore}, {"cordon", RebalanceCordon}, {"drain", RebalanceDrain}})},
		{key: "interruptions.maintenanceLead", set: setDuration(&s.Interruptions.MaintenanceLead)},
		{key: "checks.credentialsDir", set: setText(&s.Checks.CredentialsDir, validateTrimmed)},
		{key: "metrics.address", set: setText(&s.Metrics.Address, validateListener)},
		{key: "webhook.url", set: setText(&s.Webhook.URL, validateURL)},
		{key: "webhook.pagerDutyKey", set: setText(&s.Webhook.PagerDutyKey, validateRoutingKey)},
		{key: "log.level", set: setChoice(&s.Log.Level, choices[slog.Level]{{"debug", slog.LevelDebug}, {"info", slog.LevelInfo}, {"warn", slog.LevelWarn}, {"error", slog.LevelError}})},
		{key: "log.format", set: setChoice(&s.Log.JSON, choices[bool]{{"text", false}, {"json", true}})},
		limit("regions", &s.Limits.Regions, validateRegion),
		limit("namespaces", &s.Limits.Namespaces, validateLabelName),
		limit("clusters", &s.Limits.Clusters, validateCluster),
		limit("documents", &s.Limits.Documents, validateDocument),
		limit("demandHosts", &s.Limits.DemandHosts, validateHost),
		limit("checkHosts", &s.Limits.CheckHosts, validateHost),
		{key: "limits.inlineCommands", set: setChoice(&s.Limits.NoInlineCommands, choices[bool]{{"true", false}, {"false", true}})},
	}
}

func limit(name string, field *AllowList, validate func(string) error) setting {
	set := setList((*[]string)(field), func(item string) error {
		if item == None {
			return nil
		}
		return validate(item)
	})
	return setting{key: "limits." + name, list: true, limit: true, set: func(text string) error {
		if err := set(text); err != nil || len(*field) > 0 {
			return err
		}
		return errEmptyLimit
	}}
}

var routingKey = regexp.MustCompile(`^\w{32}$`)

// validateRoutingKey does not quote the key, which is a secret.
func validateRoutingKey(key string) error {
	if !routingKey.MatchString(key) {
		return errors.New("must be an integration key, which has 32 characters")
	}
	return nil
}

var errEmptyLimit = errors.New("is empty; give none to allow nothing, or leave it out to allow anything")

var wordBoundary = regexp.MustCompile(`([a-z])([A-Z])`)

// variables returns the setting's environment variables: TASK_QUEUE and TASKQUEUE both work.
func (s setting) variables() []string {
	name := func(key string) string { return envPrefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_")) }
	return slices.Compact([]string{name(wordBoundary.ReplaceAllString(s.key, "${1}_$2")), name(s.key)})
}

func setText(field *string, validate func(string) error) func(string) error {
	return func(text string) error {
		*field = text
		return validate(text)
	}
}

func setDuration(field *time.Duration) func(string) error {
	return func(text string) error { return (*Duration)(field).UnmarshalText([]byte(text)) }
}

func setList[T ~string](field *[]T, validate func(string) error) func(string) error {
	return func(text string) error {
		*field = nil
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item == "" {
				continue
			}
			if err := validate(item); err != nil {
				return err
			}
			*field = append(*field, T(item))
		}
		return nil
	}
}

// choices are the words that a setting takes, and what each stands for.
type choices[T any] []struct {
	word  string
	value T
}

func setChoice[T any](field *T, from choices[T]) func(string) error {
	return func(text string) error {
		var words []string
		for _, choice := range from {
			if words = append(words, choice.word); strings.EqualFold(text, choice.word) {
				*field = choice.value
				return nil
			}
		}
		return fmt.Errorf("must be %s or %s, not %.60q", strings.Join(words[:len(words)-1], ", "), words[len(words)-1], text)
	}
}

func setPositive(field *float64, example string) func(string) error {
	return func(text string) error {
		number, ok := decode.ParseNumber(text)
		if !ok || number <= 0 {
			return fmt.Errorf("must be a positive number such as %s, not %.60q", example, text)
		}
		*field = number
		return nil
	}
}
