package starter

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	"go.temporal.io/api/workflow/v1"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

func (a *app) statusCommand() *cobra.Command {
	var flags overviewFlags
	command := &cobra.Command{
		Use:   "status [ID]",
		Short: "Show all operations, or one in full",
		Long: `Status shows all operations, or one in full. It exits 0 whatever their phase; wait exits with an outcome.
With no id it also shows leaks: fleets and instances that carry this owner's tags, and that no operation has.`,
		Example: "  interlock status fleet/us-east-1/render -o json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, watch := command.Context(), flags.watch
			if i := slices.IndexFunc(flags.regions, func(region string) bool { return !config.IsRegion(region) }); i >= 0 {
				return invalidf("%q is not a region such as us-east-1", flags.regions[i])
			}
			if err := a.connectQuietly(ctx); err != nil {
				return err
			}
			switch {
			case len(args) == 0 && watch:
				return a.watchAll(ctx, flags)
			case len(args) == 0:
				return a.showAll(ctx, flags)
			}
			if report, found := a.unfollowed(ctx, args[0]); found && (!watch || report.Phase.Closed()) {
				status := decide.Status(args[0], report)
				a.emit(status, func() { a.out.status(status) })
				return nil
			}
			if !watch {
				return a.showOne(ctx, &remote.Run{ID: args[0]}, false)
			}
			run, err := a.open(ctx, args[0])
			if err != nil {
				return err
			}
			return a.showOne(ctx, run, true)
		},
	}
	command.Flags().BoolVarP(&flags.watch, "watch", "w", false, "show it again at each change")
	command.Flags().BoolVar(&flags.leaks, "leaks", true, "with no id, look for leaks, which needs a worker")
	command.Flags().StringSliceVar(&flags.regions, "region", nil, "a `region` to look for leaks in, besides the worker's and those of its fleets")
	return command
}

func (a *app) showOne(ctx context.Context, run *remote.Run, watch bool) error {
	info, err := call(ctx, a, func(ctx context.Context) (*workflow.WorkflowExecutionInfo, error) {
		return a.temporal.Describe(ctx, run)
	})
	if err != nil {
		return known(run.ID, err)
	}
	f := &follower{app: a, run: run}
	if err = a.findWorker(ctx); err == nil {
		f.latest, err = a.status(ctx, run)
	}
	if codeOf(err) == exitUnreachable {
		f.latest = model.NewStatus(remote.Summary(info), "This is how it last stood: no worker is there to say more.")
	} else if err != nil {
		return err
	}
	show := func() { a.emit(f.latest, func() { a.out.status(f.latest) }) }
	show()
	if err != nil || !watch {
		return err
	}
	f.seq = f.latest.Seq
	shown := f.latest.Summary
	err = f.until(ctx, func() bool {
		if f.latest.Summary != shown && (a.wantsJSON() || f.latest.Phase.Settled()) {
			show()
		}
		shown = f.latest.Summary
		return f.latest.Phase.Closed()
	})
	return unlessInterrupted(ctx, err)
}

// unlessInterrupted is for a command that runs until the user stops it.
func unlessInterrupted(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		return err
	}
	return nil
}

func (a *app) waitCommand() *cobra.Command {
	flags := waitFlags{wait: true}
	command := &cobra.Command{
		Use:   "wait ID",
		Short: "Follow an operation until it has an outcome, and exit with its code",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			ctx := command.Context()
			if err := a.connectToWorker(ctx); err != nil {
				return err
			}
			run, err := a.open(ctx, args[0])
			if err != nil {
				return err
			}
			f := &follower{app: a, run: run}
			if f.latest, err = a.status(ctx, f.run); err != nil {
				return err
			}
			f.seq = f.latest.SettledSeq
			return f.awaitOutcome(ctx, flags)
		},
	}
	flags.registerTimeout(command)
	return command
}

func (a *app) historyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "history ID",
		Short: "Show an operation's audit trail, with the proof for each step",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			if err := a.connectToWorker(ctx); err != nil {
				return err
			}
			events, err := call(ctx, a, func(ctx context.Context) ([]model.Event, error) {
				return a.temporal.Events(ctx, remote.Run{ID: args[0]}, 0)
			})
			if report, found := a.unfollowed(ctx, args[0]); found {
				events, err = decide.Trail(events, report), remote.IgnoreNotFound(err)
			}
			if err != nil {
				return known(args[0], err)
			}
			a.emit(events, func() { a.out.trail(events) })
			return nil
		},
	}
}
