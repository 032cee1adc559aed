// Package activities is all of Interlock's contact with the outside. An activity
// reads, lets package decide judge what it read, and only then acts.
//
// Each exported method is an activity under its own name, which running
// workflows have in their histories.
package activities

import (
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Register gives the activities to workers, which then share rate limits and reads.
func Register(settings config.Settings, awsConfig aws.Config, temporal client.Client, workers ...worker.ActivityRegistry) {
	shared := &outside{
		settings: settings,
		account:  cloud.NewAccount(awsConfig, settings.AWS.RateShare),
		temporal: remote.Temporal{Client: temporal, TaskQueue: settings.Temporal.TaskQueue},
	}
	for _, w := range workers {
		w.RegisterActivity(&Fleets{shared})
		w.RegisterActivity(&Drains{shared})
		w.RegisterActivity(&Budgets{shared})
		w.RegisterActivity(&Gates{shared})
		w.RegisterActivity(&Operations{shared})
	}
}

// outside is what every activity may need.
type outside struct {
	settings config.Settings
	account  *cloud.Account
	temporal remote.Temporal
}

func (o *outside) pace(idle bool) poll.Pace {
	pace := poll.Pace{Interval: o.settings.Poll.Active, Transient: func(err error) bool { return judge(err).State == model.Pending }}
	if idle {
		pace.Interval = o.settings.Poll.Idle
	}
	return pace
}

func (o *outside) clock(now time.Time) decide.Clock {
	return decide.Clock{Now: now, Lag: o.settings.AWS.ConsistencyWindow}
}
