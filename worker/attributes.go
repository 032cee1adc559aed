package worker

import (
	"context"
	"errors"
	"fmt"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/interlock-ops/interlock/internal/core"
)

// ensureSearchAttributes returns nil if the namespace has Interlock's search
// attributes, or has been given them.
func ensureSearchAttributes(ctx context.Context, temporal client.Client, namespace string) error {
	for _, name := range core.Attributes() {
		// Whoever may list workflows can find out by using one, which needs no operator's rights.
		_, err := temporal.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Namespace: namespace, Query: name + " = 'probe'"})
		if err == nil {
			continue
		}
		_, err = temporal.OperatorService().AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{
			Namespace: namespace, SearchAttributes: map[string]enums.IndexedValueType{name: enums.INDEXED_VALUE_TYPE_KEYWORD},
		})
		if exists := new(serviceerror.AlreadyExists); err != nil && !errors.As(err, &exists) {
			return fmt.Errorf("register %s: %w", name, err)
		}
	}
	return nil
}
