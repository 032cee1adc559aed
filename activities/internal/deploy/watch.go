package deploy

import (
	"context"
	"errors"

	"github.com/interlock-ops/interlock/activities/internal/clients"
	"github.com/interlock-ops/interlock/config"
)

// watchServices gives each tagged service of the worker's ECS clusters, in its own region, a long-running Deploy if it has no operation.
func (a *Activities) watchServices(ctx context.Context) (err error) {
	for _, cluster := range a.Settings.ECS.Named() {
		ecs := a.Account.Region(a.Home).Cluster(cluster)
		services, listErr := ecs.Services(ctx)
		err = errors.Join(err, listErr)
		for _, service := range services {
			if service.Allow != nil {
				spec := &config.Deploy{Region: a.Home, Cluster: cluster, Service: service.Name, Watch: true}
				record := func(deploymentID string) error { return ecs.RecordAbort(ctx, service, deploymentID) }
				err = errors.Join(err, clients.KeepRunning(ctx, a.Temporal, clients.Watched{Spec: spec, Revision: service.Primary().ID, AbortedAt: service.AbortedAt, RecordAbort: record}))
			}
		}
	}
	return err
}
