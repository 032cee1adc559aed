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

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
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
		Long:    "Destroy cancels a fleet, drains and terminates each instance, and ends the operation.\nDestroying what does not exist succeeds.",
		Example: "  interlock destroy fleet/us-east-1/render --yes",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			names, err := a.doomed(ctx, args, paths)
			if err == nil && !yes {
				err = a.askToDestroy(names, slices.Contains(paths, "-"))
			}
			if err == nil {
				err = a.connectToWorker(ctx)
			}
			if err != nil {
				return err
			}
			return each(names, func(name model.FleetName) error { return a.destroy(ctx, name, len(names) > 1, flags) })
		},
	}
	fileFlag(command, &paths)
	flags.register(command, true)
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask for each fleet's name")
	return command
}

// doomed returns the fleets that the arguments name. Other kinds in a file have nothing to destroy.
func (a *app) doomed(ctx context.Context, args, paths []string) (names []model.FleetName, err error) {
	if (len(args) == 0) == (len(paths) == 0) {
		return nil, invalidf("give either a fleet's id or -f FILE")
	}
	if len(args) == 1 {
		name, ok := fleetOf(args[0])
		if !ok {
			return nil, invalidf("%q is not of the form fleet/REGION/NAME", args[0])
		}
		return []model.FleetName{name}, nil
	}
	specs, err := a.load(ctx, paths)
	for _, spec := range specs {
		if fleet, ok := spec.(*config.Fleet); ok {
			names = append(names, model.FleetName{Region: fleet.Region, Name: fleet.Name})
		}
	}
	return names, err
}

func fleetOf(id string) (name model.FleetName, ok bool) {
	parts := strings.Split(id, "/")
	if len(parts) != 3 || parts[0] != "fleet" || slices.Contains(parts, "") {
		return name, false
	}
	return model.FleetName{Region: parts[1], Name: parts[2]}, true
}

func (a *app) askToDestroy(names []model.FleetName, stdinTaken bool) error {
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

func (a *app) destroy(ctx context.Context, name model.FleetName, named bool, flags waitFlags) error {
	f := &follower{app: a, run: &remote.Run{ID: name.OperationID()}, named: named, ownSpec: true}
	status, err := a.status(ctx, f.run)
	if errors.Is(err, remote.ErrNotFound) || err == nil && status.Phase.Closed() {
		return a.destroyUnmanaged(ctx, name)
	}
	if err != nil {
		return err
	}
	return a.control(ctx, f, model.SignalDestroy, model.Control{Name: name.Name}, flags)
}

// destroyUnmanaged succeeds only if AWS agrees that there is nothing: after a
// fresh install, no workflow does not mean no fleet.
func (a *app) destroyUnmanaged(ctx context.Context, name model.FleetName) error {
	verdict, err := ask[model.Verdict](ctx, a, model.WorkflowFindFleets, name)
	if err != nil {
		return err
	}
	status := model.NewStatus(model.Summary{
		ID: name.OperationID(), Kind: config.KindFleet, Phase: model.Succeeded, Reason: model.Destroyed, Message: verdict.Message, Since: time.Now().UTC(),
	}, "")
	if verdict.State != model.Met {
		status.Phase, status.Reason, status.Message = model.Halted, verdict.Reason, verdict.Message
		status.Next = "If nothing else manages it, apply its spec with `--adopt`, and destroy it then."
	}
	a.emit(status, func() { a.out.status(status) })
	return outcome(status)
}
