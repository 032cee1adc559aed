package activities

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/interlock-ops/interlock/activities/internal/cloud"
	"github.com/interlock-ops/interlock/activities/internal/poll"
	"github.com/interlock-ops/interlock/activities/internal/script"
	"github.com/interlock-ops/interlock/config"
	"github.com/interlock-ops/interlock/internal/decide"
	"github.com/interlock-ops/interlock/internal/model"
)

// Services take the steps of a deploy.
type Services struct{ *outside }

// SurveyService finds out how a service's tasks really stand.
func (s *Services) SurveyService(ctx context.Context, wait model.Wait[model.ServiceQuestion]) (model.ServiceSurvey, error) {
	question, region := wait.For, s.account.Region(wait.For.Region)
	return poll.ForChange(ctx, s.pace(wait.Idle), wait, func(time.Time) (survey model.ServiceSurvey, err error) {
		view, err := region.View(ctx, question.ServiceName)
		if err != nil {
			return survey, err
		}
		question.FirstSeen = decide.FirstSeen(question.FirstSeen, view)
		doubtful := decide.Outstanding(view)
		for _, task := range decide.InHand(decide.Stuck(question, view)) {
			doubtful = append(doubtful, task.ARN)
		}
		protected, err := region.Cluster(question.Cluster).Protection(ctx, doubtful)
		if err != nil {
			return survey, err
		}
		survey = decide.SurveyService(question, view, protected)
		survey.Drainable, survey.Lag = slices.Contains(s.settings.ECS.Clusters, question.Cluster), s.settings.AWS.ConsistencyWindow
		survey.Drains, err = s.temporal.Drains(ctx, question.Region, hostsOfNote(question, survey))
		return survey, err
	})
}

func hostsOfNote(question model.ServiceQuestion, survey model.ServiceSurvey) []string {
	ids := slices.Clone(question.Draining)
	for _, task := range survey.Stuck {
		ids = append(ids, task.InstanceID)
	}
	for _, host := range survey.Silent {
		ids = append(ids, host.InstanceID)
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" })
}

// PrepareRevision returns the ARN of the task definition that a spec asks for, which it registers if need be.
func (s *Services) PrepareRevision(ctx context.Context, spec config.Deploy) (string, error) {
	region := s.account.Region(spec.Region)
	if spec.TaskDefinition != "" {
		return region.ResolveRevision(ctx, spec.TaskDefinition)
	}
	service, err := region.Cluster(spec.Cluster).Service(ctx, spec.Service)
	if err == nil {
		err = decide.Still(decide.Deployable(model.ServiceOf(spec), service))
	}
	if err != nil {
		return "", err
	}
	if spec.Image != "" {
		return region.RegisterImage(ctx, service.Primary().TaskDefinition, spec.Container, spec.Image)
	}
	return region.RegisterRevision(ctx, service.Primary().TaskDefinition, spec.Definition)
}

// UpdateService starts a deployment, and returns its id.
func (s *Services) UpdateService(ctx context.Context, order model.UpdateOrder) (string, error) {
	cluster := s.account.Region(order.Region).Cluster(order.Cluster)
	service, err := cluster.Service(ctx, order.Name)
	if err != nil {
		return "", err
	}
	if service.Primary().ID != order.From {
		return "", model.Mootf("%s has another deployment by now", order.ServiceName).Err()
	}
	return cluster.Update(ctx, order.Name, order.TaskDefinition)
}

// UseRung proves again that tasks are stuck, and uses one rung on them.
func (s *Services) UseRung(ctx context.Context, order model.RungOrder) (act model.Act, err error) {
	region := s.account.Region(order.Region)
	cluster := region.Cluster(order.Cluster)
	view, err := region.View(ctx, order.ServiceName)
	if err != nil {
		return act, err
	}
	protected, err := cluster.Protection(ctx, order.Tasks)
	if err != nil {
		return act, err
	}
	tasks, evidence, err := decide.Clearable(order, view, protected)
	if err != nil {
		return act, err
	}
	act = model.Act{Message: fmt.Sprintf("%s for %s: %s", order.Rung, model.Count(len(tasks), "stuck task"), decide.TaskNames(tasks)), Evidence: evidence}
	if order.Rung != config.RungStopTask {
		return onHosts(ctx, region, order.Rung, tasks, act)
	}
	for _, task := range tasks {
		if err := cluster.StopTask(ctx, task.ARN); err != nil {
			return act, err
		}
	}
	return act, nil
}

// onHosts sends a rung's script to each host. One that SSM cannot reach has had the rung, so that the next can follow.
func onHosts(ctx context.Context, region *cloud.Region, rung config.Rung, tasks []model.StuckTask, act model.Act) (model.Act, error) {
	const overhead = 2 * time.Minute
	kills := map[string]script.Kill{}
	for _, task := range tasks {
		kill := kills[task.InstanceID]
		kills[task.InstanceID] = script.Kill{Tasks: append(kill.Tasks, task.ARN), Grace: max(kill.Grace, task.StopTimeout)}
	}
	ids := slices.Sorted(maps.Keys(kills))
	instances, err := region.Instances(ctx, ids)
	if err != nil {
		return act, err
	}
	var sent, unreached []string
	for _, id := range ids {
		windows := instances[id].Windows
		command := cloud.Script{Text: script.RestartAgent(windows), Timeout: overhead, Windows: windows, Marker: "interlock restart " + id}
		if rung == config.RungKillContainers {
			command = cloud.Script{Text: script.KillContainers(kills[id], windows), Timeout: kills[id].Grace + overhead, Windows: windows, Marker: "interlock kill " + id}
		}
		switch commandID, err := region.SendDocument(ctx, []string{id}, command.Document(), command.Marker); {
		case cloud.IsUnreachable(err):
			unreached = append(unreached, id)
		case err != nil:
			return act, err
		default:
			sent = append(sent, commandID+" on "+id)
		}
	}
	if len(sent) > 0 {
		act.Message += "; as SSM command " + model.Some(sent)
	}
	if len(unreached) > 0 {
		act.Message += "; but SSM cannot reach " + model.Some(unreached)
	}
	return act, nil
}

// DeregisterHost has ECS forget a host that EC2 shows to be terminated. ECS does not by itself if the agent was disconnected.
func (s *Services) DeregisterHost(ctx context.Context, order model.DeregisterOrder) (act model.Act, err error) {
	region := s.account.Region(order.Region)
	instances, err := region.Instances(ctx, []string{order.InstanceID})
	state := instances[order.InstanceID].State
	if err == nil && state == "" {
		var unknown []string
		if unknown, err = region.Unknown(ctx, []string{order.InstanceID}); len(unknown) > 0 {
			state = model.StateUnknown
		}
	}
	if err != nil {
		return act, err
	}
	// Forced, it would leave containers running that nobody knows of.
	if state != "terminated" && state != model.StateUnknown {
		return act, model.Pendingf(model.InstanceTerminating, "%s is not seen to be terminated, so ECS keeps its tasks", order.InstanceID).Err()
	}
	act = model.Act{Message: "deregistered " + order.InstanceID + " from " + order.Cluster, Evidence: []model.Evidence{{Proof: model.ProofGone, Detail: order.InstanceID + " is " + state}}}
	return act, region.Cluster(order.Cluster).Deregister(ctx, order.HostARN)
}
