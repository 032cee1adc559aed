package starter

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

func (a *app) abortCommand() *cobra.Command {
	var (
		flags waitFlags
		paths []string
		yes   bool
	)
	command := &cobra.Command{
		Use:   "abort [ID...] [-f FILE]",
		Short: "End operations, and destroy nothing more",
		Long: `Abort takes back the voluntary drains that have not decided to terminate, puts their instances back in
service, and ends the operation. A fleet keeps running, unmanaged; to be rid of it, use destroy.

Given several operations, it first withdraws the drains that only wait, so that none starts in a slot that another frees.`,
		Example: "  interlock abort -f drains/",
		RunE: func(command *cobra.Command, ids []string) error {
			ctx := command.Context()
			if len(ids)+len(paths) == 0 {
				return invalidf("name the operations by their ids, or with -f FILE")
			}
			if len(paths) > 0 {
				specs, err := a.loadApplied(ctx, paths)
				if err != nil {
					return err
				}
				for _, spec := range specs {
					ids = append(ids, spec.ID())
				}
			}
			if err := a.connectToWorker(ctx); err != nil {
				return err
			}
			slices.Sort(ids)
			ids = slices.Compact(ids)
			// A script has nobody to ask, and has always been allowed to abort.
			if !yes && isTerminal(a.Stdin) {
				if err := a.askBeforeUnmanaging(ctx, ids); err != nil {
					return err
				}
			}
			if len(ids) == 1 {
				return a.abort(ctx, ids[0], flags)
			}
			return a.abortAll(ctx, ids, flags)
		},
	}
	flags.register(command, false)
	fileFlag(command, &paths)
	command.Flags().BoolVarP(&yes, "yes", "y", false, "on a terminal, do not ask before leaving a fleet unmanaged")
	return command
}

// askBeforeUnmanaging catches an abort that was meant as a way out of a fleet's halt, or as the end of the fleet.
func (a *app) askBeforeUnmanaging(ctx context.Context, ids []string) error {
	var fleets []string
	for _, id := range ids {
		if _, isFleet := remote.FleetOf(id); !isFleet {
			continue
		}
		status, err := a.client.Status(ctx, id)
		if err != nil {
			return err
		}
		if !status.Phase.Closed() {
			fleets = append(fleets, id)
		}
	}
	if len(fleets) == 0 {
		return nil
	}
	fmt.Fprintf(a.Stderr, "The instances of %s will keep running, and nothing will scale, replace or drain them. Type \"yes\" to go on: ", core.Some(fleets))
	if !a.confirmedWith("yes") {
		return invalidf("not confirmed, so nothing is aborted; `interlock pause` holds a fleet, and `interlock destroy` ends it")
	}
	return nil
}

func (a *app) abort(ctx context.Context, id string, flags waitFlags) error {
	op, err := a.client.Abort(ctx, id)
	if err != nil {
		return err
	}
	return a.concludeControl(ctx, op, "abort", flags)
}

func (a *app) abortAll(ctx context.Context, ids []string, flags waitFlags) error {
	// A mistyped id must stop it before anything is aborted.
	var waiting, others []string
	for _, id := range ids {
		waits, err := a.client.Queued(ctx, id)
		if err != nil {
			return err
		}
		if waits {
			waiting = append(waiting, id)
		} else {
			others = append(others, id)
		}
	}

	// A drain has left its budget's queue only once its abort has ended.
	withdrawn := flags
	withdrawn.wait = true
	err := each(waiting, func(id string) error {
		err := a.abort(ctx, id, withdrawn)
		if !flags.wait && codeOf(err) == exitFailed {
			return nil // That is how every abort ends.
		}
		return err
	})
	return mostSevere([]error{err, each(others, func(id string) error { return a.abort(ctx, id, flags) })})
}
