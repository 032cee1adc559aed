package deploy

import (
	"context"
	"path"

	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/deploy"
	"github.com/interlock-ops/interlock/internal/observed"
)

// FindWayBack fills in what an undo leaves out. It changes nothing.
func (a *Activities) FindWayBack(ctx context.Context, request deploy.UndoRequest) (deploy.WayBack, error) {
	service, err := a.deployable(ctx, request.ServiceName)
	if err != nil {
		return deploy.WayBack{}, err
	}
	region := a.Account.Region(request.Region)
	way, known := deploy.KnownWayBack(request, service)
	if !known {
		history, err := region.Cluster(request.Cluster).DeploymentHistory(ctx, request.Name)
		if err != nil {
			return way, err
		}
		way, err = deploy.WayBackIn(history, request, service)
		if err != nil {
			return way, err
		}
	}
	// A revision that has been deregistered goes on running, and ECS itself can roll back to it.
	_, runs := service.Find(func(d observed.Deployment) bool { return d.TaskDefinition == way.To && (d.Primary || service.Staged) })
	if runs {
		return way, nil
	}
	active, err := region.IsActive(ctx, way.To)
	if err == nil && !active {
		err = core.Blockedf(core.InvalidRevision, "there is no active task definition %s to return to", path.Base(way.To)).
			WithRemedy("ECS cannot deploy one that is deregistered. Register it again, and deploy the copy.").Err()
	}
	return way, err
}

// FindLastServed returns the revision of a service's latest deployment that succeeded, or "" if ECS knows of none.
func (a *Activities) FindLastServed(ctx context.Context, name observed.ServiceName) (string, error) {
	history, err := a.Account.Region(name.Region).Cluster(name.Cluster).DeploymentHistory(ctx, name.Name)
	return deploy.LastServed(history), err
}

// CompareRevisions returns how two task definitions differ, with their secrets hidden.
func (a *Activities) CompareRevisions(ctx context.Context, request deploy.ComparisonRequest) ([]core.Difference, error) {
	region := a.Account.Region(request.Region)
	from, err := region.Definition(ctx, request.From)
	if err != nil {
		return nil, err
	}
	to, err := region.Definition(ctx, request.To)
	if err != nil {
		return nil, err
	}
	return deploy.CompareDefinitions(from, to)
}
