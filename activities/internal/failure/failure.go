// Package failure sorts the errors of every outside system into verdicts.
package failure

import (
	"context"
	"errors"

	"go.temporal.io/api/serviceerror"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// Pace is that of a wait which outlasts the errors that may pass.
func Pace(settings config.PollSettings, idle bool) poll.Pace {
	pace := poll.Pace{Interval: settings.Active, Transient: func(err error) bool { return Judge(err).State == core.Pending }}
	if idle {
		pace.Interval = settings.Idle
	}
	return pace
}

// Judge sorts an error into its class.
func Judge(err error) core.Verdict {
	if verdict, judged := cloud.Judge(err); judged {
		return verdict
	}
	var fromTemporal serviceerror.ServiceError
	switch {
	case errors.As(err, &fromTemporal), errors.Is(err, remote.ErrNotFound):
		return core.Pendingf(core.TemporalUnavailable, "Temporal: %s", core.OneLine(err.Error()))
	// A shared read that is given up on does not say whose reply it lacked.
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return core.Pendingf(core.WorkerLost, "the worker stopped waiting for a reply")
	}
	return core.Blockedf(core.InternalError, "%s", core.OneLine(err.Error())).WithRemedy("See the worker's log.")
}
