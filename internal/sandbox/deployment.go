package sandbox

import (
	"fmt"
	"slices"
	"time"
)

const (
	rolloutInProgress = "IN_PROGRESS"
	rolloutCompleted  = "COMPLETED"
	rolloutFailed     = "FAILED"

	// breakerThreshold is how many failed tasks trip the circuit breaker.
	breakerThreshold = 3
	// Each failed task adds relaunchStep to the pause before the next launch, up to relaunchLimit.
	relaunchStep, relaunchLimit = 100 * time.Millisecond, 2 * time.Second
	// rollbackTime is the least that a rollback takes, so that the failure can be seen before it is dropped.
	rollbackTime = time.Second
)

// Deployment is one of a service's deployments.
type Deployment struct {
	ID, TaskDefinition string
	// Status is PRIMARY or ACTIVE, and RolloutState is IN_PROGRESS, COMPLETED or FAILED.
	Status, RolloutState string
}

// rollout is a deployment as the scheduler knows it.
type rollout struct {
	id, definition, state, reason string
	targetGroup                   string
	// undoes is the id of the deployment that it is a rollback of, if it is one.
	undoes                     string
	failedTasks                int
	created, updated, scaledUp time.Time
	// It launches nothing before launchAt, and is not complete before completeAt.
	launchAt, completeAt time.Time
}

func (c *Cloud) newRollout(definitionARN, targetGroup string, at time.Time) rollout {
	r := rollout{id: fmt.Sprintf("ecs-svc/%019d", c.random.Int64()), definition: definitionARN, targetGroup: targetGroup, created: at}
	r.become(at, rolloutInProgress, "ECS deployment "+r.id+" in progress.")
	return r
}

func (r *rollout) become(at time.Time, state, reason string) {
	r.state, r.reason, r.updated = state, reason, at
}

func (r *rollout) complete(at time.Time) {
	r.become(at, rolloutCompleted, "ECS deployment "+r.id+" completed.")
}

func (s ecsService) deployments() (all []Deployment) {
	for _, r := range s.rollouts {
		all = append(all, Deployment{r.id, r.definition, "ACTIVE", r.state})
	}
	all[0].Status = "PRIMARY"
	return all
}

// countFailure holds a failed task against its deployment, if that is the primary one.
func (c *Cloud) countFailure(task Task) {
	s, _ := c.ecs.services.get(c.now, serviceARN(task.Cluster, task.Service))
	if s.primary().id != task.Deployment {
		return
	}
	s.rollouts = slices.Clone(s.rollouts)
	r := &s.rollouts[0]
	r.failedTasks++
	r.launchAt = c.now.Add(min(time.Duration(r.failedTasks)*relaunchStep, relaunchLimit))
	c.ecs.stirredClusters.add(r.launchAt, s.Cluster)
	if s.Breaker && r.state == rolloutInProgress && r.failedTasks >= breakerThreshold {
		r.become(c.now, rolloutFailed, "ECS deployment circuit breaker: tasks failed to start.")
		c.announce(s, "(deployment %s) deployment failed: tasks failed to start.", r.id)
		if s.Rollback {
			s = c.rolledBack(s, "ECS deployment circuit breaker")
		}
	}
	c.putService(s)
}

// rolledBack puts the last completed deployment in the lead again, if the service has one.
func (c *Cloud) rolledBack(s ecsService, cause string) ecsService {
	i := slices.IndexFunc(s.rollouts, func(r rollout) bool { return r.state == rolloutCompleted })
	if i < 0 {
		return s
	}
	r := s.rollouts[i]
	r.become(c.now, rolloutInProgress, cause+": rolling back to deploymentId "+r.id+".")
	r.failedTasks, r.completeAt, r.undoes = 0, c.now.Add(rollbackTime), s.primary().id
	c.ecs.stirredClusters.add(r.completeAt, s.Cluster)
	c.announce(s, "rolling back to deployment %s.", r.id)
	s.TaskDefinition, s.rollouts = r.definition, slices.Concat([]rollout{r}, s.rollouts[:i], s.rollouts[i+1:])
	return s
}

// completeDeployment drops every deployment but the primary one, even if its tasks are still stopping.
func (c *Cloud) completeDeployment(s ecsService) {
	r := s.primary()
	r.complete(c.now)
	s.rollouts = []rollout{r}
	c.putService(s)
	c.announce(s, "(deployment %s) deployment completed.", r.id)
	c.announce(s, "has reached a steady state.")
}
