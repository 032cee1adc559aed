package failure

import (
	"go.temporal.io/sdk/temporal"

	"github.com/interlock-ops/interlock/internal/core"
)

// ForWorkflow returns a verdict as the error of an activity, from which a workflow can read it.
func ForWorkflow(verdict core.Verdict) error {
	options := temporal.ApplicationErrorOptions{NonRetryable: true, Details: []any{verdict}}
	if verdict.Reason != core.InternalError {
		// The operation's status tells of it, so it need not be logged as a fault of the worker.
		options.Category = temporal.ApplicationErrorCategoryBenign
	}
	return temporal.NewApplicationErrorWithOptions(verdict.Message, core.ProblemType, options)
}
