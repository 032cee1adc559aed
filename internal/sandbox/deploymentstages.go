package sandbox

import (
	"math"
	"path"
	"slices"
	"strings"
	"time"
)

// Strategy is how a service shifts its traffic to a new deployment. The zero Strategy is ROLLING.
type Strategy struct {
	// Name is BLUE_GREEN, LINEAR or CANARY. A LINEAR one has two steps.
	Name string
	// AlternateGroup is the target group that every other deployment uses.
	AlternateGroup string
	// Shift is how long the traffic is split, and Bake how long the old tasks stay after that.
	Shift, Bake time.Duration
	// Paused holds a deployment at a lifecycle hook, once it has scaled up.
	Paused bool
}

const (
	stageScaleUp = "SCALE_UP"
	stagePaused  = "POST_SCALE_UP"
	stageShift   = "PRODUCTION_TRAFFIC_SHIFT"
	stageBake    = "BAKE_TIME"
	stageCleanUp = "CLEAN_UP"
)

// stage is where the primary deployment is at a time. The old tasks stay until CLEAN_UP.
func (s ecsService) stage(at time.Time) string {
	r := s.primary()
	switch since := at.Sub(r.scaledUp); {
	case s.Strategy.Name == "" || r.undoes != "" || r.state == rolloutCompleted:
		return stageCleanUp
	case r.scaledUp.IsZero():
		return stageScaleUp
	case s.Strategy.Paused:
		return stagePaused
	case since < s.Strategy.Shift:
		return stageShift
	case since < s.Strategy.Shift+s.Strategy.Bake:
		return stageBake
	}
	return stageCleanUp
}

// holdOldTasks reports whether the primary deployment is at a stage that leaves the old tasks alone.
func (c *Cloud) holdOldTasks(s ecsService, r roster) bool {
	stage := s.stage(c.now)
	if stage == stageScaleUp && countHealthy(r.staying) == s.Desired {
		s.rollouts = slices.Clone(s.rollouts)
		s.rollouts[0].scaledUp = c.now
		c.putService(s)
	}
	if stage == stageShift || stage == stageBake {
		c.ecs.stirredClusters.add(s.primary().scaledUp.Add(s.Strategy.Shift+s.Strategy.Bake), s.Cluster)
	}
	return stage != stageCleanUp
}

// nextGroup is the target group of a new deployment.
func (s ecsService) nextGroup() string {
	if s.Strategy.AlternateGroup != "" && s.primary().targetGroup == s.TargetGroup {
		return s.Strategy.AlternateGroup
	}
	return s.TargetGroup
}

type linearJSON struct {
	Percent float64 `json:"stepPercent"`
	Bake    int     `json:"stepBakeTimeInMinutes"`
}

type canaryJSON struct {
	Bake int `json:"canaryBakeTimeInMinutes"`
}

func (s ecsService) configurationJSON() configurationJSON {
	minutes := func(d time.Duration) int { return int(math.Ceil(d.Minutes())) }
	terms := configurationJSON{
		MinPercent: s.MinPercent, MaxPercent: s.MaxPercent, Breaker: breakerJSON{s.Breaker, s.Rollback},
		Strategy: s.Strategy.Name, Bake: minutes(s.Strategy.Bake),
	}
	switch s.Strategy.Name {
	case "":
		terms.Strategy = "ROLLING"
	case "LINEAR":
		terms.Linear = &linearJSON{50, minutes(s.Strategy.Shift)}
	case "CANARY":
		terms.Canary = &canaryJSON{minutes(s.Strategy.Shift)}
	}
	return terms
}

type serviceDeploymentJSON struct {
	ARN           string                `json:"serviceDeploymentArn"`
	Status        string                `json:"status"`
	Created       float64               `json:"createdAt"`
	Target        string                `json:"targetServiceRevisionArn,omitempty"`
	Sources       []revisionSummaryJSON `json:"sourceServiceRevisions,omitempty"`
	Stage         string                `json:"lifecycleStage,omitempty"`
	Configuration configurationJSON     `json:"deploymentConfiguration,omitzero"`
	Hooks         []hookDetailJSON      `json:"lifecycleHookDetails,omitempty"`
}

type revisionSummaryJSON struct {
	ARN string `json:"arn"`
}

type hookDetailJSON struct {
	ID      string  `json:"hookId"`
	Status  string  `json:"status"`
	Expires float64 `json:"expiresAt"`
}

type serviceDeploymentsReply struct {
	Deployments []serviceDeploymentJSON `json:"serviceDeployments"`
	NextToken   string                  `json:"nextToken,omitempty"`
}

// latestDeployment is the service deployment that the primary one belongs to. A rollback is part of the one that it undoes.
func (s ecsService) latestDeployment() serviceDeploymentJSON {
	r := s.primary()
	id, statuses := r.id, map[string]string{rolloutInProgress: "IN_PROGRESS", rolloutCompleted: "SUCCESSFUL", rolloutFailed: "STOPPED"}
	if r.undoes != "" {
		id, statuses = r.undoes, map[string]string{rolloutInProgress: "ROLLBACK_IN_PROGRESS", rolloutCompleted: "ROLLBACK_SUCCESSFUL", rolloutFailed: "ROLLBACK_FAILED"}
	}
	arn := ecsARN("service-deployment", s.Cluster, s.Name+"/"+path.Base(id))
	return serviceDeploymentJSON{ARN: arn, Status: statuses[r.state]}
}

type serviceDeploymentsInput struct {
	Cluster, Service, StopType, NextToken string
	MaxResults                            int
	Status                                []string
	ARN                                   string   `json:"serviceDeploymentArn"`
	ARNs                                  []string `json:"serviceDeploymentArns"`
}

// serviceDeploying returns the service whose latest deployment has an ARN.
func (c *Cloud) serviceDeploying(at time.Time, arn string) (ecsService, bool) {
	s, found := c.ecs.services.get(at, strings.Replace(path.Dir(arn), ":service-deployment/", ":service/", 1))
	return s, found && s.latestDeployment().ARN == arn
}

func (c *Cloud) describeServiceDeployments(_ request, in serviceDeploymentsInput) (any, error) {
	const hookTimeout = 24 * time.Hour
	at, reply := c.readTime(), serviceDeploymentsReply{Deployments: []serviceDeploymentJSON{}}
	for _, arn := range in.ARNs {
		past, found := c.findPast(at, arn)
		if !found {
			continue
		}
		item := serviceDeploymentJSON{ARN: arn, Status: past.status, Created: epoch(past.created)}
		for _, source := range past.sources {
			item.Sources = append(item.Sources, revisionSummaryJSON{source})
		}
		s, isLatest := c.serviceDeploying(at, arn)
		if isLatest {
			item.Stage, item.Configuration = s.stage(at), s.configurationJSON()
		}
		if item.Stage == stagePaused {
			item.Hooks = []hookDetailJSON{{"ecs-pause-" + path.Base(arn), "AWAITING_ACTION", epoch(s.primary().scaledUp.Add(hookTimeout))}}
		}
		reply.Deployments = append(reply.Deployments, item)
	}
	return reply, nil
}

func (c *Cloud) stopServiceDeployment(_ request, in serviceDeploymentsInput) (any, error) {
	s, found := c.serviceDeploying(c.now, in.ARN)
	switch {
	case !found:
		return nil, refuse("ServiceDeploymentNotFoundException", "The service deployment was not found.")
	case in.StopType != "ROLLBACK":
		return nil, refuse("InvalidParameterException", "The sandbox knows only the stop type ROLLBACK.")
	case s.latestDeployment().Status != "IN_PROGRESS":
		return nil, refuse("ConflictException", "The service deployment is not in progress.")
	}
	s.rollouts = slices.Clone(s.rollouts)
	s.rollouts[0].become(c.now, rolloutFailed, "Service deployment stopped by user.")
	c.putService(c.rolledBack(s, "ECS deployment stopped"))
	return struct {
		ARN string `json:"serviceDeploymentArn"`
	}{in.ARN}, nil
}
