package workflows

import "go.temporal.io/sdk/workflow"

// keepFact is the World workflow. Its memo says which AWS account or Kubernetes
// cluster the operations are in, and it stays open so that Temporal keeps that.
func keepFact(ctx workflow.Context) error {
	workflow.SetCurrentDetails(ctx, "A worker that reaches anything else than what this workflow's memo names acts on nothing there. "+
		"To move on purpose, set `aws.account` or `kubernetes.clusterUid`.")
	return workflow.Await(ctx, func() bool { return false })
}
