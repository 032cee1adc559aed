package starter

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/client"
)

func (a *app) approveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "approve ID",
		Short:   "Let a roll go on after its canary",
		Example: "  interlock approve roll/us-east-1/general --wait",
	}
	return a.answerCommand(command, (*client.Client).Approve)
}

func (a *app) rejectCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "reject ID",
		Short:   "End a roll that is waiting for approval",
		Long:    "Reject ends a roll after its canary. The canary stays, until you roll it back.",
		Example: `  interlock reject roll/us-east-1/general --reason "latency has doubled"`,
	}
	return a.answerCommand(command, (*client.Client).Reject)
}

func (a *app) answerCommand(command *cobra.Command, answer func(*client.Client, context.Context, string, string) (*client.Operation, error)) *cobra.Command {
	command.Args = cobra.ExactArgs(1)
	reason := command.Flags().String("reason", "", "why, for the audit trail")
	return a.controlCommand(command, func([]string) error { return nil }, func(ctx context.Context, id string) (*client.Operation, error) {
		return answer(a.client, ctx, id, *reason)
	})
}
