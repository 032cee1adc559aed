package config

import "time"

// Settings configure an installation.
type Settings struct {
	// Owner names this installation in the tags of what it creates.
	Owner    string
	Temporal TemporalSettings
	AWS      AWSSettings
	Poll     PollSettings
}

// TemporalSettings say where workflows run.
type TemporalSettings struct {
	// Address and Namespace are empty when unset, so that Temporal's own TEMPORAL_* variables apply.
	Address   string
	Namespace string
	TaskQueue string
}

// AWSSettings say how a worker treats AWS.
type AWSSettings struct {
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
}

// DefaultSettings returns the settings of an installation that sets nothing.
func DefaultSettings() Settings {
	return Settings{
		Owner:    "default",
		Temporal: TemporalSettings{TaskQueue: "interlock"},
		AWS:      AWSSettings{RateShare: 0.5, ConsistencyWindow: 30 * time.Second},
		Poll:     PollSettings{Active: 2 * time.Second, Idle: 15 * time.Second, Config: 5 * time.Minute},
	}
}
