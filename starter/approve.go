package starter

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/client"
)

func (a *app) approveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "approve ID",
		Short:   "Let a release, or a roll after its canary, go on",
		Example: "  interlock approve release/us-east-1/shop --version 2026.12.1 --wait",
	}
	return a.answerCommand(command, (*client.Client).Approve)
}

func (a *app) rejectCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "reject ID",
		Short:   "End a release or a roll that is waiting for approval",
		Long:    "Reject fails a release, which rolls back if its spec says so. A roll ends after its canary, which stays until you roll it back.",
		Example: `  interlock reject roll/us-east-1/general --reason "latency has doubled"`,
	}
	return a.answerCommand(command, (*client.Client).Reject)
}

// answerer is the client's Approve or Reject.
type answerer func(*client.Client, context.Context, string, client.Answer) (*client.Operation, error)

func (a *app) answerCommand(command *cobra.Command, send answerer) *cobra.Command {
	var answer client.Answer
	command.Args = cobra.ExactArgs(1)
	command.Flags().StringVar(&answer.Reason, "reason", "", "why, for the audit trail")
	command.Flags().StringVar(&answer.Version, "version", "", "answer only if this version of a release is the one that asks")
	return a.controlCommand(command, func([]string) error { return nil }, func(ctx context.Context, id string) (*client.Operation, error) {
		return send(a.client, ctx, id, answer)
	})
}
