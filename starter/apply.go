package starter

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/interlock-ops/interlock/client"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
)

// appliesAtOnce bounds the specs on their way to Temporal.
const appliesAtOnce = 8

type applyFlags struct {
	waitFlags
	paths []string
	adopt bool
	// summary is the path of a file.
	summary string
}

func (a *app) applyCommand() *cobra.Command {
	var flags applyFlags
	command := &cobra.Command{
		Use:   "apply FILE...",
		Short: "Start operations, attach to them, or update them",
		Long: `Apply starts the operation that each spec names. If that is running with the same spec, apply attaches
to it, and a long-running one checks again at once. A changed spec updates a long-running one, and supersedes a halted one,
a deploy or a release. The specs start side by side, so a Migration and a Deploy together are refused: use a Release.
Nothing is started unless every spec is valid and a worker is there. A wait for several fleets ends with a table of them.`,
		Example: "  interlock apply fleet.yaml --wait --timeout 30m",
		RunE: func(command *cobra.Command, files []string) error {
			flags.paths = append(flags.paths, files...)
			return a.apply(command.Context(), flags)
		},
	}
	fileFlag(command, &flags.paths)
	flags.register(command, false)
	command.Flags().BoolVar(&flags.abortOnTimeout, "abort-on-timeout", false, "when --timeout runs out, abort an operation that has changed nothing yet")
	command.Flags().BoolVar(&flags.adopt, "adopt", false, "take over a live fleet of this owner and name that Temporal has no record of")
	command.Flags().StringVar(&flags.summary, "summary", "", "add each status, as Markdown, to this `file`")
	if a.Serve != nil {
		command.Flags().BoolVar(&flags.local, "local", false, "bring an embedded Temporal and worker, and wait; not for Fleet, Drain or Roll")
	}
	return command
}

func (a *app) apply(ctx context.Context, flags applyFlags) error {
	if flags.abortOnTimeout && flags.timeout == 0 {
		return invalidf("--abort-on-timeout needs --timeout")
	}
	specs, err := a.loadToSend(ctx, flags.paths)
	if err != nil {
		return err
	}
	if config.Unordered(specs) {
		return invalidf("these specs have a Migration and a Deploy, which would start at once, so a service could be deployed " +
			"although its migration fails; make them steps of a Release, or apply one after the other with --wait")
	}
	if flags.adopt {
		allowAdoption(specs)
	}
	if flags.summary != "" {
		file, err := os.OpenFile(flags.summary, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return invalidf("--summary: %w", err)
		}
		defer file.Close()
		a.summary = file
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
		a.several = false
		return mostSevere([]error{err, each(specs, func(spec config.Spec) error { return a.windUp(ctx, spec.ID()) })})
	}
	return err
}

// application is one spec's way to its outcome.
type application struct {
	spec config.Spec
	// op is nil, and err is set, if the spec did not reach Temporal.
	op  *client.Operation
	err error
}

// applyAll stores every spec before it asks after any. Storing needs no answer from an operation, so
// one that is sick delays no other.
func (a *app) applyAll(ctx context.Context, specs []config.Spec, flags waitFlags) error {
	a.several = len(specs) > 1
	var applications, fleets []*application
	var storing errgroup.Group
	storing.SetLimit(appliesAtOnce)
	for _, spec := range specs {
		one := &application{spec: spec}
		applications = append(applications, one)
		if spec.Kind() == config.KindFleet {
			fleets = append(fleets, one)
		}
		storing.Go(func() error {
			one.op, one.err = a.client.Submit(ctx, spec, "")
			return nil
		})
	}
	_ = storing.Wait() // Each has its own error.
	if ctx.Err() != nil {
		return interrupted(applications, ctx.Err())
	}

	tabled := flags.wait && len(fleets) > 1 && !a.wantsJSON()
	err := each(applications, func(one *application) error {
		if one.err != nil {
			return one.err
		}
		if err := one.op.Confirm(ctx); err != nil {
			return a.unaccepted(err)
		}
		own := flags
		own.tabled = tabled && one.spec.Kind() == config.KindFleet
		return a.conclude(ctx, one.op, own)
	})
	if tabled {
		a.out.fleets(summariesOf(fleets))
	}
	return err
}

// interrupted tells what became of each spec. One that was not sent has the interrupt as its error.
func interrupted(applications []*application, interrupt error) error {
	var lines []string
	started := 0
	for _, one := range applications {
		switch {
		case one.err == nil:
			started++
			lines = append(lines, one.spec.ID()+" was applied")
		case errors.Is(one.err, interrupt):
			lines = append(lines, one.spec.ID()+" was not applied")
		default:
			lines = append(lines, one.err.Error())
		}
	}
	code := exitFailed
	if started == len(applications) {
		code = exitGoesOn
	}
	const message = "interrupted after %d of %s; run the same command again to apply the rest and follow them all\n  %s"
	return exitf(code, message, started, core.Count(len(applications), "spec"), strings.Join(lines, "\n  "))
}

func summariesOf(applications []*application) (summaries []core.Summary) {
	for _, one := range applications {
		summary := core.Summary{ID: one.spec.ID(), Message: "its status is not known"}
		if one.op != nil && one.op.Latest().ID != "" {
			summary = one.op.Latest().Summary
		}
		summaries = append(summaries, summary)
	}
	slices.SortFunc(summaries, func(a, b core.Summary) int { return cmp.Compare(a.ID, b.ID) })
	return summaries
}
