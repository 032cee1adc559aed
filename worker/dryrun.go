package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/remote"
)

// claimMode keeps a dry run and live workers apart. In one Temporal namespace each would
// take the other's work, and on one SQS queue a dry run would delete warnings that nobody has acted on.
func (w *process) claimMode(ctx context.Context) error {
	namespace := w.Settings.Temporal.Namespace
	marked, err := w.temporal.MarkedDryRun(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("cannot tell whether the Temporal namespace %s is a dry run's: %w", namespace, err)
	case !w.Settings.DryRun && marked:
		return fault("temporal.namespace", "%s belongs to a dry run, whose specs this worker would carry out; give it another namespace", namespace)
	case !w.Settings.DryRun:
		return nil
	}

	workers, pollErr := w.temporal.Workers(ctx)
	used, listErr := w.temporal.HasWorkflows(ctx)
	if err := errors.Join(pollErr, listErr); err != nil {
		return fmt.Errorf("cannot tell whether a live worker uses the Temporal namespace %s: %w", namespace, err)
	}
	isLive := func(identity string) bool { return !remote.MakesDryRun(identity) }
	if used && !marked || slices.ContainsFunc(workers, isLive) {
		return fault("temporal.namespace", "a live worker uses %s, and a dry run would take its work; give the dry run a namespace of its own", namespace)
	}
	if err := w.temporal.MarkDryRun(ctx); err != nil {
		return err
	}
	// This comes last, since the first call to AWS opens a workflow, which would look like a live worker's.
	if err := w.outside.CheckDryRunQueue(ctx); err != nil {
		return fault("interruptions.queue", "%v", err)
	}
	return nil
}

func fault(field, format string, args ...any) error {
	return config.Faults{{Field: field, Message: fmt.Sprintf(format, args...)}}
}
