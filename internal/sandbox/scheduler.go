package sandbox

import "slices"

// advanceECS goes round until the scheduler is at rest, since each step of a deployment makes way for the next.
func (c *Cloud) advanceECS() {
	for busy := true; busy; {
		c.advanceHosts()
		c.advanceTasks()
		busy = false
		// The services of a cluster share its hosts, so what happens to one may let another go on.
		for _, cluster := range c.ecs.stirredClusters.due(c.now) {
			for _, s := range c.ecs.services.among(c.now, c.ecs.servicesByCluster[cluster], every) {
				c.reconcile(s)
				busy = true
			}
		}
	}
}

// roster sorts the tasks of a service that have not been told to stop. The scheduler is blind to the rest.
type roster struct {
	// staying are those of the primary deployment on hosts that are not draining, and leaving the others.
	staying, leaving []Task
}

func (r roster) size() int { return len(r.staying) + len(r.leaving) }

func (c *Cloud) rosterOf(s ecsService) (r roster) {
	wanted := func(t Task) bool { return t.scheduled() && t.wanted() }
	for _, task := range c.ecs.tasks.among(c.now, c.ecs.tasksByService[s.arn()], wanted) {
		host, _ := c.ecs.hosts.get(c.now, task.InstanceID)
		if task.Deployment == s.primary().id && (host.Status != hostDraining || task.Stuck) {
			r.staying = append(r.staying, task)
		} else {
			r.leaving = append(r.leaving, task)
		}
	}
	return r
}

// reconcile takes the first step that a service needs. Any step stirs its cluster, which brings on the next.
func (c *Cloud) reconcile(s ecsService) {
	r := c.rosterOf(s)
	if c.scaleIn(s, r) || c.scaleOut(s, r) || c.placeTasks(s, r) || c.holdOldTasks(s, r) || c.retireTasks(s, r) {
		return
	}
	primary := s.primary()
	atCount := len(r.staying) == s.Desired && countHealthy(r.staying) == s.Desired
	alone := !slices.ContainsFunc(r.leaving, func(t Task) bool { return t.Deployment != primary.id })
	if primary.state == rolloutInProgress && atCount && alone && !c.now.Before(primary.completeAt) {
		c.completeDeployment(s)
	}
}

// ScaleIn stops the tasks beyond the desired count, those that serve nobody first.
func (c *Cloud) scaleIn(s ecsService, r roster) (acted bool) {
	excess := len(r.staying) - s.Desired
	if excess <= 0 {
		return false
	}
	idle, serving := stoppable(r.staying)
	victims := slices.Concat(idle, serving)
	return c.dismiss(s, victims[:min(excess, len(victims))])
}

// scaleOut creates the tasks that the primary deployment lacks, as far as maximumPercent allows.
func (c *Cloud) scaleOut(s ecsService, r roster) (acted bool) {
	lacking := min(s.Desired-len(r.staying), s.maxTasks()-r.size())
	if primary := s.primary(); lacking <= 0 || primary.state == rolloutFailed || c.now.Before(primary.launchAt) {
		return false
	}
	for range lacking {
		c.putTask(c.newTask(s))
	}
	c.announce(s, "has started %d tasks.", lacking)
	return true
}

// placeTasks finds hosts for the tasks that have none.
func (c *Cloud) placeTasks(s ecsService, r roster) (acted bool) {
	if !slices.ContainsFunc(r.staying, Task.unplaced) {
		return false
	}
	room := c.vacanciesIn(s.Cluster)
	for _, task := range r.staying {
		if !task.unplaced() {
			continue
		}
		instanceID, fits := room.claim(task)
		if !fits {
			c.announce(s, "was unable to place a task because no container instance met all of its requirements. "+
				"For more information, see the Troubleshooting section of the Amazon ECS Developer Guide.")
			break
		}
		task.InstanceID, task.Last, acted = instanceID, taskPending, true
		c.putTask(task)
	}
	return acted
}

// retireTasks stops leaving tasks as healthy ones take their place. Only if
// those have no room to start does it go down to minimumHealthyPercent.
func (c *Cloud) retireTasks(s ecsService, r roster) (acted bool) {
	keep := s.Desired
	cramped := slices.ContainsFunc(r.staying, Task.unplaced) || len(r.staying) < s.Desired && r.size() >= s.maxTasks()
	if cramped && s.primary().state != rolloutFailed {
		keep = s.minHealthy()
	}
	idle, serving := stoppable(r.leaving)
	spare := max(countHealthy(r.staying)+countHealthy(r.leaving)-keep, 0)
	return c.dismiss(s, slices.Concat(idle, serving[:min(spare, len(serving))]))
}

func (c *Cloud) dismiss(s ecsService, tasks []Task) (acted bool) {
	if len(tasks) == 0 {
		return false
	}
	for _, task := range tasks {
		c.tellToStop(task, byScheduler("Scaling activity initiated by (deployment "+s.primary().id+")"))
	}
	c.announce(s, "has stopped %d running tasks.", len(tasks))
	return true
}

// stoppable returns the unprotected tasks, newest first, by whether they are healthy.
func stoppable(tasks []Task) (idle, serving []Task) {
	for _, task := range slices.Backward(tasks) {
		switch {
		case task.Protected:
		case task.healthy():
			serving = append(serving, task)
		default:
			idle = append(idle, task)
		}
	}
	return idle, serving
}

func countHealthy(tasks []Task) (n int) {
	for _, task := range tasks {
		if task.healthy() {
			n++
		}
	}
	return n
}
