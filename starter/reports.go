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

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/remote"
)

// reportTimeout bounds a workflow that only reads.
const reportTimeout = 2 * time.Minute

// ask runs a workflow that only reads, and returns its answer.
func ask[Answer, Question any](ctx context.Context, a *app, workflow string, request Question) (Answer, error) {
	return askWithin[Answer](ctx, a, remote.CallTimeout, workflow, request)
}

// askWithin is ask, for a worker that has so long to show that it is alive.
func askWithin[Answer, Question any](ctx context.Context, a *app, greeting time.Duration, workflow string, request Question) (answer Answer, err error) {
	options := a.temporal.Options(strings.ToLower(workflow + "/" + rand.Text()))
	options.WorkflowExecutionTimeout = reportTimeout
	run, err := remote.Call(ctx, a.temporal, func(ctx context.Context) (client.WorkflowRun, error) {
		return a.temporal.Client.ExecuteWorkflow(ctx, options, workflow, request)
	})
	if err != nil {
		return answer, err
	}
	// Only a worker answers a query, so this fails soon if the one that was listed has died.
	greeted, cancel := context.WithTimeout(ctx, greeting)
	defer cancel()
	if _, err := remote.Call(greeted, a.temporal, func(ctx context.Context) (struct{}, error) {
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
		Use:   "plan FILE...",
		Short: "Show what applying specs would do, and change nothing",
		Long:  "Plan shows what the worker sees, what would change, which steps destroy, and the proof that each needs.\nIt exits 3 if an operation would halt at once.",
		RunE: func(command *cobra.Command, files []string) error {
			ctx := command.Context()
			specs, err := a.loadToSend(ctx, append(paths, files...))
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
				plan, err := ask[core.Plan](ctx, a, core.WorkflowPlan, spec)
				if err != nil {
					errs = append(errs, exitf(codeOf(err), "%s: %w", spec.ID(), err))
					continue
				}
				a.emit(plan, func() { a.out.plan(plan) })
				if plan.Halts != nil && plan.Halts.State == core.Blocked {
					errs = append(errs, &exitError{code: exitHalted})
				}
			}
			return mostSevere(errs)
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

func (a *app) examine(ctx context.Context, region string) (checks []core.Check, code int) {
	failed := func(name string, err error, skipped ...string) ([]core.Check, int) {
		checks = append(checks, core.Check{Name: name, Result: core.CheckFailed, Detail: core.OneLine(err.Error())})
		for _, later := range skipped {
			checks = append(checks, core.Check{Name: later, Result: core.CheckSkipped, Detail: "it needs what failed above"})
		}
		return checks, codeOf(err)
	}
	if err := a.connectQuietly(ctx); err != nil {
		return failed("Temporal", err, "Worker", "AWS")
	}
	// To connect does not show that the namespace exists.
	if err := a.temporal.Ping(ctx); err != nil {
		return failed("Temporal", exitf(exitUnreachable, "%w", err), "Worker", "AWS")
	}
	checks = append(checks, core.Check{Name: "Temporal", Result: core.CheckPassed, Detail: a.settings.Temporal.Address + ", namespace " + a.settings.Temporal.Namespace})
	if err := a.client.CheckWorker(ctx); err != nil {
		return failed("Worker", err, "AWS")
	}
	found, err := ask[[]core.Check](ctx, a, core.WorkflowDoctor, region)
	if err != nil {
		return failed("Worker", err, "AWS")
	}
	checks = append(checks, core.Check{Name: "Worker", Result: core.CheckPassed, Detail: "answers on the task queue " + a.temporal.TaskQueue})
	found = a.examineWorkflows(ctx, found)
	if slices.ContainsFunc(found, func(check core.Check) bool { return check.Result == core.CheckFailed }) {
		code = exitFailed
	}
	return append(checks, found...), code
}
