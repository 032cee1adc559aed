package sandbox

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"
)

// pastDeployment is an entry of a service's deployment history. A rollback is part of the entry that it undoes.
type pastDeployment struct {
	arn, status string
	created     time.Time
	// target and sources are the ARNs of service revisions, and definition is the target's task definition.
	target, definition string
	sources            []string
	// expired is set once it is over 90 days old. ECS still describes its service revision.
	expired bool
}

// ExpireDeployments has ECS list none of the deployments that a service has had so far, as after 90 days.
func (c *Cloud) ExpireDeployments(cluster, name string) {
	defer c.lock()()
	s := must(c.ecs.services.get(c.now, serviceARN(cluster, name)))
	s.history = slices.Clone(s.history)
	for i := range s.history {
		s.history[i].expired = true
	}
	c.putService(s)
	c.ecs.services.forgetPast(s.arn())
}

// DropOldDeployments stops the tasks of all but the primary deployment, which ECS then shows alone.
// That is how a service whose minimumHealthyPercent is 0 may stand.
func (c *Cloud) DropOldDeployments(cluster, name string) {
	defer c.lock()()
	s := must(c.ecs.services.get(c.now, serviceARN(cluster, name)))
	c.dismiss(s, c.rosterOf(s).leaving)
	s.rollouts = s.rollouts[:1]
	c.putService(s)
}

func (s ecsService) revisionARN(r rollout) string {
	return ecsARN("service-revision", s.Cluster, s.Name+"/"+path.Base(r.id))
}

// recorded returns the history, oldest first, brought up to date with the primary deployment.
func (s ecsService) recorded() []pastDeployment {
	history, latest := slices.Clone(s.history), s.latestDeployment()
	if len(history) > 0 {
		last := &history[len(history)-1]
		switch {
		case last.arn == latest.ARN:
			last.status = latest.Status
			return history
		case strings.HasSuffix(last.status, "IN_PROGRESS"):
			last.status = "STOPPED"
		}
	}
	r := s.primary()
	entry := pastDeployment{arn: latest.ARN, status: latest.Status, created: r.created, target: s.revisionARN(r), definition: r.definition}
	for _, source := range s.rollouts[1:] {
		entry.sources = append(entry.sources, s.revisionARN(source))
	}
	return append(history, entry)
}

func (d pastDeployment) brief() serviceDeploymentJSON {
	return serviceDeploymentJSON{ARN: d.arn, Status: d.status, Created: epoch(d.created), Target: d.target}
}

func (c *Cloud) listServiceDeployments(_ request, in serviceDeploymentsInput) (any, error) {
	const byDefault = 20
	s, found := c.ecs.services.get(c.readTime(), serviceARN(path.Base(in.Cluster), path.Base(in.Service)))
	if !found {
		return nil, refuse("ServiceNotFoundException", "Service not found.")
	}
	var listed []pastDeployment
	for _, d := range slices.Backward(s.history) {
		if !d.expired && (len(in.Status) == 0 || slices.Contains(in.Status, d.status)) {
			listed = append(listed, d)
		}
	}
	page, more := pageFrom(c, in.NextToken, cmp.Or(in.MaxResults, byDefault), listed, pastDeployment.brief)
	return serviceDeploymentsReply{append([]serviceDeploymentJSON{}, page...), more.NextToken}, nil
}

// findPast returns the history entry that has the ARN of a service deployment, or of its service revision.
func (c *Cloud) findPast(at time.Time, arn string) (pastDeployment, bool) {
	service := strings.NewReplacer(":service-deployment/", ":service/", ":service-revision/", ":service/").Replace(path.Dir(arn))
	s, _ := c.ecs.services.get(at, service)
	i := slices.IndexFunc(s.history, func(d pastDeployment) bool { return d.arn == arn && !d.expired || d.target == arn })
	if i < 0 {
		return pastDeployment{}, false
	}
	return s.history[i], true
}

type serviceRevisionsInput struct {
	ARNs []string `json:"serviceRevisionArns"`
}

type serviceRevisionJSON struct {
	ARN            string `json:"serviceRevisionArn"`
	TaskDefinition string `json:"taskDefinition"`
}

func (c *Cloud) describeServiceRevisions(call request, in serviceRevisionsInput) (any, error) {
	const most = 20
	at, batch := c.readTime(), ecsInput{failInside: call.failInside}
	done, failed, err := eachOf(batch, "service-revision", in.ARNs, most, func(arn string) (serviceRevisionJSON, string) {
		d, found := c.findPast(at, arn)
		if !found {
			return serviceRevisionJSON{}, missing
		}
		return serviceRevisionJSON{arn, d.definition}, ""
	})
	return struct {
		Revisions []serviceRevisionJSON `json:"serviceRevisions"`
		Failures  []ecsFailure          `json:"failures"`
	}{done, failed}, err
}
