package fleet

import (
	"context"
	"time"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/fleet"
	"github.com/interlock-ops/interlock/internal/observed"
)

// installation tells this installation from another with the same owner. It is made
// from the Temporal namespace's id and the task queue, so there is no record of it to lose.
func (a *Activities) installation(ctx context.Context) (string, error) {
	namespaceID, _, err := a.namespaceID.Since(ctx, time.Time{})
	return core.Digest([]string{namespaceID, a.Temporal.TaskQueue}), err
}

func (a *Activities) readNamespaceID(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	request := &workflowservice.DescribeNamespaceRequest{Namespace: a.Temporal.Namespace}
	described, err := a.Temporal.Client.WorkflowService().DescribeNamespace(ctx, request)
	if err != nil {
		return "", err
	}
	// Installations in all such namespaces would pass for one.
	if described.GetNamespaceInfo().GetId() == "" {
		return "", core.Blockedf(core.InternalError, "Temporal gives no id for the namespace %s", a.Temporal.Namespace).Err()
	}
	return described.GetNamespaceInfo().GetId(), nil
}

// stillHeld returns an error if another installation has adopted a fleet that is on our record.
func (a *Activities) stillHeld(ctx context.Context, name observed.FleetName, described observed.Fleet) error {
	if described.Tags[observed.TagInstallation] == "" {
		return nil
	}
	installation, err := a.installation(ctx)
	if err != nil {
		return err
	}
	return fleet.StillHeld(name, described, installation).Err()
}

// ClaimFleet tags one of our fleets with this installation's identity.
func (a *Activities) ClaimFleet(ctx context.Context, ref observed.FleetRef) (struct{}, error) {
	installation, err := a.installation(ctx)
	if err != nil {
		return struct{}{}, err
	}
	if _, _, err := a.owned(ctx, ref); err != nil {
		return struct{}{}, err
	}
	return struct{}{}, a.Account.Region(ref.Region).Tag(ctx, ref.ID, map[string]string{observed.TagInstallation: installation})
}
