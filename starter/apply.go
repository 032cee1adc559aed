package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/model"
	"github.com/interlock-ops/interlock/internal/remote"
)

// appliesAtOnce bounds the specs on their way to Temporal.
const appliesAtOnce = 8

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
Nothing is started unless every spec is valid and a worker is there. A wait for several fleets ends with a table of them.`,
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
	err = a.applyAll(ctx, specs, flags.waitFlags)
	if flags.local {
		return gravest([]error{err, each(specs, func(spec config.Spec) error { return a.windUp(ctx, spec.ID()) })})
	}
	return err
}

// application is one spec's way to its outcome.
type application struct {
	*follower
	requestID string
	// err is set if the spec did not reach Temporal.
	err error
}

// applyAll stores every spec before it asks after any. Storing needs no answer from an operation, so
// one that is sick delays no other.
func (a *app) applyAll(ctx context.Context, specs []config.Spec, flags waitFlags) error {
	var applications, fleets []*application
	var storing errgroup.Group
	storing.SetLimit(appliesAtOnce)
	for _, spec := range specs {
		one := &application{follower: &follower{app: a, named: len(specs) > 1, ownSpec: true}, requestID: rand.Text()}
		one.latest.Summary = model.Summary{ID: spec.ID(), Message: "its status is not known"}
		if applications = append(applications, one); spec.Kind() == config.KindFleet {
			fleets = append(fleets, one)
		}
		storing.Go(func() error {
			one.run, one.err = a.store(ctx, spec, one.requestID)
			return nil
		})
	}
	_ = storing.Wait() // Each has its own error.

	tabled := flags.wait && len(fleets) > 1 && !a.wantsJSON()
	for _, fleet := range fleets {
		fleet.tabled = tabled
	}
	err := each(applications, func(one *application) error {
		if one.err != nil {
			return one.err
		}
		return a.confirm(ctx, one.follower, one.requestID, flags)
	})
	if tabled {
		a.out.fleets(summariesOf(fleets))
	}
	return err
}

func (a *app) store(ctx context.Context, spec config.Spec, requestID string) (*remote.Run, error) {
	text, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	apply := model.Apply{Request: model.Request{ID: spec.ID(), RequestID: requestID}, Kind: spec.Kind(), Spec: text}
	run, err := call(ctx, a, func(ctx context.Context) (*remote.Run, error) { return a.temporal.Apply(ctx, apply) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", spec.ID(), err)
	}
	return run, nil
}

func summariesOf(applications []*application) (summaries []model.Summary) {
	for _, one := range applications {
		summaries = append(summaries, one.latest.Summary)
	}
	slices.SortFunc(summaries, func(a, b model.Summary) int { return cmp.Compare(a.ID, b.ID) })
	return summaries
}
