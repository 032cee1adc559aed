package starter

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/taskqueue/v1"
	"golang.org/x/time/rate"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
	"github.com/interlock-ops/interlock/worker"
)

const (
	// callTimeout bounds one request to Temporal, which for a query needs a worker too.
	callTimeout = 15 * time.Second
	// A worker's poll lasts a minute, so one that is alive has asked more recently than this.
	pollerFreshness = 75 * time.Second
	// pollInterval is how often an operation is asked for news.
	pollInterval = 200 * time.Millisecond
	// pollsPerSecond is shared by all the operations that one command follows. It limits the rate and not
	// the number under way, so that one that is slow to answer holds up no other.
	pollsPerSecond = 40
)

// connection is the way to Temporal, once a command has asked for it.
type connection struct {
	temporal remote.Temporal
	polls    *rate.Limiter
	// answered is when any operation last gave its status.
	answered atomic.Pointer[time.Time]
	close    func()
}

func (a *app) connect(ctx context.Context, logger *slog.Logger) error {
	if a.temporal.Client != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	temporal, settings, err := worker.Dial(ctx, a.settings.Temporal, logger)
	if errors.As(err, new(config.Faults)) {
		return err
	}
	if err != nil {
		return exitf(exitUnreachable, "%w\nStart one with `interlock dev`, or name yours with --address.", err)
	}
	a.attach(Local{Client: temporal, Temporal: settings})
	a.close = temporal.Close
	return nil
}

func (a *app) attach(to Local) {
	a.settings.Temporal, a.temporal = to.Temporal, remote.Temporal{Client: to.Client, TaskQueue: to.Temporal.TaskQueue}
	a.answered.Store(new(time.Now()))
}

func (a *app) disconnect() {
	if a.close != nil {
		a.close()
	}
}

// connectQuietly is for a command that tells of its own errors.
func (a *app) connectQuietly(ctx context.Context) error {
	return a.connect(ctx, slog.New(slog.DiscardHandler))
}

// connectToWorker fails unless a worker is there, so that nothing is started
// only to run at some surprising later time.
func (a *app) connectToWorker(ctx context.Context) error {
	if err := a.connectQuietly(ctx); err != nil {
		return err
	}
	return a.findWorker(ctx)
}

func (a *app) findWorker(ctx context.Context) error {
	// One that has only just started needs a moment to be listed.
	const tries = 10
	for range tries {
		pollers, err := call(ctx, a, func(ctx context.Context) ([]*taskqueue.PollerInfo, error) {
			queue, err := a.temporal.Client.DescribeTaskQueue(ctx, a.temporal.TaskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
			return queue.GetPollers(), err
		})
		if err != nil {
			return err
		}
		pollers = slices.DeleteFunc(pollers, func(p *taskqueue.PollerInfo) bool {
			return time.Since(p.GetLastAccessTime().AsTime()) >= pollerFreshness
		})
		if len(pollers) > 0 {
			return a.agreeOnEncryption(pollers)
		}
		pause(ctx)
	}
	return exitf(exitUnreachable, "no worker serves the task queue %q in the namespace %q at %s\nStart one with `interlock worker`.",
		a.temporal.TaskQueue, a.settings.Temporal.Namespace, a.settings.Temporal.Address)
}

// agreeOnEncryption keeps a secret from being stored in plain text by mistake, and a spec from being sent to workers that cannot read it.
func (a *app) agreeOnEncryption(workers []*taskqueue.PollerInfo) error {
	encrypts := a.settings.Temporal.EncryptionKeyFile != ""
	switch {
	case slices.ContainsFunc(workers, func(w *taskqueue.PollerInfo) bool { return remote.Encrypts(w.GetIdentity()) == encrypts }):
		return nil
	case encrypts:
		return invalidf("temporal.encryptionKeyFile is set here, and not on the worker")
	}
	return invalidf("the worker encrypts, so set temporal.encryptionKeyFile here too")
}

// call makes one request to Temporal, and gives any failure its exit code.
func call[T any](ctx context.Context, a *app, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	result, err := request(ctx)
	return result, a.explain(ctx, err)
}

func (a *app) explain(ctx context.Context, err error) error {
	address := a.settings.Temporal.Address
	switch {
	case err == nil, errors.Is(err, remote.ErrNotFound):
	case errors.As(err, new(*serviceerror.InvalidArgument)), errors.As(err, new(*serviceerror.QueryFailed)):
		err = invalidf("Temporal refused the request: %s", model.OneLine(err.Error()))
	case ctx.Err() != nil, errors.As(err, new(*serviceerror.DeadlineExceeded)), errors.As(err, new(*serviceerror.FailedPrecondition)):
		err = exitf(exitUnreachable, "no worker answered through Temporal at %s", address)
	case errors.As(err, new(serviceerror.ServiceError)):
		err = exitf(exitUnreachable, "Temporal at %s: %w", address, err)
	}
	return err
}

// status reads an operation's status, for an id that the user gave.
func (a *app) status(ctx context.Context, run *remote.Run) (model.Status, error) {
	// Wait would fail ahead of a deadline that it cannot meet, which would read as an outage.
	if !sleep(ctx, a.polls.Reserve().Delay()) {
		return model.Status{}, ctx.Err()
	}
	status, err := call(ctx, a, func(ctx context.Context) (model.Status, error) { return a.temporal.Status(ctx, run) })
	if err == nil {
		a.answered.Store(new(time.Now()))
	}
	return status, known(run.ID, err)
}

// mayPass reports whether a failure to read a status is worth waiting out. While other operations
// answer, the worker is only busy.
func (a *app) mayPass(err error) bool {
	return codeOf(err) == exitUnreachable && time.Since(*a.answered.Load()) <= outagePatience
}

func known(id string, err error) error {
	if errors.Is(err, remote.ErrNotFound) {
		return invalidf("%w: %s\nList them with `interlock status`.", err, model.OneLine(id))
	}
	return err
}

// pause reports false if the context ended first.
func pause(ctx context.Context) bool { return sleep(ctx, pollInterval) }

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
