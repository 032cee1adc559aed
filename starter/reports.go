package starter

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/interlock-ops/interlock/internal/model"
)

// reportTimeout bounds a workflow that only reads.
const reportTimeout = 2 * time.Minute

// ask runs a workflow that only reads, and returns its answer.
func ask[Answer, Question any](ctx context.Context, a *app, workflow string, question Question) (Answer, error) {
	return askWithin[Answer](ctx, a, callTimeout, workflow, question)
}

// askWithin is ask, for a worker that has so long to show that it is alive.
func askWithin[Answer, Question any](ctx context.Context, a *app, greeting time.Duration, workflow string, question Question) (answer Answer, err error) {
	options := a.temporal.Options(strings.ToLower(workflow + "/" + rand.Text()))
	options.WorkflowExecutionTimeout = reportTimeout
	run, err := call(ctx, a, func(ctx context.Context) (client.WorkflowRun, error) {
		return a.temporal.Client.ExecuteWorkflow(ctx, options, workflow, question)
	})
	if err != nil {
		return answer, err
	}
	// Only a worker answers a query, so this fails soon if the one that was listed has died.
	greeted, cancel := context.WithTimeout(ctx, greeting)
	defer cancel()
	if _, err := call(greeted, a, func(ctx context.Context) (struct{}, error) {
		_, err := a.temporal.Client.QueryWorkflow(ctx, options.ID, "", client.QueryTypeStackTrace)
		return struct{}{}, err
	}); err != nil {
		return answer, err
	}
	var failure *temporal.ApplicationError
	switch err = run.Get(ctx, &answer); {
	case errors.As(err, &failure):
		err = errors.New(failure.Message())
	case err != nil:
		err = exitf(exitUnreachable, "the worker did not answer: %w", err)
	}
	return answer, err
}

func (a *app) planCommand() *cobra.Command {
	var paths []string
	var adopt bool
	command := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Show what applying specs would do, and change nothing",
		Long:  "Plan shows what the worker sees, what would change, which steps destroy, and the proof that each needs.\nIt exits 3 if an operation would halt at once.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			specs, err := a.load(ctx, paths)
			if err != nil {
				return err
			}
			if adopt {
				allowAdoption(specs)
			}
			if err := a.connectToWorker(ctx); err != nil {
				return err
			}
			var errs []error
			for _, spec := range specs {
				plan, err := ask[model.Plan](ctx, a, model.WorkflowPlan, spec)
				if err != nil {
					errs = append(errs, exitf(codeOf(err), "%s: %w", spec.ID(), err))
					continue
				}
				a.emit(plan, func() { a.out.plan(plan) })
				if plan.Halts != nil && plan.Halts.State == model.Blocked {
					errs = append(errs, &exitError{code: exitHalted})
				}
			}
			return gravest(errs)
		},
	}
	fileFlag(command, &paths)
	command.Flags().BoolVar(&adopt, "adopt", false, "plan as for apply --adopt")
	return command
}

func (a *app) doctorCommand() *cobra.Command {
	var region string
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check Temporal, the worker, and its credentials and permissions",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			checks, code := a.examine(command.Context(), region)
			a.emit(checks, func() { a.out.checks(checks) })
			return &exitError{code: code}
		},
	}
	command.Flags().StringVar(&region, "region", "", "the region to check (default the worker's)")
	return command
}

func (a *app) examine(ctx context.Context, region string) (checks []model.Check, code int) {
	failed := func(name string, err error, skipped ...string) ([]model.Check, int) {
		checks = append(checks, model.Check{Name: name, Result: model.CheckFailed, Detail: model.OneLine(err.Error())})
		for _, later := range skipped {
			checks = append(checks, model.Check{Name: later, Result: model.CheckSkipped, Detail: "it needs what failed above"})
		}
		return checks, codeOf(err)
	}
	if err := a.connectQuietly(ctx); err != nil {
		return failed("Temporal", err, "Worker", "AWS")
	}
	checks = append(checks, model.Check{Name: "Temporal", Result: model.CheckPassed, Detail: a.settings.Temporal.Address + ", namespace " + a.settings.Temporal.Namespace})
	if err := a.findWorker(ctx); err != nil {
		return failed("Worker", err, "AWS")
	}
	found, err := ask[[]model.Check](ctx, a, model.WorkflowDoctor, region)
	if err != nil {
		return failed("Worker", err, "AWS")
	}
	checks = append(checks, model.Check{Name: "Worker", Result: model.CheckPassed, Detail: "answers on the task queue " + a.temporal.TaskQueue})
	if slices.ContainsFunc(found, func(check model.Check) bool { return check.Result == model.CheckFailed }) {
		code = exitFailed
	}
	return append(checks, found...), code
}
