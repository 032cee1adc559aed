package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/interlock-ops/interlock/config"
)

// sources is everything that settings come from.
type sources struct {
	file  string // the text of ./interlock.yaml
	env   map[string]string
	flags []string
}

func (s sources) load(t *testing.T) (config.Settings, error) {
	t.Helper()
	files := map[string]string{}
	if s.file != "" {
		files["interlock.yaml"] = s.file
	}
	inFolder(t, files)
	clearEnvironment(t)
	for name, value := range s.env {
		t.Setenv(name, value)
	}
	flags := pflag.NewFlagSet("interlock", pflag.ContinueOnError)
	for _, name := range []string{"owner", "address", "namespace", "task-queue"} {
		flags.String(name, "a-flag's-own-default", "")
	}
	require.NoError(t, flags.Parse(s.flags))
	return config.LoadSettings("", flags)
}

func clearEnvironment(t *testing.T) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "INTERLOCK_") {
			t.Setenv(name, "")
		}
	}
}

func TestDefaultSettings(t *testing.T) {
	want := config.Settings{
		Owner:      "default",
		Temporal:   config.TemporalSettings{TaskQueue: "interlock"},
		AWS:        config.AWSSettings{RateShare: 0.5, ConsistencyWindow: 30 * time.Second},
		Poll:       config.PollSettings{Active: 2 * time.Second, Idle: 15 * time.Second, Config: 5 * time.Minute, Sweep: time.Minute},
		Drain:      config.DrainPolicy{Timeout: config.Duration(time.Hour), Budget: "10%"},
		Kubernetes: config.KubernetesSettings{QPS: 500},
		Interruptions: config.InterruptionSettings{
			ManagedTags: []string{"interlock:managed", "aws-node-termination-handler/managed"}, Rebalance: "ignore", MaintenanceLead: 24 * time.Hour,
			Hooks: []string{"interlock"},
		},
	}
	for name, from := range map[string]sources{
		"nothing":                {},
		"a file of comments":     {file: "# owner: studio\n"},
		"empty keys":             {file: "owner:\ntemporal:\n"},
		"an empty variable":      {env: map[string]string{"INTERLOCK_OWNER": ""}},
		"a Kubernetes service's": {env: map[string]string{"INTERLOCK_PORT": "tcp://10.0.0.1:80", "INTERLOCK_TEMPORAL_SERVICE_HOST": "10.0.0.2"}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := from.load(t)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}
}

func TestEverySetting(t *testing.T) {
	want := config.Settings{
		Owner:         "Studio",
		Temporal:      config.TemporalSettings{Address: "127.0.0.1:7000", Namespace: "1.10", TaskQueue: "farm"},
		AWS:           config.AWSSettings{Account: "011122223333", RateShare: 1.5, ConsistencyWindow: time.Minute},
		Poll:          config.PollSettings{Active: 100 * time.Millisecond, Idle: time.Second, Config: time.Hour, Sweep: time.Hour},
		Drain:         config.DrainPolicy{Timeout: config.Duration(time.Minute), Budget: "3", Evict: []config.Evictable{config.EvictJobs, config.EvictBarePods}},
		Kubernetes:    config.KubernetesSettings{Context: "prod", ClusterUID: "5d1c-7a", QPS: 50},
		ECS:           config.ECSSettings{Clusters: []string{"Prod", "batch"}},
		LoadBalancers: config.LoadBalancerSettings{TargetGroups: []string{"none"}},
		Interruptions: config.InterruptionSettings{
			Queue: "https://sqs.us-east-1.amazonaws.com/111122223333/events", ManagedTags: []string{"Team=Render"}, Rebalance: "drain", MaintenanceLead: time.Hour,
			Hooks: []string{"Drain", "ready"},
		},
		Metrics: config.MetricsSettings{Address: ":9464"},
	}
	const flagless = `
aws: {account: 011122223333, rateShare: 1.5, consistencyWindow: 1m}
poll: {active: 100ms, idle: 1s, config: 1h, sweep: 1h}
drain: {timeout: 1m, budget: 3, evict: [jobs, barePods]}
kubernetes: {context: prod, clusterUid: 5d1c-7a, qps: 50}
ecs: {clusters: [Prod, batch]}
loadBalancers: {targetGroups: [none]}
interruptions:
  queue: https://sqs.us-east-1.amazonaws.com/111122223333/events
  managedTags: [Team=Render]
  hooks: [Drain, ready]
  rebalance: drain
  maintenanceLead: 1h
metrics: {address: ":9464"}`
	for name, from := range map[string]sources{
		"file": {file: `
owner: Studio
temporal: {address: "127.0.0.1:7000", namespace: 1.10, taskQueue: farm}` + flagless},
		"variables": {env: map[string]string{
			"INTERLOCK_OWNER":                  "Studio",
			"INTERLOCK_TEMPORAL_ADDRESS":       "127.0.0.1:7000",
			"INTERLOCK_TEMPORAL_NAMESPACE":     "1.10",
			"INTERLOCK_TEMPORAL_TASK_QUEUE":    "farm",
			"INTERLOCK_AWS_ACCOUNT":            "011122223333",
			"INTERLOCK_AWS_RATESHARE":          "1.5",
			"INTERLOCK_AWS_CONSISTENCY_WINDOW": "1m",
			"INTERLOCK_POLL_ACTIVE":            "100ms",
			"INTERLOCK_POLL_IDLE":              "1s",
			"INTERLOCK_POLL_CONFIG":            "1h",
			"INTERLOCK_POLL_SWEEP":             "1h",
			"INTERLOCK_DRAIN_TIMEOUT":          "1m",
			"INTERLOCK_DRAIN_BUDGET":           "3",
			"INTERLOCK_DRAIN_EVICT":            "jobs, barePods",
			"INTERLOCK_KUBERNETES_CLUSTER_UID": "5d1c-7a",
			"INTERLOCK_KUBERNETES_CONTEXT":     "prod",
			"INTERLOCK_KUBERNETES_QPS":         "50",
			"INTERLOCK_ECS_CLUSTERS":           "Prod, batch",
			"INTERLOCK_METRICS_ADDRESS":        ":9464",

			"INTERLOCK_LOAD_BALANCERS_TARGET_GROUPS":   "none",
			"INTERLOCK_INTERRUPTIONS_QUEUE":            "https://sqs.us-east-1.amazonaws.com/111122223333/events",
			"INTERLOCK_INTERRUPTIONS_MANAGED_TAGS":     "Team=Render",
			"INTERLOCK_INTERRUPTIONS_HOOKS":            "Drain, ready",
			"INTERLOCK_INTERRUPTIONS_REBALANCE":        "drain",
			"INTERLOCK_INTERRUPTIONS_MAINTENANCE_LEAD": "1h",
		}},
		"flags": {
			flags: []string{"--owner=Studio", "--address=127.0.0.1:7000", "--namespace=1.10", "--task-queue=farm"},
			file:  flagless,
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := from.load(t)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}
}

func TestSettingsPrecedence(t *testing.T) {
	got, err := sources{
		file:  "owner: file\ntemporal: {address: 'file:1', namespace: file}",
		env:   map[string]string{"INTERLOCK_OWNER": "variable", "INTERLOCK_TEMPORAL_ADDRESS": "variable:1"},
		flags: []string{"--owner=flag"},
	}.load(t)
	require.NoError(t, err)
	assert.Equal(t, "flag", got.Owner)
	assert.Equal(t, config.TemporalSettings{Address: "variable:1", Namespace: "file", TaskQueue: "interlock"}, got.Temporal)
}

func TestNamedSettingsFile(t *testing.T) {
	inFolder(t, map[string]string{"interlock.yaml": "temporal: {namespace: unread}", "prod.json": `{"owner": "prod"}`})
	clearEnvironment(t)

	got, err := config.LoadSettings("prod.json", nil)
	require.NoError(t, err)
	assert.Equal(t, "prod", got.Owner)
	assert.Empty(t, got.Temporal.Namespace)

	_, err = config.LoadSettings("missing.yaml", nil)
	assert.EqualError(t, err, "missing.yaml: cannot be read: no such file or directory")
}

func TestDrainSettingsAreChecked(t *testing.T) {
	_, err := sources{file: `drain: {budget: 0}
ecs: {clusters: [prod, "a b"]}
loadBalancers: {targetGroups: web}
interruptions: {queue: events, rebalance: yes, managedTags: [=x]}
metrics: {address: 9464}
`}.load(t)
	assert.EqualError(t, faultsIn(t, err), lines(
		`interlock.yaml:1:17: drain.budget: must be a count of at least 1, or a share from 1% to 100%, not "0"`,
		`interlock.yaml:2:24: ecs.clusters[1]: "a b" is not the name of an ECS cluster`,
		`interlock.yaml:3:31: loadBalancers.targetGroups: must be a list, not "web"`,
		`interlock.yaml:4:24: interruptions.queue: must be the queue's URL, such as https://sqs.us-east-1.amazonaws.com/111122223333/events, not "events"`,
		`interlock.yaml:4:43: interruptions.rebalance: must be ignore, cordon or drain, not "yes"`,
		`interlock.yaml:4:62: interruptions.managedTags[0]: "=x" must be KEY or KEY=VALUE`,
		`interlock.yaml:5:20: metrics.address: must be HOST:PORT, such as 127.0.0.1:9464, not "9464"`,
	))
}

func TestSettingsReportEveryFault(t *testing.T) {
	_, err := sources{
		file: `owner: ""
temporal:
  taskqueue: farm
  address: http://127.0.0.1:7233
aws: {rateShare: 50%}
poll: 2s
---
owner: other
`,
		env: map[string]string{
			"INTERLOCK_TEMPORAL_TASK_QUEUE": "a",
			"INTERLOCK_TEMPORAL_TASKQUEUE":  "b",
			"INTERLOCK_POLL_IDLE":           "15",
			"INTERLOCK_TEMPORAL_ADDRESZ":    "127.0.0.1:7233",
		},
		flags: []string{"--owner=valid", "--namespace=prod ", "--task-queue="},
	}.load(t)
	assert.EqualError(t, faultsIn(t, err), lines(
		`interlock.yaml:1:8: owner: is required`,
		`interlock.yaml:3:3: temporal.taskqueue: unknown field; did you mean taskQueue?`,
		`interlock.yaml:4:12: temporal.address: must be HOST:PORT, such as 127.0.0.1:7233, not a URL`,
		`interlock.yaml:5:18: aws.rateShare: must be a positive number such as 0.5, not "50%"`,
		`interlock.yaml:6:7: poll: must be a map of fields, not "2s"`,
		`interlock.yaml:8:1: settings must be one document`,
		`INTERLOCK_TEMPORAL_TASKQUEUE: disagrees with INTERLOCK_TEMPORAL_TASK_QUEUE; unset one of them`,
		`INTERLOCK_POLL_IDLE: add a unit to 15, such as 15s or 15m`,
		`INTERLOCK_TEMPORAL_ADDRESZ: unknown variable; did you mean INTERLOCK_TEMPORAL_ADDRESS?`,
		`--namespace: "prod " starts or ends with a space`,
		`--task-queue: must not be empty`,
	))
}

func TestLimitsThatCannotMeanWhatTheySayAreRefused(t *testing.T) {
	for text, complaint := range map[string]string{
		"limits: {regions: []}":                                                    "limits.regions: is empty; give none",
		"limits: {regions: [US-EAST-1]}":                                           "is not a region",
		"limits: {demandHosts: ['http://deadline:8090']}":                          "with no scheme or port",
		"limits: {inlineCommands: false}":                                          "limits.documents must be set too",
		"limits: {inlineCommands: never}":                                          "must be true or false",
		"{limits: {clusters: [none]}, ecs: {clusters: [prod]}}":                    "ecs.clusters: the worker's limits.clusters does not allow",
		"{limits: {namespaces: [mq]}, kubernetes: {watchNamespaces: [mq, other]}}": `does not allow the namespace "other"`,
		"webhook: {url: chat.example/s3cr3t}":                                      "must be an http or https URL",
	} {
		file := filepath.Join(t.TempDir(), "interlock.yaml")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		_, err := config.LoadSettings(file, nil)
		require.ErrorContains(t, err, complaint, text)
		assert.NotContains(t, err.Error(), "s3cr3t")
	}
}
