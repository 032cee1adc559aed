package starter

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/client"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// windUpTimeout bounds the abort of an operation that ends with the command.
const windUpTimeout = time.Minute

// runsLocally says why a spec needs more than a worker that ends with the command.
func runsLocally(spec config.Spec) error {
	deploy, isDeploy := spec.(*config.Deploy)
	release, isRelease := spec.(*config.Release)
	asks := func(step config.ReleaseStep) bool { return step.Approve != nil }
	switch {
	case spec.Kind() == config.KindDrain, spec.Kind() == config.KindRoll:
		return invalidf("%s has to ask the budget that your worker keeps, so it cannot be applied with --local", spec.ID())
	case isDeploy && slices.Contains(deploy.Stuck.Allow, config.StepReplaceInstance):
		const message = "%s allows %s, which has to ask the budget that your worker keeps, so it cannot be applied with --local"
		return invalidf(message, spec.ID(), config.StepReplaceInstance)
	case spec.LongRunning():
		return invalidf("%s needs a worker that stays, so it cannot be applied with --local; use `interlock dev`", spec.ID())
	case isRelease && slices.ContainsFunc(release.Steps, asks):
		return invalidf("%s asks for approval, which nobody could give to --local; use `interlock dev` or your worker", spec.ID())
	}
	return nil
}

func (a *app) connectLocally(ctx context.Context, applied []config.Spec) error {
	var specs []config.Spec
	for _, spec := range applied {
		specs = append(specs, config.WithInner(spec)...)
	}
	for _, spec := range specs {
		if err := runsLocally(spec); err != nil {
			return err
		}
	}
	// Its Temporal ends with the command, so it must take on no work but these specs.
	settings := a.settings
	settings.Interruptions.Queue, settings.Metrics.Address, settings.Kubernetes.WatchNamespaces, settings.Poll.Sweep = "", "", nil, math.MaxInt64
	settings.Webhook.URL = ""
	settings.ECS.Clusters = []string{config.None} // Nor may it drain a host, outside the budget.
	// A worker that stays would otherwise take this one's lock pods for leftovers of its own.
	settings.Owner += ".local"
	if !slices.ContainsFunc(specs, func(spec config.Spec) bool { return spec.Kind() == config.KindScaleDown }) {
		settings.Kubernetes.Context = config.None
	}
	local, err := a.Serve(ctx, LocalOptions{Settings: settings})
	if err != nil {
		return exitf(exitUnreachable, "start an embedded Temporal: %w", err)
	}
	a.close = local.Stop
	if err := a.attach(local); err != nil {
		return err
	}
	// The worker is in this process, so it will come, however busy the machine is.
	for {
		err := a.client.CheckWorker(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // The apply that follows says what an interrupt did to each spec.
		}
		if !errors.Is(err, client.ErrNoWorker) {
			return err
		}
	}
}

// endLocally ends a wait that timed out or was interrupted. The operation cannot go on, so its outcome is that of its abort.
func (a *app) endLocally(ctx context.Context, op *client.Operation, timeout config.Duration) error {
	by := "apply --local, when its --timeout of " + timeout.String() + " ran out"
	if ctx.Err() != nil {
		by = "apply --local, when it was interrupted"
	}
	status, err := a.abortLocally(ctx, op.ID(), by)
	if status.ID == "" {
		status = op.Latest()
	}
	a.showStatus(status)
	if err != nil {
		return err
	}
	return outcome(status)
}

// windUp aborts an operation that its embedded Temporal is about to take with it, so that it leaves no lock behind.
func (a *app) windUp(ctx context.Context, id string) error {
	_, err := a.abortLocally(ctx, id, "the end of apply --local")
	return remote.IgnoreNotFound(err)
}

// abortLocally returns once the operation has ended. The status is the last that it could read, if any.
func (a *app) abortLocally(ctx context.Context, id, by string) (core.Status, error) {
	// Ctrl-C is one of the ways to get here.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	giveUp := time.AfterFunc(windUpTimeout, cancel)
	defer giveUp.Stop()
	op, err := a.client.Open(ctx, id)
	if err != nil {
		return core.Status{}, err
	}
	before := op.Latest()
	if before.Phase.Closed() {
		return before, nil
	}
	op.OnEvent = func(event core.Event) {
		if event.Seq > before.Seq {
			a.showEvent(id, event)
		}
	}
	// A rollback takes as long as a deploy, and halts at a deadline of its own.
	op.OnStatus = func(status core.Status) {
		mayRollBack := status.Kind == config.KindDeploy || status.Kind == config.KindRelease
		if mayRollBack && status.Phase != core.Halted {
			giveUp.Reset(windUpTimeout)
		}
	}

	a.progress.linef("With --local, %s ends with this command. To retry or override, apply it on `interlock dev` or your worker.", id)
	err = a.temporal.Control(ctx, id, core.SignalAbort, core.Control{By: by})
	// It may have ended by itself just before the signal.
	if err == nil || codeOf(err) == exitInvalid {
		err = op.Until(ctx, func(status core.Status) bool { return status.Phase.Closed() })
	}
	if err != nil {
		return op.Latest(), exitf(exitFailed, "%s could not be wound up: %s", id, op.Latest().Message)
	}
	return op.Latest(), nil
}
