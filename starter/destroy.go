package starter

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/client"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/remote"
)

func (a *app) destroyCommand() *cobra.Command {
	var (
		flags waitFlags
		paths []string
		yes   bool
	)
	command := &cobra.Command{
		Use:     "destroy ID | -f FILE",
		Short:   "Cancel a fleet, then drain and terminate its instances",
		Long:    "Destroy cancels a fleet, drains and terminates each instance, and ends the operation.\nAn id that Interlock has never heard of is an error. With -f, a fleet that does not exist counts as destroyed.",
		Example: "  interlock destroy fleet/us-east-1/render --yes",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			names, err := a.fleetsToDestroy(ctx, args, paths)
			if err == nil && !yes {
				err = a.askToDestroy(names, slices.Contains(paths, "-"))
			}
			if err == nil {
				err = a.connectToWorker(ctx)
			}
			if err != nil {
				return err
			}
			typed := len(args) > 0
			a.several = len(names) > 1
			return each(names, func(name observed.FleetName) error { return a.destroy(ctx, name, typed, flags) })
		},
	}
	fileFlag(command, &paths)
	flags.register(command, true)
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask for each fleet's name")
	return command
}

// fleetsToDestroy returns the fleets that the arguments name. Other kinds in a file have nothing to destroy.
func (a *app) fleetsToDestroy(ctx context.Context, args, paths []string) (names []observed.FleetName, err error) {
	if (len(args) == 0) == (len(paths) == 0) {
		return nil, invalidf("give either a fleet's id or -f FILE")
	}
	if len(args) == 1 {
		name, ok := remote.FleetOf(args[0])
		if !ok {
			return nil, invalidf("%q is not of the form fleet/REGION/NAME", args[0])
		}
		return []observed.FleetName{name}, nil
	}
	specs, err := a.loadApplied(ctx, paths)
	for _, spec := range specs {
		if fleet, ok := spec.(*config.Fleet); ok {
			names = append(names, observed.FleetName{Region: fleet.Region, Name: fleet.Name})
		}
	}
	return names, err
}

func (a *app) askToDestroy(names []observed.FleetName, stdinTaken bool) error {
	answers := bufio.NewScanner(a.Stdin)
	for _, name := range names {
		fmt.Fprintf(a.Stderr, "Every instance of %s will be drained and terminated. Type %q to go on: ", name.OperationID(), name.Name)
		if stdinTaken || !answers.Scan() || strings.TrimSpace(answers.Text()) != name.Name {
			fmt.Fprintln(a.Stderr)
			return invalidf("not confirmed, so nothing is destroyed; --yes does not ask")
		}
	}
	return nil
}

func (a *app) destroy(ctx context.Context, name observed.FleetName, typed bool, flags waitFlags) error {
	op, err := a.client.Destroy(ctx, name.OperationID())
	if errors.Is(err, client.ErrUnmanaged) {
		return a.destroyUnmanaged(ctx, name, typed && errors.Is(err, client.ErrNotFound))
	}
	if err != nil {
		return a.unaccepted(err)
	}
	return a.conclude(ctx, op, flags)
}

// destroyUnmanaged succeeds only if AWS agrees that there is nothing: after a
// fresh install, no workflow does not mean no fleet.
func (a *app) destroyUnmanaged(ctx context.Context, name observed.FleetName, mayBeMistyped bool) error {
	verdict, err := ask[core.Verdict](ctx, a, core.WorkflowFindFleets, name)
	if err != nil {
		return err
	}
	if verdict.State == core.Met && mayBeMistyped {
		return a.noSuchFleet(ctx, name.OperationID())
	}
	status := core.NewStatus(core.Summary{
		ID: name.OperationID(), Kind: config.KindFleet, Phase: core.Succeeded, Reason: core.Destroyed, Since: time.Now().UTC(),
		Message: "there was nothing to destroy: " + verdict.Message,
	}, "")
	if verdict.State != core.Met {
		status.Phase, status.Reason, status.Message = core.Halted, verdict.Reason, verdict.Message
		status.Next = "If nothing else manages it, apply its spec with `capacity: 0` and `--adopt`, and destroy it then."
	}
	a.showStatus(status)
	return outcome(status)
}

func (a *app) noSuchFleet(ctx context.Context, id string) error {
	open, _ := remote.Call(ctx, a.temporal, a.temporal.ListOpen) // The list only serves a hint.
	var ids []string
	for _, operation := range open {
		if operation.Kind == config.KindFleet {
			ids = append(ids, operation.ID)
		}
	}
	if meant, found := config.Closest(id, ids); found {
		return invalidf("there is no fleet %s, so nothing is destroyed; did you mean %s?", core.OneLine(id), meant)
	}
	return invalidf("there is no fleet %s, so nothing is destroyed; list them with `interlock status`", core.OneLine(id))
}
