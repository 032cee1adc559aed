package starter

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/client"
)

func (a *app) pauseCommand() *cobra.Command {
	var reason string
	command := &cobra.Command{
		Use:   "pause [ID] --reason WHY",
		Short: "Hold all voluntary disruption, or one operation's, at the next safe point",
		Long: `Pause holds voluntary drains, rolls, replacements, deploys, migrations and scale-downs until you resume them.
Spot warnings, lifecycle hooks and rollbacks of deploys go on, and fleets still replace the capacity that they lose.`,
		Example: `  interlock pause --reason "the database is failing over"`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, id := command.Context(), strings.Join(args, "")
			if err := a.connectQuietly(ctx); err != nil {
				return err
			}
			if err := a.client.Pause(ctx, id, reason); err != nil {
				return err
			}
			a.emit(struct {
				Paused string `json:"paused"`
			}{scopeOf(id)}, func() {
				a.out.linef("%s is paused; to go on, type `%s`", scopeOf(id), strings.TrimSpace("interlock resume "+id))
			})
			return nil
		},
	}
	command.Flags().StringVar(&reason, "reason", "", "why, for whoever finds the pause")
	return command
}

func scopeOf(id string) string { return client.Pause{Operation: id}.Scope() }

func (a *app) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resume [ID]",
		Short: "End a pause",
		Long:  "Resume ends the pause of all voluntary disruption, or that of one operation. Neither ends the other.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, id := command.Context(), strings.Join(args, "")
			if err := a.connectToWorker(ctx); err != nil {
				return err
			}
			ended, left, err := a.client.Unpause(ctx, id)
			if err != nil {
				return err
			}
			a.emit(struct {
				Resumed bool           `json:"resumed"`
				Pauses  []client.Pause `json:"pauses"`
			}{ended, append([]client.Pause{}, left...)}, func() {
				if ended {
					a.out.linef("the pause of %s has ended", scopeOf(id))
				} else {
					a.out.linef("there is no pause of %s", scopeOf(id))
				}
				for _, pause := range left {
					a.out.linef("%s %s", a.out.warn.Render("still:"), pause)
				}
			})
			return nil
		},
	}
}
