package starter

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/internal/core"
)

func (a *app) statusCommand() *cobra.Command {
	var flags overviewFlags
	command := &cobra.Command{
		Use:   "status [ID]",
		Short: "Show all operations, or one in full",
		Long: `Status shows all operations, or one in full. It exits 0 whatever their phase; wait exits with an outcome.
With no id and no filter it also shows leaks: fleets and instances that carry this owner's tags, and that no operation has.`,
		Example: "  interlock status fleet/us-east-1/render -o json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, watch := command.Context(), flags.watch
			if err := flags.check(); err != nil {
				return err
			}
			if flags.filters() && !command.Flags().Changed("leaks") {
				flags.leaks = false
			}
			if err := a.connectQuietly(ctx); err != nil {
				return err
			}
			switch {
			case len(args) == 0 && watch:
				return a.watchAll(ctx, flags)
			case len(args) == 0:
				return a.showAll(ctx, flags)
			case watch:
				return a.watchOne(ctx, args[0])
			}
			return a.showOne(ctx, args[0])
		},
	}
	command.Flags().BoolVarP(&flags.watch, "watch", "w", false, "show it again at each change")
	command.Flags().BoolVar(&flags.leaks, "leaks", true, "with no id, look for leaks, which needs a worker")
	command.Flags().StringSliceVar(&flags.kinds, "kind", nil, "with no id, keep to this `kind`, such as roll")
	command.Flags().StringSliceVar(&flags.phases, "phase", nil, "with no id, keep to this `phase`, such as halted")
	command.Flags().StringSliceVar(&flags.regions, "region", nil, "a `region` to look for leaks in, besides the worker's and those of its fleets")
	return command
}

func (a *app) showOne(ctx context.Context, id string) error {
	status, err := a.client.Status(ctx, id)
	// With no worker there is an error, and the last status too.
	if status.ID != "" {
		a.showStatus(status)
	}
	return err
}

func (a *app) watchOne(ctx context.Context, id string) error {
	begun := false
	onStatus := func(status core.Status) {
		if !begun || a.wantsJSON() || status.Phase.Settled() {
			a.showStatus(status)
		} else {
			a.showProgress(status)
		}
		begun = true
	}
	err := a.client.Watch(ctx, id, onStatus, func(event core.Event) { a.showEvent(id, event) })
	if !begun {
		return err
	}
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
			op, err := a.client.Open(ctx, args[0])
			if err != nil {
				return err
			}
			return a.awaitOutcome(ctx, op, flags)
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
			events, err := a.client.History(ctx, args[0])
			if err != nil {
				return err
			}
			a.emit(events, func() { a.out.trail(events) })
			return nil
		},
	}
}
