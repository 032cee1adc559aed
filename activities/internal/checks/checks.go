// Package checks reads the checks that several kinds take. The rules are in internal/domain/checks.
package checks

import (
	"cmp"
	"context"
	"sync"

	"go.temporal.io/sdk/worker"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/activities/internal/endpoint"
	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/checks"
	"github.com/interlock-ops/interlock/internal/panics"
)

// Activities has the activity that reads checks.
type Activities struct{ *clients.Set }

// New makes no call.
func New(set *clients.Set) clients.Kind { return &Activities{set} }

// Register implements clients.Kind.
func (a *Activities) Register(registry worker.ActivityRegistry) {
	clients.Serve(registry, checks.ReadChecks, a.ReadChecks)
}

// ReadChecks is Read as an activity.
func (a *Activities) ReadChecks(ctx context.Context, request checks.Request) (core.Verdict, error) {
	return Read(ctx, a.Set, request), ctx.Err()
}

// Read asks all the sources at once, so that a silent one delays no other. An error makes its check unknown.
func Read(ctx context.Context, set *clients.Set, request checks.Request) core.Verdict {
	r := reader{Set: set, request: request}
	verdicts := make([]core.Verdict, len(request.Checks))
	var reading sync.WaitGroup
	for i, check := range request.Checks {
		reading.Go(func() {
			err := panics.Do(func() (err error) {
				verdicts[i], err = r.read(ctx, check)
				return err
			})
			if err != nil {
				verdicts[i] = checks.Unanswered(failure.Judge(err))
			}
		})
	}
	reading.Wait()
	return checks.Sum(request.Checks, verdicts)
}

type reader struct {
	*clients.Set
	request checks.Request
}

// read returns a verdict that counts only if there is no error.
func (r reader) read(ctx context.Context, check config.Check) (core.Verdict, error) {
	if err := core.Forbidden(r.Settings.Limits.Check(check)); err != nil {
		return core.Verdict{}, err
	}
	switch {
	case check.Job != nil:
		return r.job(ctx, check)
	case check.Alarm != "":
		return r.alarm(ctx, check.Alarm)
	}

	server, err := endpoint.NewServer(check.Server(), r.Settings.Checks.CredentialsDir)
	switch {
	case err != nil:
		return core.Verdict{}, err
	case check.Prometheus != nil:
		result, err := server.Query(ctx, check.Prometheus.Query)
		return checks.Query(*check.Prometheus, result), err
	case check.Alerts != nil:
		return alerts(ctx, server, check.Alerts.Match)
	case check.HTTP != nil:
		reply, err := server.Get(ctx)
		return checks.HTTP(*check.HTTP, reply), err
	}
	return core.Verdict{}, core.Pendingf(checks.Unknown, "this worker does not know its source").Err()
}

func alerts(ctx context.Context, server endpoint.Server, match string) (core.Verdict, error) {
	matchers, err := config.ParseMatchers(match)
	if err != nil {
		return core.Verdict{}, err
	}
	listed, err := server.Alerts(ctx)
	return checks.Alerts(matchers, listed), err
}

func (r reader) alarm(ctx context.Context, name string) (core.Verdict, error) {
	region := cmp.Or(r.request.Region, r.Home)
	if region == "" {
		return core.Verdict{}, core.Blockedf(checks.Unknown, "the worker has no AWS region in which to find the alarm").Err()
	}
	state, err := r.Account.Region(region).AlarmState(ctx, name)
	return checks.Alarm(name, state), err
}

func (r reader) job(ctx context.Context, check config.Check) (core.Verdict, error) {
	if r.Cluster == nil {
		return core.Verdict{}, core.Blockedf(checks.Unknown, "the worker has no cluster in which to run the Job").Err()
	}
	name := "interlock-check-" + core.Digest([]string{r.request.Round, check.Name, string(check.Job)})
	job, err := r.Cluster.RunJob(ctx, check.JobNamespace(), name, check.Job)
	return checks.Job(job), err
}
