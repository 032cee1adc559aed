package starter

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/client"
)

func (a *app) rollbackCommand() *cobra.Command {
	var options client.RollbackOptions
	command := &cobra.Command{
		Use:   "rollback ID",
		Short: "Return the services of a release or a deploy to what served before",
		Long: `Rollback stops a release or a deploy that is in progress, and returns its services to the revisions that served before.
It also works after the end, and on a service that another tool has deployed. It never takes a migration back.`,
		Example: "  interlock rollback release/us-east-1/shop --wait\n  interlock rollback deploy/us-east-1/prod/web --wait",
		Args:    cobra.ExactArgs(1),
	}
	command.Flags().StringVar(&options.Version, "version", "", "act only if this is the release's latest version")
	return a.controlCommand(command, func([]string) error { return nil }, func(ctx context.Context, id string) (*client.Operation, error) {
		op, err := a.client.Rollback(ctx, id, options)
		return op, a.unaccepted(err)
	})
}
