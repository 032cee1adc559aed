package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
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
	// list marks one whose items are a list in the file, and parted by commas elsewhere.
	list bool
}

// table lists the settings, each bound to its field of s.
func (s *Settings) table() []setting {
	return []setting{
		{key: "owner", flag: "owner", set: setText(&s.Owner, validateName)},
		{key: "temporal.address", flag: "address", set: setText(&s.Temporal.Address, validateAddress)},
		{key: "temporal.namespace", flag: "namespace", set: setText(&s.Temporal.Namespace, validateTrimmed)},
		{key: "temporal.taskQueue", flag: "task-queue", set: setText(&s.Temporal.TaskQueue, validateTaskQueue)},
		{key: "aws.rateShare", set: setPositive(&s.AWS.RateShare, "0.5")},
		{key: "aws.consistencyWindow", set: setDuration(&s.AWS.ConsistencyWindow)},
		{key: "poll.active", set: setDuration(&s.Poll.Active)},
		{key: "poll.idle", set: setDuration(&s.Poll.Idle)},
		{key: "poll.config", set: setDuration(&s.Poll.Config)},
		{key: "poll.sweep", set: setDuration(&s.Poll.Sweep)},
		{key: "drain.timeout", set: setDuration((*time.Duration)(&s.Drain.Timeout))},
		{key: "drain.budget", set: setText((*string)(&s.Drain.Budget), validateBudget)},
		{key: "kubernetes.context", set: setText(&s.Kubernetes.Context, validateTrimmed)},
		{key: "kubernetes.qps", set: setPositive(&s.Kubernetes.QPS, "500")},
		{key: "kubernetes.watchNamespaces", list: true, set: setList(&s.Kubernetes.WatchNamespaces, validateLabelName)},
		{key: "ecs.clusters", list: true, set: setList(&s.ECS.Clusters, validateCluster)},
		{key: "loadBalancers.targetGroups", list: true, set: setList(&s.LoadBalancers.TargetGroups, validateTargetGroup)},
		{key: "interruptions.queue", set: setText(&s.Interruptions.Queue, validateQueue)},
		{key: "interruptions.managedTags", list: true, set: setList(&s.Interruptions.ManagedTags, validateTag)},
		{key: "interruptions.rebalance", set: setText((*string)(&s.Interruptions.Rebalance), validateRebalance)},
		{key: "interruptions.maintenanceLead", set: setDuration(&s.Interruptions.MaintenanceLead)},
		{key: "metrics.address", set: setText(&s.Metrics.Address, validateListener)},
	}
}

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

func setList(field *[]string, validate func(string) error) func(string) error {
	return func(text string) error {
		*field = nil
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item == "" {
				continue
			}
			if err := validate(item); err != nil {
				return err
			}
			*field = append(*field, item)
		}
		return nil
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

// validateTrimmed catches the stray space that would send work to a queue that nobody polls.
func validateTrimmed(text string) error {
	if text != strings.TrimSpace(text) {
		return fmt.Errorf("%.60q starts or ends with a space", text)
	}
	return nil
}

func validateTaskQueue(queue string) error {
	if queue == "" {
		return errors.New("must not be empty")
	}
	return validateTrimmed(queue)
}

func validateAddress(address string) error {
	if strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://") {
		return errors.New("must be HOST:PORT, such as 127.0.0.1:7233, not a URL")
	}
	return validateTrimmed(address)
}

func validateListener(address string) error {
	if _, port, err := net.SplitHostPort(address); address != "" && (err != nil || port == "" || strings.Trim(port, "0123456789") != "") {
		return fmt.Errorf("must be HOST:PORT, such as 127.0.0.1:9464, not %.60q", address)
	}
	return nil
}

func validateQueue(queue string) error {
	parsed, err := url.Parse(queue)
	if queue != "" && (err != nil || parsed.Host == "" || strings.Trim(parsed.Path, "/") == "") {
		return fmt.Errorf("must be the queue's URL, such as https://sqs.us-east-1.amazonaws.com/111122223333/events, not %.80q", queue)
	}
	return nil
}

func validateRebalance(policy string) error {
	if !slices.Contains([]Rebalance{RebalanceIgnore, RebalanceCordon, RebalanceDrain}, Rebalance(policy)) {
		return fmt.Errorf("must be ignore, cordon or drain, not %.60q", policy)
	}
	return nil
}

var clusterPattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,255}$`)

func validateCluster(name string) error {
	if !clusterPattern.MatchString(name) {
		return fmt.Errorf("%.80q is not the name of an ECS cluster", name)
	}
	return nil
}

var targetGroupPattern = regexp.MustCompile(`^arn:[a-z-]+:elasticloadbalancing:[a-z0-9-]+:\d+:targetgroup/\S+$`)

func validateTargetGroup(arn string) error {
	if arn != None && !targetGroupPattern.MatchString(arn) {
		return fmt.Errorf("%.120q is neither a target group's ARN nor none", arn)
	}
	return nil
}

func validateTag(tag string) error {
	if strings.HasPrefix(tag, "=") {
		return fmt.Errorf("%.60q must be KEY or KEY=VALUE", tag)
	}
	return nil
}
