package deploy

import (
	"context"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/checks"
	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/failure"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/core"
	"github.com/interlock-ops/interlock/internal/domain/deploy"
	"github.com/interlock-ops/interlock/internal/domain/scaledown"
	"github.com/interlock-ops/interlock/internal/observed"
)

// ObserveService finds out how a service's tasks really stand.
func (a *Activities) ObserveService(ctx context.Context, wait core.Wait[deploy.ObserveRequest]) (deploy.Observation, error) {
	request, region := wait.For, a.Account.Region(wait.For.Region)
	return poll.ForChange(ctx, a.Pace(wait.Idle), wait, func(time.Time) (state deploy.Observation, err error) {
		view, err := region.View(ctx, request.ServiceName)
		if err != nil {
			return state, err
		}
		request.FirstSeen = deploy.FirstSeen(request.FirstSeen, view)
		doubtful := deploy.Outstanding(view)
		for _, task := range deploy.InHand(deploy.Stuck(request, view)) {
			doubtful = append(doubtful, task.ARN)
		}
		protected, err := region.Cluster(request.Cluster).Protection(ctx, doubtful)
		if err != nil {
			return state, err
		}
		state.ServiceState = deploy.Observe(request, view, protected)
		state.Checks = a.readChecks(ctx, request, state.ServiceState)
		state.At = a.Clock(state.At).Now // The workflow compares it with its own times.
		searched := a.Settings.ECS.Clusters
		state.Drainable = len(searched) == 0 || slices.Contains(a.Settings.ECS.Named(), request.Cluster)
		state.Lag = a.Settings.AWS.ConsistencyWindow
		state.Scripts, err = readScripts(ctx, region, request.Scripts)
		if err != nil {
			return state, err
		}
		state.Drains, err = a.Temporal.Drains(ctx, request.Region, hostsOfNote(request, state.ServiceState))
		return state, err
	})
}

func (a *Activities) readChecks(ctx context.Context, request deploy.ObserveRequest, state deploy.ServiceState) *deploy.ChecksReading {
	if len(request.Checks.Checks) == 0 {
		return nil
	}
	due, deployed := deploy.ChecksDue(request, state)
	return &deploy.ChecksReading{Verdict: checks.Read(ctx, a.Set, due), Deployed: deployed}
}

func hostsOfNote(request deploy.ObserveRequest, state deploy.ServiceState) []string {
	ids := slices.Clone(request.Draining)
	for _, task := range state.Stuck {
		ids = append(ids, task.InstanceID)
	}
	for _, host := range state.Silent {
		ids = append(ids, host.InstanceID)
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" })
}

// PrepareRevision returns the ARN of the task definition that a spec asks for, which it registers if need be.
func (a *Activities) PrepareRevision(ctx context.Context, spec config.Deploy) (string, error) {
	service, err := a.deployable(ctx, observed.ServiceOf(spec))
	if err != nil {
		return "", err
	}
	draft, err := a.draft(ctx, spec, service.Primary().TaskDefinition)
	if err != nil {
		return "", err
	}
	return a.Account.Region(spec.Region).RegisterDraft(ctx, draft)
}

// PreviewRevision finds that task definition, how it differs from the service's, and whether the worker
// may pass its roles. It registers nothing.
func (a *Activities) PreviewRevision(ctx context.Context, spec config.Deploy) (preview deploy.RevisionPreview, err error) {
	service, err := a.deployable(ctx, observed.ServiceOf(spec))
	if err != nil {
		return preview, err
	}
	region, current := a.Account.Region(spec.Region), service.Primary().TaskDefinition
	draft, err := a.draft(ctx, spec, current)
	if err != nil {
		return preview, err
	}
	preview.ARN = draft.ARN
	present, err := region.Definition(ctx, current)
	if err != nil {
		return preview, err
	}
	preview.Differences, err = deploy.CompareDefinitions(present, draft.Fields)
	if err != nil {
		return preview, err
	}
	preview.UnpassableRoles, err = region.UnpassableRoles(ctx, draft.Roles, "ecs-tasks.amazonaws.com")
	if err != nil {
		preview.RolesUnchecked = failure.Judge(err).Message
	}
	return preview, nil
}

// deployable reads a service that an observation has just found fit to deploy.
func (a *Activities) deployable(ctx context.Context, name observed.ServiceName) (observed.Service, error) {
	service, err := a.Account.Region(name.Region).Cluster(name.Cluster).Service(ctx, name.Name)
	if err != nil {
		return service, err
	}
	return service, scaledown.Still(deploy.Deployable(name, service))
}

func (a *Activities) draft(ctx context.Context, spec config.Deploy, current string) (cloud.Draft, error) {
	region := a.Account.Region(spec.Region)
	switch {
	case spec.TaskDefinition != "":
		return region.DraftNamed(ctx, spec.TaskDefinition)
	case spec.Definition != nil:
		return region.DraftDefinition(ctx, current, spec.Definition)
	default:
		return region.DraftImages(ctx, current, spec.NewImages())
	}
}

// UpdateService starts a deployment, and returns its id. It returns no id if it has ECS roll an open deployment back.
func (a *Activities) UpdateService(ctx context.Context, request deploy.UpdateRequest) (string, error) {
	if !request.Restores {
		var err error
		ctx, err = a.BeginDisruption(ctx)
		if err != nil {
			return "", err
		}
	}
	cluster := a.Account.Region(request.Region).Cluster(request.Cluster)
	service, err := cluster.Service(ctx, request.Name)
	if err != nil {
		return "", err
	}
	if service.Primary().ID != request.From {
		return "", core.Stalef("%s has another deployment by now", request.ServiceName).Err()
	}
	// A deployment of the old revision would go through every stage, while the bad one kept its traffic.
	var open *observed.Stage
	if request.Undoes && service.Staged {
		open, err = cluster.Stage(ctx, request.Name)
	}
	switch {
	case err != nil:
		return "", err
	case open == nil:
		return cluster.Update(ctx, request.Name, request.TaskDefinition, request.Force)
	case open.RollingBack:
		return "", core.Pendingf(core.Deploying, "ECS is rolling %s back", request.ServiceName).Err()
	default:
		return "", cluster.RollBack(ctx, open.DeploymentARN)
	}
}

// DeregisterHost has ECS forget a host that EC2 shows to be terminated. ECS does not by itself if the agent was disconnected.
func (a *Activities) DeregisterHost(ctx context.Context, request deploy.DeregisterRequest) (act core.Act, err error) {
	region := a.Account.Region(request.Region)
	instances, err := region.Instances(ctx, []string{request.InstanceID})
	state := instances[request.InstanceID].State
	if err == nil && state == "" {
		var missing cloud.Missing
		if missing, err = region.Missing(ctx, []string{request.InstanceID}); len(missing.Unknown) > 0 {
			state = observed.StateUnknown
		}
	}
	if err != nil {
		return act, err
	}
	// Forced, it would leave containers running that nobody knows of.
	if state != "terminated" && state != observed.StateUnknown {
		return act, core.Pendingf(core.InstanceTerminating, "%s is not seen to be terminated, so ECS keeps its tasks", request.InstanceID).Err()
	}
	act = core.Act{Message: "deregistered " + request.InstanceID + " from " + request.Cluster, Evidence: []core.Evidence{{Proof: core.ProofGone, Detail: request.InstanceID + " is " + state}}}
	return act, region.Cluster(request.Cluster).Deregister(ctx, request.HostARN)
}
