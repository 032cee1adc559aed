package starter

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

type applyFlags struct {
	waitFlags
	paths        []string
	adopt, local bool
}

func (a *app) applyCommand() *cobra.Command {
	var flags applyFlags
	command := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Start operations, attach to them, or update them",
		Long: `Apply starts the operation that each spec names. If that is running with the same spec, apply attaches
to it, and a standing one looks again at once. A changed spec updates a standing one, and supersedes a halted one.
Nothing is started unless every spec is valid and a worker is there.`,
		Example: "  interlock apply -f fleet.yaml --wait --timeout 30m",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.apply(command.Context(), flags) },
	}
	fileFlag(command, &flags.paths)
	flags.register(command, false)
	command.Flags().BoolVar(&flags.abortOnTimeout, "abort-on-timeout", false, "when --timeout runs out, abort an operation that has changed nothing yet")
	command.Flags().BoolVar(&flags.adopt, "adopt", false, "take over a live fleet of this owner and name that Temporal has no record of")
	if a.Serve != nil {
		command.Flags().BoolVar(&flags.local, "local", false, "bring an embedded Temporal and worker, and wait; not for Fleet or Drain")
	}
	return command
}

func (a *app) apply(ctx context.Context, flags applyFlags) error {
	if flags.abortOnTimeout && flags.timeout == 0 {
		return invalidf("--abort-on-timeout needs --timeout")
	}
	specs, err := a.load(ctx, flags.paths)
	if err != nil {
		return err
	}
	if flags.adopt {
		allowAdoption(specs)
	}
	if flags.local {
		flags.wait, err = true, a.connectLocally(ctx, specs)
	} else {
		err = a.connectToWorker(ctx)
	}
	if err != nil {
		return err
	}
	err = each(specs, func(spec config.Spec) error {
		text, err := json.Marshal(spec)
		if err != nil {
			return err
		}
		apply := model.Apply{Request: model.Request{ID: spec.ID(), RequestID: rand.Text()}, Kind: spec.Kind(), Spec: text}
		run, err := call(ctx, a, func(ctx context.Context) (*remote.Run, error) { return a.temporal.Apply(ctx, apply) })
		if err != nil {
			return fmt.Errorf("%s: %w", spec.ID(), err)
		}
		return a.confirm(ctx, &follower{app: a, run: run, named: len(specs) > 1, ownSpec: true}, apply.RequestID, flags.waitFlags)
	})
	if flags.local {
		return gravest([]error{err, each(specs, func(spec config.Spec) error { return a.windUp(ctx, spec.ID()) })})
	}
	return err
}
