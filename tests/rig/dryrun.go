package rig

import (
	"log/slog"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/interlock-ops/interlock/internal/observed"
	"github.com/interlock-ops/interlock/internal/sandbox"
)

// MoveToNamespace gives the rig's next worker, and its commands, a new Temporal namespace.
func (r *Rig) MoveToNamespace(suffix string) {
	r.Helper()
	name := r.Region + "-" + suffix
	request := &workflowservice.RegisterNamespaceRequest{Namespace: name, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour)}
	_, err := Temporal.WorkflowService().RegisterNamespace(r.Context(), request)
	require.NoError(r, err)
	// It shares the connection, which the suite closes.
	r.temporal, err = client.NewClientFromExisting(Temporal, client.Options{Namespace: name, Logger: temporallog.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	require.NoError(r, err)
	r.Settings.Temporal.Namespace = name
	r.Eventually("the namespace", func() bool {
		_, err := r.temporal.CountWorkflow(r.Context(), &workflowservice.CountWorkflowExecutionsRequest{})
		return err == nil
	})
}

// ForDryRun has the rig's next worker make a dry run, with credentials that would allow it anything.
func (r *Rig) ForDryRun() *Rig {
	r.MoveToNamespace("dry-run")
	r.Settings.DryRun, r.Settings.Interruptions.Queue = true, r.Cloud.QueueURL()
	r.Cloud.TagQueue(sandbox.Tags{observed.TagDryRun: "true"})
	r.WithPolicy(nil)
	r.Cloud.Tune(func(o *sandbox.Options) { o.Statements = nil })
	r.Cleanup(func() {
		for _, call := range r.Cloud.Record().Calls {
			onlyReads := sandbox.IsRead(call.Action) || call.Action == "ReceiveMessage" || call.Action == "DeleteMessageBatch"
			require.True(r, onlyReads, "a dry run has called %s", call.Action)
		}
	})
	return r
}
