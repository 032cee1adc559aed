package starter

import (
	"context"
	"math"
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

func (a *app) connectLocally(ctx context.Context, specs []config.Spec) error {
	for _, spec := range specs {
		if spec.Kind() == config.KindDrain {
			return invalidf("%s has to ask the budget that your worker keeps, so it cannot be applied with --local", spec.ID())
		}
		if deploy, is := spec.(*config.Deploy); is && slices.Contains(deploy.Stuck.Allow, config.RungReplaceInstance) {
			return invalidf("%s allows %s, which has to ask the budget that your worker keeps, so it cannot be applied with --local", spec.ID(), config.RungReplaceInstance)
		}
		if spec.Standing() {
			return invalidf("%s needs a worker that stays, so it cannot be applied with --local; use `interlock dev`", spec.ID())
		}
	}
	// Its Temporal ends with the command, so it must take on no work but these specs.
	settings := a.settings
	settings.Interruptions.Queue, settings.Metrics.Address, settings.Kubernetes.WatchNamespaces, settings.Poll.Sweep = "", "", nil, math.MaxInt64
	settings.Webhook.URL = ""
	settings.ECS.Clusters = nil // Nor may it drain a host, outside the budget.
	// A worker that stays would otherwise take this one's lock pods for leftovers of its own.
	settings.Owner += ".local"
	if !slices.ContainsFunc(specs, func(spec config.Spec) bool { return spec.Kind() == config.KindScaleDown }) {
		settings.Kubernetes.Context = config.None
	}
	local, err := a.Serve(ctx, LocalOptions{Settings: settings})
	if err != nil {
		return exitf(exitUnreachable, "start an embedded Temporal: %w", err)
	}
	a.attach(local)
	a.close = local.Stop
	return nil
}

// windUp aborts an operation that its embedded Temporal is about to take with it, so that it leaves no lock behind.
func (a *app) windUp(ctx context.Context, id string) error {
	// Ctrl-C is one of the ways to get here.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), outagePatience)
	defer cancel()
	run := &remote.Run{ID: id}
	status, err := a.status(ctx, run)
	if err != nil || status.Phase.Closed() {
		return remote.IgnoreNotFound(err)
	}
	a.progress.linef("With --local, %s ends with this command. To retry or override, apply it on `interlock dev` or your worker.", id)
	f := &follower{app: a, run: run, seq: status.Seq}
	if err = a.signal(ctx, id, model.SignalAbort, model.Control{By: "the end of apply --local"}); err == nil {
		err = f.until(ctx, func() bool { return f.latest.Phase.Closed() })
	}
	if err != nil {
		return exitf(exitFailed, "%s could not be wound up: %s", id, f.latest.Message)
	}
	return nil
}
