package starter

import (
	"bufio"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/client"
	"github.com/interlock-ops/interlock/config"
)

// sender sends a control to the operation with an id.
type sender func(ctx context.Context, id string) (*client.Operation, error)

// controlCommand completes a command that sends one control. Check reads the
// arguments after the id, before anything is dialled.
func (a *app) controlCommand(command *cobra.Command, check func(args []string) error, send sender) *cobra.Command {
	var flags waitFlags
	flags.register(command, false)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		if err := check(args[1:]); err != nil {
			return err
		}
		if err := a.connectToWorker(ctx); err != nil {
			return err
		}
		op, err := send(ctx, args[0])
		if err != nil {
			return err
		}
		return a.concludeControl(ctx, op, command.Name(), flags)
	}
	return command
}

// concludeControl is conclude for a control that the client may have had no need to send.
func (a *app) concludeControl(ctx context.Context, op *client.Operation, verb string, flags waitFlags) error {
	if flags.wait || op.Ref().RequestID != "" {
		return a.conclude(ctx, op, flags)
	}
	status := op.Latest()
	a.emit(status, func() { a.out.linef("%s is %s, so there is nothing to %s", op.ID(), status.Phase, verb) })
	return nil
}

func (a *app) retryCommand() *cobra.Command {
	var options client.RetryOptions
	command := &cobra.Command{Use: "retry ID", Short: "Try a halted step again", Example: "  interlock retry fleet/us-east-1/render --wait", Args: cobra.ExactArgs(1)}
	command.Flags().StringVar(&options.HaltID, "halt", "", "act only on the halt with this id")
	allow := command.Flags().StringSlice("allow", nil, "for a Deploy, also permit this escalation `step` against stuck tasks")
	return a.controlCommand(command, func([]string) error {
		for _, step := range *allow {
			options.Allow = append(options.Allow, config.EscalationStep(step))
		}
		return nil
	}, func(ctx context.Context, id string) (*client.Operation, error) {
		return a.client.Retry(ctx, id, options)
	})
}

func (a *app) overrideCommand() *cobra.Command {
	var waiver client.Waiver
	command := &cobra.Command{
		Use:     "override ID --proof PROOF --reason WHY",
		Short:   "Waive one proof of one halt, on the record",
		Example: `  interlock override fleet/us-east-1/render --proof Drained --reason "its disk is full and it runs nothing"`,
		Args:    cobra.ExactArgs(1),
	}
	flags := command.Flags()
	flags.StringVar((*string)(&waiver.Proof), "proof", "", "one of the proofs that the halt lists")
	flags.StringVar(&waiver.Reason, "reason", "", "why that is safe")
	flags.StringVar(&waiver.HaltID, "halt", "", "the halt's id (default the present one)")
	flags.StringVar(&waiver.By, "by", "", "who says so (default this user and host)")
	return a.controlCommand(command, func([]string) error {
		if waiver.Proof == "" || strings.TrimSpace(waiver.Reason) == "" {
			return invalidf("an override needs --proof and --reason")
		}
		// A status suggests this command, and pasting it must not waive a proof.
		if waiver.Reason == "WHY" {
			return invalidf("replace WHY with the reason why it is safe to go on without the proof")
		}
		return nil
	}, func(ctx context.Context, id string) (*client.Operation, error) {
		return a.client.Override(ctx, id, waiver)
	})
}

func (a *app) scaleCommand() *cobra.Command {
	var yes bool
	command := &cobra.Command{
		Use:     "scale ID CAPACITY",
		Short:   "Change a fleet's capacity, draining any instances that must go",
		Long:    "Scale changes a fleet's capacity. It holds until a spec with another capacity is applied.\nIt asks before it adds more than 100 and more than tenfold.",
		Example: "  interlock scale fleet/us-east-1/render 8 --wait",
		Args:    cobra.ExactArgs(2),
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask before a great jump")
	var capacity int
	return a.controlCommand(command, func(args []string) error {
		number, err := strconv.ParseUint(args[0], 10, 31)
		if err != nil {
			return invalidf("the capacity must be a whole number from 0 up, not %q", args[0])
		}
		capacity = int(number)
		return nil
	}, func(ctx context.Context, id string) (*client.Operation, error) {
		return a.scale(ctx, id, capacity, yes)
	})
}

func (a *app) scale(ctx context.Context, id string, capacity int, yes bool) (*client.Operation, error) {
	if !yes {
		op, err := a.client.Open(ctx, id)
		if err != nil {
			return nil, err
		}
		status := op.Latest()
		if err := a.askBeforeJump(status.ID, status.Size.Target, capacity); err != nil {
			return nil, err
		}
	}
	return a.client.Scale(ctx, id, capacity)
}

// askBeforeJump catches a slip of the finger that would cost a lot of money.
func (a *app) askBeforeJump(id string, from, to int) error {
	const factor, least = 10, 100
	if to <= factor*from || to-from <= least {
		return nil
	}
	fmt.Fprintf(a.Stderr, "%s would grow from %d to %d. Type the new capacity again to go on: ", id, from, to)
	if !a.confirmedWith(strconv.Itoa(to)) {
		return invalidf("not confirmed, so the capacity stays at %d; --yes does not ask", from)
	}
	return nil
}

// confirmedWith reads the answer to a prompt, and reports whether it is that word. If not, it ends the prompt's line.
func (a *app) confirmedWith(word string) bool {
	answers := bufio.NewScanner(a.Stdin)
	if answers.Scan() && strings.TrimSpace(answers.Text()) == word {
		return true
	}
	fmt.Fprintln(a.Stderr)
	return false
}

func (a *app) adoptCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "adopt ID FLEET-ID",
		Short: "Have an operation manage a fleet that it did not create",
		Long: `Adopt tags a fleet as the operation's own. If its hash tag, or the request that EC2 describes, is the spec's,
it is kept. If not, it is replaced and drained. A cancelled fleet's instances are drained.`,
		Args: cobra.ExactArgs(2),
	}
	var fleetID string
	return a.controlCommand(command, func(args []string) error {
		fleetID = args[0]
		if !config.IsFleetID(fleetID) {
			return invalidf("%q is not a fleet's id, which starts with sfr- or fleet-", fleetID)
		}
		return nil
	}, func(ctx context.Context, id string) (*client.Operation, error) {
		return a.client.Adopt(ctx, id, fleetID)
	})
}
