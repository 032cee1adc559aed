package starter

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
)

// The task queue on which `dev --sandbox` takes [SandboxEvent]s, and the type of the workflow that each is.
const (
	SandboxQueue    = "interlock-sandbox"
	SandboxWorkflow = "Sandbox"
)

// SandboxEvent is something that is to happen in the simulated cloud.
type SandboxEvent struct {
	Name string `json:"name"`
	// InstanceID may be empty, and the sandbox then picks an instance.
	InstanceID string `json:"instanceId,omitempty"`
}

func (a *app) sandboxCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "sandbox",
		Short: "Cause trouble in the simulated cloud of `dev --sandbox`",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	for _, event := range []struct{ use, short string }{
		{"spot-warning [INSTANCE]", "Warn that an instance will be taken, and take it two minutes later"},
		{"maintenance [INSTANCE]", "Announce that an instance will be retired in ten minutes"},
		{"stuck-tasks", "Have the tasks of the service web ignore the next order to stop"},
		{"bad-image", "Give the group eks-general an image whose instances never join their cluster"},
		{"good-image", "Give the group eks-general a new image that works"},
	} {
		command.AddCommand(&cobra.Command{
			Use: event.use, Short: event.short, Args: cobra.MaximumNArgs(strings.Count(event.use, "[")),
			RunE: func(command *cobra.Command, args []string) error {
				return a.cause(command.Context(), SandboxEvent{Name: command.Name(), InstanceID: strings.Join(args, "")})
			},
		})
	}
	return command
}

func (a *app) cause(ctx context.Context, event SandboxEvent) error {
	if err := a.connectQuietly(ctx); err != nil {
		return err
	}
	a.temporal.TaskQueue = SandboxQueue
	workers, err := a.temporal.Workers(ctx)
	if err != nil {
		return err
	}
	if len(workers) == 0 {
		return invalidf("the Temporal%s has no simulated cloud; start one with `interlock dev --sandbox`", a.temporal.At())
	}
	told, err := ask[string](ctx, a, SandboxWorkflow, event)
	if err != nil {
		return err
	}
	a.emit(struct {
		Message string `json:"message"`
	}{told}, func() { a.out.linef("%s", told) })
	return nil
}
