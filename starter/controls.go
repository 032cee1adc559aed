package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/user"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// errNothingToDo has a control command succeed without sending anything.
var errNothingToDo = errors.New("nothing to do")

// errOutlived is for a Drain that ended just as a control came, and left its instance out of service.
var errOutlived = errors.New("the operation has just ended, and its drain goes on; try again")

// aimer fits a control to the status of its operation.
type aimer func(*model.Control, model.Status) error

// controlCommand completes a command that sends one signal. Compose makes the
// payload from the arguments after the id, before anything is dialled. Aim may be nil.
func (a *app) controlCommand(command *cobra.Command, compose func(args []string) (model.Control, error), aim aimer) *cobra.Command {
	var flags waitFlags
	flags.register(command, false)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		control, err := compose(args[1:])
		if err != nil {
			return err
		}
		if err := a.connectToWorker(ctx); err != nil {
			return err
		}
		err = a.send(ctx, args[0], command.Name(), control, aim, flags)
		if errors.Is(err, errOutlived) {
			err = a.send(ctx, args[0], command.Name(), control, aim, flags)
		}
		return err
	}
	return command
}

func (a *app) send(ctx context.Context, id, signal string, control model.Control, aim aimer, flags waitFlags) error {
	run, err := a.open(ctx, id)
	if err != nil {
		return err
	}
	f := &follower{app: a, run: run}
	if f.latest, err = a.status(ctx, run); err != nil {
		return err
	}
	if aim != nil {
		err = aim(&control, f.latest)
	}
	if err == nil {
		err = a.control(ctx, f, signal, control, flags)
	}
	switch {
	case err != nil && !f.accepted && a.outlived(ctx, id):
		return errOutlived
	case errors.Is(err, errNothingToDo) && flags.wait:
		f.seq = f.latest.Seq
		return f.awaitOutcome(ctx, flags)
	case errors.Is(err, errNothingToDo):
		a.emit(f.latest, func() { a.out.linef("%s is %s, so there is nothing to %s", id, f.latest.Phase, signal) })
		return nil
	}
	return err
}

func (a *app) control(ctx context.Context, f *follower, signal string, control model.Control, flags waitFlags) error {
	control.RequestID, control.By = rand.Text(), cmp.Or(control.By, whoami())
	if err := a.signal(ctx, f.run.ID, signal, control); err != nil {
		return err
	}
	return a.confirm(ctx, f, control.RequestID, flags)
}

func (a *app) signal(ctx context.Context, id, signal string, control model.Control) error {
	_, err := call(ctx, a, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, a.temporal.Signal(ctx, id, signal, control)
	})
	if errors.Is(err, remote.ErrNotFound) {
		return invalidf("%s has ended; apply its spec to start it again", id)
	}
	return err
}

// whoami is for the audit trail. Temporal does not check it.
func whoami() string {
	name := "unknown"
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	if host, err := os.Hostname(); err == nil {
		name += "@" + host
	}
	return name
}

func (a *app) retryCommand() *cobra.Command {
	var control model.Control
	command := &cobra.Command{Use: "retry ID", Short: "Try a halted step again", Example: "  interlock retry fleet/us-east-1/render --wait", Args: cobra.ExactArgs(1)}
	command.Flags().StringVar(&control.HaltID, "halt", "", "act only on the halt with this id")
	allow := command.Flags().StringSlice("allow", nil, "for a Deploy, also permit this `rung` against stuck tasks")
	return a.controlCommand(command, func([]string) (model.Control, error) {
		for _, rung := range *allow {
			control.Allow = append(control.Allow, config.Rung(rung))
		}
		return control, nil
	}, func(_ *model.Control, status model.Status) error {
		if status.Halt == nil && !status.Phase.Closed() || status.Phase == model.Succeeded {
			return errNothingToDo
		}
		return nil
	})
}

func (a *app) overrideCommand() *cobra.Command {
	var control model.Control
	command := &cobra.Command{
		Use:     "override ID --proof PROOF --reason WHY",
		Short:   "Waive one proof of one halt, on the record",
		Example: `  interlock override fleet/us-east-1/render --proof Drained --reason "its disk is full and it runs nothing"`,
		Args:    cobra.ExactArgs(1),
	}
	flags := command.Flags()
	flags.StringVar((*string)(&control.Proof), "proof", "", "one of the proofs that the halt lists")
	flags.StringVar(&control.Reason, "reason", "", "why that is safe")
	flags.StringVar(&control.HaltID, "halt", "", "the halt's id (default the present one)")
	flags.StringVar(&control.By, "by", "", "who says so (default this user and host)")
	return a.controlCommand(command, func([]string) (model.Control, error) {
		if control.Proof == "" || strings.TrimSpace(control.Reason) == "" {
			return control, invalidf("an override needs --proof and --reason")
		}
		return control, nil
	}, func(control *model.Control, status model.Status) error {
		if status.Halt == nil {
			return invalidf("%s is %s, so there is no proof to waive", status.ID, status.Phase)
		}
		control.HaltID = cmp.Or(control.HaltID, status.Halt.ID)
		return nil
	})
}

func (a *app) abortCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "abort ID",
		Short: "End an operation, and destroy nothing more",
		Long: `Abort takes back the voluntary drains that have not decided to terminate, puts their instances back in
service, and ends the operation. A fleet keeps running, unmanaged; to be rid of it, use destroy.`,
		Args: cobra.ExactArgs(1),
	}
	return a.controlCommand(command, func([]string) (model.Control, error) { return model.Control{}, nil }, func(_ *model.Control, status model.Status) error {
		if status.Phase.Closed() {
			return errNothingToDo
		}
		return nil
	})
}

func (a *app) scaleCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "scale ID CAPACITY",
		Short:   "Change a fleet's capacity, draining any instances that must go",
		Long:    "Scale changes a fleet's capacity. It holds until a spec with another capacity is applied.",
		Example: "  interlock scale fleet/us-east-1/render 8 --wait",
		Args:    cobra.ExactArgs(2),
	}
	return a.controlCommand(command, func(args []string) (model.Control, error) {
		capacity, err := strconv.ParseUint(args[0], 10, 31)
		if err != nil {
			return model.Control{}, invalidf("the capacity must be a whole number from 0 up, not %q", args[0])
		}
		return model.Control{Capacity: new(int(capacity))}, nil
	}, nil)
}

func (a *app) adoptCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "adopt ID FLEET-ID",
		Short: "Have an operation manage a fleet that it did not create",
		Long: `Adopt tags a fleet as the operation's own. If its hash tag, or the request that EC2 describes, is the spec's,
it is kept. If not, it is replaced and drained. A cancelled fleet's instances are drained.`,
		Args: cobra.ExactArgs(2),
	}
	return a.controlCommand(command, func(args []string) (model.Control, error) {
		if !config.IsFleetID(args[0]) {
			return model.Control{}, invalidf("%q is not a fleet's id, which starts with sfr- or fleet-", args[0])
		}
		return model.Control{FleetID: args[0]}, nil
	}, nil)
}
