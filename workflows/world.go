package workflows

import "go.temporal.io/sdk/workflow"

// keepFact is the World workflow. Its memo says which AWS account or Kubernetes
// cluster the operations are in, and it stays open so that Temporal keeps that. One with no memo marks a dry run.
func keepFact(ctx workflow.Context) error {
	details := "A worker that reaches anything else than what this workflow's memo names acts on nothing there. " +
		"To move on purpose, set `aws.account` or `kubernetes.clusterUid`."
	if workflow.GetInfo(ctx).Memo == nil {
		details = "This namespace belongs to a dry run, so a live worker refuses it."
	}
	workflow.SetCurrentDetails(ctx, details)
	return workflow.Await(ctx, func() bool { return false })
}
